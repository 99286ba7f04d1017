//! Undoes the changes that a step was not allowed to make, and names them.

use std::collections::BTreeSet;

use super::ending::EndingWatch;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;
use crate::workspace::checkout::check_out;
use crate::workspace::policy::{ChangeOutcome, WritePolicy};
use crate::workspace::snapshots::Snapshot;

impl EndingWatch<'_> {
    /// Undoes the `forbidden` changes, and those to guarded files that no snapshot holds. Returns
    /// the paths that fail the step.
    pub(super) fn undo(
        &mut self,
        forbidden: &[FileChange],
        after: &Snapshot,
    ) -> Result<Vec<String>> {
        let reversed: Vec<FileChange> = forbidden.iter().map(FileChange::reversed).collect();
        check_out(self.tracker, &reversed)?;

        // A file that was just put back is not new, though the step may have had it ignored.
        let was_put_back = |path: &str| {
            forbidden
                .iter()
                .any(|change| change.path == path && !change.is_addition())
        };
        let must_undo = |path: &str| {
            !self.is_users_change(path)
                && !was_put_back(path)
                && self.rule.outcome(path) != ChangeOutcome::Keep
        };
        let untracked =
            self.backup
                .restore_guarded_files(&self.rule.paths, &after.ignored, must_undo)?;
        if !untracked.is_empty() {
            self.tracker.snapshots.force_rescan();
        }

        let mut paths = BTreeSet::from_iter(untracked.iter().cloned());
        paths.extend(forbidden.iter().map(|change| change.path.clone()));
        paths.retain(|path| self.rule.outcome(path) == ChangeOutcome::UndoAndFail);
        self.undone.extend(untracked);
        Ok(paths.into_iter().collect())
    }

    /// Names the `forbidden` changes, apart from those that the engine made for a read-only step.
    pub(super) fn warn_of_forbidden(
        &self,
        forbidden: &[FileChange],
        after: &TreeId,
        saved_as: Option<&str>,
    ) -> Result<()> {
        let Some(saved_as) = saved_as.filter(|_| !forbidden.is_empty()) else {
            return Ok(());
        };
        let mut changes: Vec<&FileChange> = forbidden.iter().collect();
        if self.watch.policy == WritePolicy::Readonly {
            let beyond_base = self.paths_beyond_base(after)?;
            let is_swapped = |change: &FileChange| {
                let mut swapped = self.tracker.swapped.iter();
                swapped.any(|other| other.path == change.path && other.new == change.new)
            };
            changes.retain(|change| beyond_base.contains(&change.path) && !is_swapped(change));
        }
        if changes.is_empty() {
            return Ok(());
        }
        let names = text::list(changes.iter().map(|change| &change.path), 8);
        changes.retain(|change| !change.is_deletion());
        let saved: Vec<&String> = changes.iter().map(|change| &change.path).collect();
        self.tracker.journal.warn(format!(
            "changes to {names} were undone; they are {}",
            self.refs.describe(saved_as, &saved)
        ))
    }

    /// Names the changes that were undone in files that no snapshot holds.
    pub(super) fn warn_of_undone(&self) -> Result<()> {
        if self.undone.is_empty() {
            return Ok(());
        }
        let mut message = format!("changes to {} were undone", text::list(&self.undone, 8));
        let folder = self.backup.saved_folder();
        if folder.exists() {
            message += &format!(
                "; they are saved in {}, to copy back from",
                folder.display()
            );
        }
        self.tracker.journal.warn(message)
    }
}
