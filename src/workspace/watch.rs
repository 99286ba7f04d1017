//! Watches a step, to learn what it changed and to undo what it was not allowed to change.

use super::events::{StepWatch, WorkEvent};
use super::ignored_files::copy_ignored_files;
use super::made_files::list_unseen;
use super::policy::WritePolicy;
use super::saved_refs::SavedRefs;
use super::tracker::WorkTracker;
use super::untracked_backup::UntrackedBackup;
use super::watch_end::{KeepUserChanges, StepChanges, finish_watch};
use crate::util::error::Result;

/// Starts and finishes the watch of a step.
///
/// Call `start` before the step, and `finish` after it, however it ended. The watch is in the
/// journal, so it stays open when the engine exits or is killed, and the next engine finishes it.
pub struct StepWatcher<'a> {
    pub(super) tracker: &'a mut WorkTracker,
    pub(super) refs: &'a SavedRefs,
    /// Whether items are writing to this work tree's vault.
    pub(super) shares_vault: bool,
}

impl StepWatcher<'_> {
    /// Records the files as they are before `step`. The globs in `protect` apply to this step only.
    pub fn start(&mut self, step: &str, policy: WritePolicy, protect: &[String]) -> Result<()> {
        // This brings the base up to date first, so that an earlier move of HEAD is not the step's.
        self.tracker.pending_changes()?;
        let snapshot = self.tracker.snapshot()?;
        let mut paths = self.tracker.rules().globs().clone();
        paths.protect.extend_from_slice(protect);
        let rules = self.tracker.rules_for(&paths)?;
        let ignored = &snapshot.ignored;
        let unseen = policy
            .is_editing_agent()
            .then(|| list_unseen(self.tracker, ignored));
        let since = UntrackedBackup::create(&self.tracker.layout, &rules, ignored, unseen)?;
        if policy != WritePolicy::Command {
            let tracker = &mut *self.tracker;
            tracker
                .shared_refs
                .record(&tracker.layout, &snapshot.head)?;
        }
        // A check may well remove a build's old output.
        if policy.is_editing_agent() {
            copy_ignored_files(self.tracker, &snapshot)?;
        }
        self.tracker.swapped.clear();
        let watch = StepWatch {
            step: step.to_owned(),
            policy,
            before: snapshot.tree,
            since,
            paths,
            shares_vault: self.shares_vault,
        };
        self.tracker.journal.record(WorkEvent::WatchStarted(watch))
    }

    /// Undoes what the step was not allowed to change, and returns what it did.
    pub fn finish(&mut self) -> Result<StepChanges> {
        finish_watch(self.tracker, self.refs, KeepUserChanges::default())
    }

    /// Warns of the changes that may be the user's, for a caller that cannot pause over them.
    pub fn warn_of_unattributed(&self, changes: &StepChanges) -> Result<()> {
        changes.warn_of_unattributed(&self.tracker.journal)
    }

    /// Returns whether the work differs from what it was when `step` was first watched.
    pub fn has_changed_since(&mut self, step: &str) -> Result<bool> {
        let tracker = &mut *self.tracker;
        let Some(before) = tracker.journal.state().files_before(step).cloned() else {
            return Ok(false);
        };
        let now = tracker.snapshot()?.tree;
        let changes = tracker.diff(&before, &now)?;
        Ok(changes.iter().any(|change| tracker.is_work(&change.path)))
    }
}
