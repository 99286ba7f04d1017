//! Finishes a watch: finds what the step changed, and applies the step's `WatchRule` to it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::SystemTime;

use super::checkout::check_out;
use super::events::{StepWatch, WorkEvent};
use super::exposure::Exposure;
use super::file_times::{changed_since, written_before};
use super::journal::WorkJournal;
use super::made_files::record_made_files;
use super::policy::{ChangeOutcome, WatchRule, WritePolicy};
use super::restore::Restorer;
use super::rules::PathKind;
use super::saved_refs::SavedRefs;
use super::snapshots::Snapshot;
use super::step_commits::undo_commits;
use super::tracker::WorkTracker;
use super::untracked_backup::UntrackedBackup;
use crate::git::{FileChange, Head};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;

/// What a watched step did to the files.
pub struct StepChanges {
    /// The work after the step, once the forbidden changes were undone.
    pub work: TreeId,
    /// The files of the work that the step changed. For a read-only step, those were then undone.
    pub changed: Vec<String>,
    /// The files in `changed` that existed before the step.
    pub rewritten: Vec<String>,
    /// Whether the step was read-only, and something had to be put back.
    pub was_undone: bool,
    /// The protected files that the step changed. If there are any, the step fails.
    pub tampered: Vec<String>,
    /// The changes to HEAD, or to git's hooks and settings, that were left as they are because
    /// they may be the user's.
    pub unattributed: Vec<String>,
    /// The ref that holds the files as the step left them, if they were saved.
    pub saved_as: Option<String>,
}

impl StepChanges {
    fn none(work: TreeId) -> Self {
        Self {
            work,
            changed: Vec::new(),
            rewritten: Vec::new(),
            was_undone: false,
            tampered: Vec::new(),
            unattributed: Vec::new(),
            saved_as: None,
        }
    }

    pub(super) fn warn_of_unattributed(&self, journal: &WorkJournal) -> Result<()> {
        if self.unattributed.is_empty() {
            return Ok(());
        }
        let changed = text::list(&self.unattributed, 8);
        journal.warn(format!(
            "{changed} changed during a step and was not put back, \
             since nothing shows who changed it"
        ))
    }
}

/// The changes that must not be undone after a crash, because the user may have made them since.
#[derive(Clone, Copy, Default)]
pub(super) struct KeepUserChanges {
    /// Set-up files that changed after this moment are the user's.
    pub setup_since: Option<SystemTime>,
    /// Whether HEAD, the index, and git's hooks and settings are left as they are.
    pub git_state: bool,
}

/// Finishes the open watch. If there is none, the result has no changes.
pub(super) fn finish_watch(
    tracker: &mut WorkTracker,
    refs: &SavedRefs,
    keep: KeepUserChanges,
) -> Result<StepChanges> {
    let Some(watch) = tracker.journal.state().open_watch.clone() else {
        return Ok(StepChanges::none(tracker.pending_changes()?.tree));
    };
    tracker.snapshots.force_rescan();
    let rule = WatchRule {
        policy: watch.policy,
        paths: tracker.rules_for(&watch.paths)?,
        shares_vault: watch.shares_vault,
    };
    let backup = UntrackedBackup::load(Rc::clone(&tracker.layout), &watch.step);
    let ending = EndingWatch {
        tracker,
        refs,
        watch,
        rule,
        backup,
        keep,
        undone: Vec::new(),
        unattributed: Vec::new(),
    };
    ending.finish()
}

/// A watch that is being finished.
struct EndingWatch<'a> {
    tracker: &'a mut WorkTracker,
    refs: &'a SavedRefs,
    watch: StepWatch,
    rule: WatchRule,
    backup: UntrackedBackup,
    keep: KeepUserChanges,
    /// What has been undone so far and gets a warning, although it does not fail the step.
    undone: Vec<String>,
    /// What has been left as it is so far, because it may be the user's doing.
    unattributed: Vec<String>,
}

