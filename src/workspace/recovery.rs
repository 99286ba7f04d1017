//! Puts the work tree in order after the engine died or paused.

use std::time::SystemTime;

use super::case_renames::{find_case_renames, ignores_case};
use super::checkout::check_out;
use super::commit::Committer;
use super::events::{Baseline, WorkEvent};
use super::exposure::Exposure;
use super::file_times::changed_since;
use super::policy::WritePolicy;
use super::restore::Restorer;
use super::saved_refs::{BASE_REF, SavedRefs, USERS_REF};
use super::set_aside::{Replacements, put_back};
use super::setup_writes::SetupWrites;
use super::snapshots::Snapshot;
use super::stale_locks::{remove_locks_left_at, remove_own_ref_locks};
use super::tracker::{PendingChanges, WorkTracker};
use super::trees::apply_to_tree;
use super::untracked_backup::UntrackedBackup;
use super::watch_end::{KeepUserChanges, finish_watch};
use crate::git::FileChange;
use crate::process::LastSeen;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::TreeId;
use crate::util::text;

/// What is known about when the engine died. It tells a step's changes from the user's later ones.
#[derive(Clone, Copy)]
pub enum CrashTime {
    /// The guardian saw the engine die, and the step's processes had ended at this moment.
    SeenByGuardian(SystemTime),
    /// The guardian died too, but the engine's heartbeat shows when.
    LastSeen(LastSeen),
    /// The engine did not die, or nothing shows when it did.
    Unknown {
        /// Whether the user said, with `--reload`, that changes to the set-up files are theirs.
        setup_is_users: bool,
    },
}

impl CrashTime {
    /// Returns the moment after which a changed file is the user's.
    fn cutoff(self) -> Option<SystemTime> {
        match self {
            Self::SeenByGuardian(moment) => Some(moment),
            Self::LastSeen(last_seen) => Some(last_seen.engine),
            Self::Unknown { .. } => None,
        }
    }

