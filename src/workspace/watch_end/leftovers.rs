//! Decides which of a step's new files are left over, and so are not work.

use super::ending::EndingWatch;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::text;
use crate::workspace::policy::WritePolicy;

impl EndingWatch<'_> {
    /// Makes leftovers of a check's new files. What any other step changes is the run's work from
    /// then on, even if it was a leftover or the user's edit.
    pub(super) fn update_leftovers(&mut self, kept: &[FileChange]) -> Result<()> {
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
}