impl EndingWatch<'_> {
    fn finish(mut self) -> Result<StepChanges> {
        let policy = self.watch.policy;
        self.restore_git_files()?;
        if policy.is_editing_agent() {
            Exposure::new(self.tracker).expose(self.watch.start_time(), &self.backup)?;
            record_made_files(self.tracker, &self.watch, &self.backup)?;
        }
        let after = self.tracker.snapshot()?;
        self.restore_head(&after.head)?;

        let (kept, forbidden): (Vec<FileChange>, Vec<FileChange>) = self
            .changes_by_step(&after.tree)?
            .into_iter()
            .partition(|change| self.rule.outcome(&change.path) == ChangeOutcome::Keep);
        let must_save = !forbidden.is_empty() || (policy.is_editing_agent() && !kept.is_empty());
        let saved_as = if must_save {
            Some(Restorer::new(self.tracker, self.refs).save(&self.watch.step)?)
        } else {
            None
        };
        let tampered = self.undo(&forbidden, &after)?;
        self.update_leftovers(&kept)?;
        self.warn_of_undone(saved_as.as_deref())?;

        let is_read_only = policy == WritePolicy::Readonly;
        let reported = if is_read_only { &forbidden } else { &kept };
        let changed_work: Vec<&FileChange> = reported
            .iter()
            .filter(|change| self.is_work(&change.path))
            .collect();
        let files = self.tracker.snapshot()?.tree;
        self.tracker
            .journal
            .record(WorkEvent::FilesRecorded { files })?;
        UntrackedBackup::remove(&self.tracker.layout)?;

        let mut changes = StepChanges::none(self.tracker.pending_changes_ignoring_head()?.tree);
        for change in changed_work {
            changes.changed.push(change.path.clone());
            if !change.is_addition() {
                changes.rewritten.push(change.path.clone());
            }
        }
        Ok(StepChanges {
            was_undone: is_read_only && !forbidden.is_empty(),
            tampered,
            unattributed: self.unattributed,
            saved_as,
            ..changes
        })
    }

    /// Puts back git's hooks and sensitive settings.
    fn restore_git_files(&mut self) -> Result<()> {
        if self.keep.git_state || self.watch.policy == WritePolicy::Command {
            return Ok(());
        }
        let changes = self.backup.restore_git_files()?;
        self.undone.extend(changes.undone);
        self.unattributed.extend(changes.unattributed);
        Ok(())
    }

    /// Puts back HEAD and the user's index, unless someone who was allowed to may have moved them.
    fn restore_head(&mut self, head: &Head) -> Result<()> {
        if self.watch.policy == WritePolicy::Command {
            return self.tracker.follow_head();
        }
        if self.keep.git_state {
            return Ok(());
        }
        let expected = &self.tracker.baseline().head;
        if self.watch.policy == WritePolicy::Shared && head != expected {
            self.unattributed
                .push(format!("HEAD, which was {expected}"));
            return Ok(());
        }
        undo_commits(self.tracker, self.refs, &self.watch.step, head)?;
        self.backup.restore_index()
    }

    /// Returns the changes since the watch began, without those that the step did not make.
    fn changes_by_step(&mut self, after: &TreeId) -> Result<Vec<FileChange>> {
        let (unignored, changes): (Vec<FileChange>, Vec<FileChange>) = self
            .tracker
            .diff(&self.watch.before, after)?
            .into_iter()
            .filter(|change| !self.is_users_setup_change(&change.path))
            .partition(|change| self.is_only_unignored(change));
        let paths: Vec<String> = unignored.into_iter().map(|change| change.path).collect();
        let journal = &mut self.tracker.journal;
        if !paths.is_empty() && self.watch.policy.is_editing_agent() {
            let names = text::list(&paths, 8);
            journal.notice(format!(
                "{names} was ignored before and is unchanged, so it will not be committed"
            ))?;
        }
        journal.update_baseline(|baseline| baseline.leftovers.extend(paths))?;
        Ok(changes)
    }

    fn is_users_setup_change(&self, path: &str) -> bool {
        let Some(since) = self.keep.setup_since else {
            return false;
        };
        let kind = self.rule.paths.kind(path);
        matches!(kind, PathKind::Setup | PathKind::OutsideWorkTree)
            && changed_since(&self.tracker.layout.file(path), since)
    }

    /// Returns whether this is an old file that came into view because an ignore rule was removed.
    /// An agent that removes the rule for a file that an agent made means that file to be work.
    fn is_only_unignored(&self, change: &FileChange) -> bool {
        let file = self.tracker.layout.file(&change.path);
        let is_agents_own = self.watch.policy.is_editing_agent()
            && self.tracker.baseline().hidden.covers(&change.path);
        change.is_addition()
            && !is_agents_own
            && self.backup.was_ignored(&change.path)
            && written_before(&file, self.watch.start_time())
    }

    /// Undoes the `forbidden` changes, and those to guarded files that no snapshot holds. Returns
    /// the paths that fail the step.
    fn undo(&mut self, forbidden: &[FileChange], after: &Snapshot) -> Result<Vec<String>> {
        let reversed: Vec<FileChange> = forbidden.iter().map(FileChange::reversed).collect();
        check_out(self.tracker, &reversed)?;

        // A file that was just put back is not new, though the step may have had it ignored.
        let was_put_back = |path: &str| {
            forbidden
                .iter()
                .any(|change| change.path == path && !change.is_addition())
        };
        let must_undo = |path: &str| {
            !self.is_users_setup_change(path)
                && !was_put_back(path)
                && self.rule.outcome(path) != ChangeOutcome::Keep
        };
        let untracked =
            self.backup
                .restore_guarded_files(&self.rule.paths, &after.ignored, must_undo)?;
        if !untracked.is_empty() {
            self.tracker.snapshots.force_rescan();
        }

        let mut paths = BTreeSet::from_iter(untracked);
        paths.extend(forbidden.iter().map(|change| change.path.clone()));
        let mut tampered = Vec::new();
        for path in paths {
            if self.rule.outcome(&path) == ChangeOutcome::UndoAndFail {
                tampered.push(path);
            } else if self.watch.policy != WritePolicy::Readonly {
                self.undone.push(path);
            }
        }
        Ok(tampered)
    }

    /// Makes leftovers of a check's new files. What any other step changes is the run's work from
    /// then on, even if it was a leftover or the user's edit.
    fn update_leftovers(&mut self, kept: &[FileChange]) -> Result<()> {
        if self.watch.policy == WritePolicy::Check {
            return self.add_leftovers_of_check(kept);
        }
        self.tracker.journal.update_baseline(|baseline| {
            baseline.forget_leftovers(kept);
            for change in kept {
                baseline.user_edits.remove(&change.path);
            }
        })
    }

    fn add_leftovers_of_check(&mut self, kept: &[FileChange]) -> Result<()> {
        let tracker = &mut *self.tracker;
        let mut new_files: Vec<String> = kept
            .iter()
            .filter(|change| change.is_addition() && tracker.is_work(&change.path))
            .map(|change| change.path.clone())
            .collect();
        if new_files.is_empty() {
            return Ok(());
        }
        // A file that the work deleted and the check made again is a rewrite.
        let mut deleted = tracker.diff(tracker.baseline().require_tree()?, &self.watch.before)?;
        deleted.retain(FileChange::is_deletion);
        new_files.retain(|path| deleted.iter().all(|change| change.path != *path));
        if new_files.is_empty() {
            return Ok(());
        }
        tracker.journal.notice(format!(
            "a check left {} behind, which will not be committed",
            text::list(&new_files, 8)
        ))?;
        tracker
            .journal
            .update_baseline(|baseline| baseline.leftovers.extend(new_files))
    }

    fn warn_of_undone(&self, saved_as: Option<&str>) -> Result<()> {
        if self.undone.is_empty() {
            return Ok(());
        }
        let mut message = format!("changes to {} were undone", text::list(&self.undone, 8));
        let mut places = Vec::from_iter(saved_as.map(str::to_owned));
        let folder = self.backup.saved_folder();
        if folder.exists() {
            places.push(folder.display().to_string());
        }
        if !places.is_empty() {
            message += &format!("; they are saved in {}", places.join(" and "));
        }
        self.tracker.journal.warn(message)
    }

    /// Goes by the globs that were in force when the watch began.
    fn is_work(&self, path: &str) -> bool {
        self.rule.paths.may_be_work(path) && !self.tracker.journal.state().is_leftover(path)
    }
}