    fn user_changes(self) -> KeepUserChanges {
        let setup_is_users = matches!(
            self,
            Self::Unknown {
                setup_is_users: true
            }
        );
        KeepUserChanges {
            setup_since: setup_is_users.then_some(SystemTime::UNIX_EPOCH),
            files_since: self.cutoff(),
            // The guardian looks as soon as the step is gone, so any commit is the step's.
            git_state: !matches!(self, Self::SeenByGuardian(_)),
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

    /// Removes the locks that git left in the work tree when the last engine `ended`.
    pub fn remove_stale_locks(&self, ended: SystemTime) -> Result<()> {
        if self.tracker.journal.state().has_begun() {
            remove_locks_left_at(self.tracker, ended)?;
        }
        Ok(())
    }

    /// Completes the commit or the watch that the last engine left half done. For a new run, it
    /// takes the files as they are now as the base.
    pub fn recover(&mut self, crash_time: CrashTime) -> Result<()> {
        remove_own_ref_locks(&self.tracker.layout)?;
        if !self.tracker.journal.state().has_begun() {
            return self.record_first_baseline();
        }
        let is_index_damaged = self.tracker.snapshots.git().write_tree().is_err();
        if is_index_damaged {
            self.tracker.reset_index()?;
        }
        Committer::new(self.tracker, self.refs).resume_landing()?;
        let watch = self.tracker.journal.state().open_watch.clone();
        if watch.is_some() {
            let changes = finish_watch(self.tracker, self.refs, crash_time.user_changes())?;
            changes.warn_of_unattributed(&self.tracker.journal)?;
            Exposure::new(self.tracker).untrack_newly_ignored()?;
        }
        // Under an open watch, the files would count as the step's when they came back.
        put_back(self.tracker, Replacements::ByAnyone)?;
        let by_user = match crash_time.cutoff() {
            Some(cutoff) => self.record_pause_at(cutoff)?,
            None => Vec::new(),
        };
        let Some(watch) = watch.filter(|_| crash_time.user_changes().git_state) else {
            return Ok(());
        };
        self.require_same_head()?;
        match crash_time {
            CrashTime::LastSeen(last_seen) => self.ask_if_unsure(&by_user, last_seen, watch.policy),
            _ => Ok(()),
        }
    }

    /// Records a pause with the files as they were at `cutoff`, and returns the changes since then.
    fn record_pause_at(&mut self, cutoff: SystemTime) -> Result<Vec<FileChange>> {
        let now = self.tracker.snapshot()?.tree;
        let tracker = &mut *self.tracker;
        let state = tracker.journal.state();
        let Some(recorded) = state
            .recorded_files
            .as_ref()
            .filter(|_| state.pause.is_none())
        else {
            return Ok(Vec::new());
        };
        let mut by_user = tracker.diff(recorded, &now)?;
        by_user.retain(|change| changed_since(&tracker.layout.file(&change.path), cutoff));
        let reversed: Vec<FileChange> = by_user.iter().map(FileChange::reversed).collect();
        let files = apply_to_tree(&tracker.layout, &now, &reversed)?;
        let by_run = tracker.diff(tracker.baseline().require_tree()?, &files)?;
        let has_work = by_run.iter().any(|change| tracker.is_work(&change.path));
        tracker
            .journal
            .record(WorkEvent::Paused { files, has_work })?;
        Ok(by_user)
    }

    /// Pauses the run if the interrupted step may have made some of the changes `by_user`.
    fn ask_if_unsure(
        &self,
        by_user: &[FileChange],
        last_seen: LastSeen,
        policy: WritePolicy,
    ) -> Result<()> {
        let is_unsure = |change: &&FileChange| {
            let file = self.tracker.layout.file(&change.path);
            // A deleted file has only the time of its folder.
            (change.is_deletion() && policy != WritePolicy::Readonly)
                || last_seen
                    .step
                    .is_some_and(|ended| !changed_since(&file, ended))
        };
        let unsure: Vec<&String> = by_user
            .iter()
            .filter(is_unsure)
            .map(|it| &it.path)
            .collect();
        if unsure.is_empty() {
            return Ok(());
        }
        let message = format!(
            "{} changed around the time that the engine died, and nothing shows whether you or the \
             interrupted step did that",
            text::list(unsure, 20)
        );
        Err(Error::new(ErrorKind::Repository, message)
            .hint("The files are kept, and count as yours. Undo what is not yours, and resume."))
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
            .save_tree(BASE_REF, &snapshot.tree, &snapshot.head)?;
        let by_setup = self.changes_by_setup(&snapshot)?;
        let reversed: Vec<FileChange> = by_setup.iter().map(FileChange::reversed).collect();
        let users_tree = apply_to_tree(&self.tracker.layout, &snapshot.tree, &reversed)?;
        let rewrites = by_setup.into_iter().filter(|change| !change.is_addition());
        self.tracker.journal.record(WorkEvent::Baseline(Baseline {
            users_tree: Some(users_tree).filter(|tree| *tree != snapshot.tree),
            setup_rewrites: rewrites.map(|change| change.path).collect(),
            head: snapshot.head,
            tree: Some(snapshot.tree),
            began: jiff::Timestamp::now(),
            nested_repositories: snapshot.nested_repositories,
            respelt,
            ..Baseline::default()
        }))
    }

    /// Returns the uncommitted changes that `worktree.setup` made.
    fn changes_by_setup(&self, snapshot: &Snapshot) -> Result<Vec<FileChange>> {
        let (Some(repo), Some(commit)) = (self.tracker.layout.repo(), &snapshot.head.commit) else {
            return Ok(Vec::new());
        };
        let written = SetupWrites::load(repo);
        if written.is_empty() {
            return Ok(Vec::new());
        }
        let mut changes = self.tracker.diff(commit, &snapshot.tree)?;
        changes.retain(|change| written.contains(&change.path));
        Ok(changes)
    }

    fn require_same_head(&mut self) -> Result<()> {
        let head = self.tracker.snapshot()?.head;
        let expected = &self.tracker.baseline().head;
        if head == *expected {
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
        self.tracker.record_files()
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

    /// Makes the changes since the pause count as the run's own.
    pub fn forget_pause(&mut self) -> Result<()> {
        let files = self.tracker.snapshot()?.tree;
        self.tracker
            .journal
            .record(WorkEvent::FilesRecorded { files })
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
            self.warn_of_shared_edits(&pause.files, &files)?;
            self.mark_user_edits(work, &pause.files)?;
        } else if !work.changes.is_empty() {
            let names = text::list(work.changes.iter().map(|change| &change.path), 8);
            self.tracker.journal.notice(format!(
                "your changes to {names} are kept, and stay out of the run's commits"
            ))?;
            Restorer::new(self.tracker, self.refs).save(USERS_REF)?;
            self.tracker.accept_user_edits()?;
        }
        self.tracker
            .journal
            .record(WorkEvent::FilesRecorded { files })
    }

    /// Saves the files that both the run and the user have changed, since the run may undo them.
    fn warn_of_shared_edits(&mut self, at_pause: &TreeId, now: &TreeId) -> Result<()> {
        let tracker = &*self.tracker;
        let mut by_both = tracker.diff(at_pause, now)?;
        if by_both.is_empty() {
            return Ok(());
        }
        let by_run = tracker.diff(tracker.baseline().require_tree()?, at_pause)?;
        by_both.retain(|change| {
            tracker.is_work(&change.path)
                && !change.is_deletion()
                && !tracker.baseline().user_edits.contains(&change.path)
                && by_run.iter().any(|other| other.path == change.path)
        });
        if by_both.is_empty() {
            return Ok(());
        }
        let paths: Vec<&String> = by_both.iter().map(|change| &change.path).collect();
        let saved_as = Restorer::new(self.tracker, self.refs).save(USERS_REF)?;
        self.tracker.journal.warn(format!(
            "you edited {}, which the run is working on; your version is {}",
            text::list(&paths, 8),
            self.refs.describe(&saved_as, &paths)
        ))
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
