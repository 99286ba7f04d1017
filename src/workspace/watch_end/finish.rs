//! Finishes a watch, by taking each of the other files' jobs in turn.

use std::rc::Rc;

use super::ending::{EndingWatch, KeepUserChanges};
use super::step_changes::StepChanges;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;
use crate::workspace::events::WorkEvent;
use crate::workspace::exposure::Exposure;
use crate::workspace::file_times::written_before;
use crate::workspace::made_files::record_made_files;
use crate::workspace::policy::{ChangeOutcome, WatchRule, WritePolicy};
use crate::workspace::restore::Restorer;
use crate::workspace::saved_refs::SavedRefs;
use crate::workspace::tracker::WorkTracker;
use crate::workspace::trees::apply_to_tree;
use crate::workspace::untracked_backup::UntrackedBackup;
use crate::workspace::vault_writes::was_vault_written;

/// Finishes the open watch. If there is none, the result has no changes.
pub(in crate::workspace) fn finish_watch(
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

impl EndingWatch<'_> {
    fn finish(mut self) -> Result<StepChanges> {
        let policy = self.watch.policy;
        self.restore_git_files()?;
        if policy.is_editing_agent() {
            Exposure::new(self.tracker).expose(self.watch.start_time(), &self.backup)?;
            record_made_files(self.tracker, &self.watch, &self.backup)?;
        }
        let after = self.tracker.snapshot()?;
        self.rule.shares_vault |= !self.tracker.layout.is_linked_worktree()
            && was_vault_written(self.tracker.layout.store(), self.watch.start_time());
        self.restore_head(&after.head)?;

        let (by_user, by_step) = self.split_changes(&after.tree)?;
        let without_stash = self.review_shared_refs(&by_step)?;
        let (mut kept, forbidden): (Vec<FileChange>, Vec<FileChange>) = by_step
            .into_iter()
            .partition(|change| self.rule.outcome(&change.path) == ChangeOutcome::Keep);
        let must_save = !forbidden.is_empty()
            || !without_stash.is_empty()
            || (policy.is_editing_agent() && !kept.is_empty());
        let saved_as = if must_save {
            Some(Restorer::new(self.tracker, self.refs).save(&self.watch.step)?)
        } else {
            None
        };
        // The warning comes first, since after a crash nothing would show what had been undone.
        self.warn_of_forbidden(&forbidden, &after.tree, saved_as.as_deref())?;
        let tampered = self.undo(&forbidden, &after)?;
        self.correct(&mut kept, without_stash)?;
        self.protect_user_files(&mut kept)?;
        self.update_leftovers(&kept)?;
        self.warn_of_undone()?;

        let is_read_only = policy == WritePolicy::Readonly;
        let reported = if is_read_only { &forbidden } else { &kept };
        let changed_work: Vec<&FileChange> = reported
            .iter()
            .filter(|change| self.is_work(&change.path))
            .collect();
        // What the user changed after a crash is dealt with as after a pause, so it is left out here.
        let without_user: Vec<FileChange> = by_user.iter().map(FileChange::reversed).collect();
        let files = self.tracker.snapshot()?.tree;
        let files = apply_to_tree(&self.tracker.layout, &files, &without_user)?;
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
            tampered,
            unattributed: self.unattributed,
            ..changes
        })
    }

    /// Returns the changes since the watch began: those that the user made after a crash, and those
    /// that the step made.
    fn split_changes(&mut self, after: &TreeId) -> Result<(Vec<FileChange>, Vec<FileChange>)> {
        let mut changes = self.tracker.diff(&self.watch.before, after)?;
        let mut by_user = Vec::new();
        if self.keep.files_since.is_some() || self.keep.setup_since.is_some() {
            let beyond_base = self.paths_beyond_base(after)?;
            // A read-only step may have been putting files of the base in place of the work.
            let is_read_only = self.watch.policy == WritePolicy::Readonly;
            let is_users = |change: &mut FileChange| {
                self.is_users_change(&change.path)
                    && (!is_read_only || beyond_base.contains(&change.path))
            };
            by_user.extend(changes.extract_if(.., is_users));
        }
        let (unignored, changes): (Vec<FileChange>, Vec<FileChange>) = changes
            .into_iter()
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
        Ok((by_user, changes))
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
}
