//! Puts the work tree in order after the engine died or paused.

use std::time::{Duration, SystemTime};

use super::case_renames::{find_case_renames, ignores_case};
use super::checkout::check_out;
use super::commit::Committer;
use super::events::{Baseline, WorkEvent};
use super::exposure::Exposure;
use super::restore::Restorer;
use super::saved_refs::SavedRefs;
use super::set_aside::{Replacements, put_back};
use super::tracker::{PendingChanges, WorkTracker};
use super::untracked_backup::UntrackedBackup;
use super::watch_end::{KeepUserChanges, finish_watch};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::TreeId;
use crate::util::text;

/// File times come from a coarser clock than ours, and may be behind it by this much.
const FILE_CLOCK_TOLERANCE: Duration = Duration::from_millis(10);

/// What is known about when the engine died. It tells a step's changes from the user's later ones.
#[derive(Clone, Copy)]
pub enum CrashTime {
    /// The guardian saw the engine die at this moment.
    DiedAt(SystemTime),
    /// Nobody saw the engine die, as after a power cut.
    Unknown {
        /// Whether the user said, with `--reload`, that changes to the set-up files are theirs.
        setup_is_users: bool,
    },
}

impl CrashTime {
    fn user_changes(self) -> KeepUserChanges {
        match self {
            // The guardian looks as soon as the step is gone, so any commit is the step's.
            Self::DiedAt(moment) => KeepUserChanges {
                setup_since: Some(moment - FILE_CLOCK_TOLERANCE),
                git_state: false,
            },
            Self::Unknown { setup_is_users } => KeepUserChanges {
                setup_since: setup_is_users.then_some(SystemTime::UNIX_EPOCH),
                git_state: true,
            },
        }
    }
}

/// Records what the next engine will need, and uses what the last one recorded.
pub struct Recovery<'a> {
    tracker: &'a mut WorkTracker,
    refs: &'a SavedRefs,
}

impl<'a> Recovery<'a> {
    pub(super) fn new(tracker: &'a mut WorkTracker, refs: &'a SavedRefs) -> Self {
        Self { tracker, refs }
    }

    /// Completes the commit or the watch that the last engine left half done. For a new run, it
    /// takes the files as they are now as the base.
    pub fn recover(&mut self, crash_time: CrashTime) -> Result<()> {
        if !self.tracker.journal.state().has_begun() {
            return self.record_first_baseline();
        }
        let is_index_damaged = self.tracker.snapshots.git().write_tree().is_err();
        if is_index_damaged {
            self.tracker.reset_index()?;
        }
        Committer::new(self.tracker, self.refs).resume_landing()?;
        let mut finished = Ok(());
        if self.tracker.journal.state().open_watch.is_some() {
            finished = self.finish_interrupted_watch(crash_time);
        }
        // Under an open watch, the files would count as the step's when they came back.
        if self.tracker.journal.state().open_watch.is_none() {
            put_back(self.tracker, Replacements::ByAnyone)?;
        }
        finished
    }

    fn record_first_baseline(&mut self) -> Result<()> {
        self.tracker.reset_index()?;
        let snapshot = self.tracker.snapshot()?;
        let mut respelt = None;
        let git = self.tracker.snapshots.git();
        if ignores_case(git)? {
            let renames = find_case_renames(&self.tracker.layout, git)?;
            respelt = Some(renames.into_iter().map(|rename| rename.on_disk).collect());
        }
        self.refs
            .save_tree("base", &snapshot.tree, &snapshot.head)?;
        self.tracker.journal.record(WorkEvent::Baseline(Baseline {
            head: snapshot.head,
            tree: Some(snapshot.tree),
            began: jiff::Timestamp::now(),
            nested_repositories: snapshot.nested_repositories,
            respelt,
            ..Baseline::default()
        }))
    }

    fn finish_interrupted_watch(&mut self, crash_time: CrashTime) -> Result<()> {
        let changes = finish_watch(self.tracker, self.refs, crash_time.user_changes())?;
        changes.warn_of_unattributed(&self.tracker.journal)?;
        Exposure::new(self.tracker).untrack_newly_ignored()?;
        if !changes.tampered.is_empty() {
            let names = text::list(&changes.tampered, 8);
            let mut message = format!("the interrupted step's changes to {names} were undone");
            if let Some(reference) = changes.saved_as {
                message += &format!("; they are saved in {reference}");
            }
            self.tracker.journal.warn(message)?;
        }

        let head = self.tracker.snapshot()?.head;
        let expected = &self.tracker.baseline().head;
        if matches!(crash_time, CrashTime::DiedAt(_)) || head == *expected {
            return Ok(());
        }
        let message = format!(
            "HEAD moved to {head} around the interrupted step, and nothing shows who moved it"
        );
        Err(Error::new(ErrorKind::Repository, message).hint(format!(
            "If the step made those commits, run `git reset --soft {}` so that they are checked. \
             If you did, just resume.",
            expected.commit.as_deref().unwrap_or_default()
        )))
    }

    /// Records the files, so that `restore_recorded_files` can bring them back even after a step
    /// that was not watched.
    pub fn record_files(&mut self) -> Result<()> {
        let files = self.tracker.snapshot()?.tree;
        if self.tracker.journal.state().recorded_files.as_ref() == Some(&files) {
            return Ok(());
        }
        self.tracker
            .journal
            .record(WorkEvent::FilesRecorded { files })
    }

    /// Writes the files as they were last recorded into a work tree that had to be made again.
    pub fn restore_recorded_files(&mut self) -> Result<()> {
        let state = self.tracker.journal.state();
        let Some(recorded) = state.recorded_files.clone().filter(|_| state.has_begun()) else {
            return Ok(());
        };
        self.tracker.reset_index()?;
        UntrackedBackup::remove(&self.tracker.layout)?;
        let files = self.tracker.snapshot()?.tree;
        let changes = self.tracker.diff(&files, &recorded)?;
        check_out(self.tracker, &changes)
    }

    /// Records the files as the run pauses, so that the user's edits can be told from the work.
    pub fn record_pause(&mut self) -> Result<()> {
        let state = self.tracker.journal.state();
        if state.is_mid_operation() || state.pause.is_some() {
            return Ok(());
        }
        put_back(self.tracker, Replacements::ByAnyone)?;
        self.tracker.snapshots.force_rescan();
        let work = self.tracker.pending_changes_ignoring_head()?;
        let files = self.tracker.snapshot()?.tree;
        self.tracker.journal.record(WorkEvent::Paused {
            files,
            has_work: !work.changes.is_empty(),
        })
    }

    /// Adds what the user changed since `record_pause` to the work that was under way. If there was
    /// no such work, the changes become part of the base.
    pub fn absorb_user_edits(&mut self) -> Result<()> {
        let work = self.tracker.pending_changes()?;
        let Some(pause) = self.tracker.journal.state().pause.clone() else {
            return Ok(());
        };
        let files = self.tracker.snapshot()?.tree;
        if pause.had_work {
            self.mark_user_edits(work, &pause.files)?;
        } else if !work.changes.is_empty() {
            let names = text::list(work.changes.iter().map(|change| &change.path), 8);
            self.tracker.journal.notice(format!(
                "your changes to {names} are kept, and stay out of the run's commits"
            ))?;
            Restorer::new(self.tracker, self.refs).save("yours")?;
            self.tracker.accept_work()?;
        }
        self.tracker
            .journal
            .record(WorkEvent::FilesRecorded { files })
    }

    /// Marks as the user's those files of `work` that the run had not changed when it paused.
    fn mark_user_edits(&mut self, work: PendingChanges, at_pause: &TreeId) -> Result<()> {
        let base = self.tracker.baseline().require_tree()?;
        let by_run = self.tracker.diff(base, at_pause)?;
        let by_user = work
            .changes
            .into_iter()
            .map(|change| change.path)
            .filter(|path| by_run.iter().all(|change| change.path != *path));
        self.tracker
            .journal
            .update_baseline(|baseline| baseline.user_edits.extend(by_user))
    }
}
