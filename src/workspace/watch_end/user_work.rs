//! Keeps a step from taking or destroying what the user had not committed.

use std::collections::{BTreeMap, BTreeSet};

use super::ending::EndingWatch;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::text;
use crate::workspace::checkout::check_out;
use crate::workspace::ignored_files::put_back_ignored_files;
use crate::workspace::policy::WritePolicy;
use crate::workspace::saved_refs::{USERS_REF, unique_name};
use crate::workspace::user_files::ChangesToUserFiles;

impl EndingWatch<'_> {
    /// Applies those `corrections` that are for `kept` files, and forgets a change that they undo.
    pub(super) fn correct(
        &mut self,
        kept: &mut Vec<FileChange>,
        mut corrections: Vec<FileChange>,
    ) -> Result<()> {
        let paths: BTreeSet<String> = kept.iter().map(|change| change.path.clone()).collect();
        corrections.retain(|correction| paths.contains(&correction.path));
        let corrected: BTreeMap<&String, &FileChange> = corrections
            .iter()
            .map(|change| (&change.path, change))
            .collect();
        kept.retain(|change| {
            corrected
                .get(&change.path)
                .is_none_or(|it| it.new != change.old)
        });
        check_out(self.tracker, &corrections)
    }

    /// Puts back what the step removed of the user's uncommitted work, and saves what it replaced.
    pub(super) fn protect_user_files(&mut self, kept: &mut Vec<FileChange>) -> Result<()> {
        if self.watch.policy == WritePolicy::Command {
            return Ok(());
        }
        let work: Vec<FileChange> = kept
            .iter()
            .filter(|it| self.is_work(&it.path))
            .cloned()
            .collect();
        let mut found = ChangesToUserFiles::among(self.tracker, &work)?;
        if self.watch.policy == WritePolicy::Shared {
            found
                .rewrites
                .extend(found.removals.drain(..).filter(|it| !it.is_addition()));
        }
        if !found.rewrites.is_empty() {
            let before = &self.watch.before;
            let name = unique_name(USERS_REF, before);
            let saved_as = self
                .refs
                .save_tree(&name, before, &self.tracker.baseline().head)?;
            let paths = paths_of(&found.rewrites);
            self.tracker.journal.warn(format!(
                "a step changed your uncommitted {}; your version is {}",
                text::list(&paths, 8),
                self.refs.describe(&saved_as, &paths)
            ))?;
        }
        if !found.removals.is_empty() {
            self.tracker.journal.warn(format!(
                "a step removed your uncommitted work in {}, which was put back",
                text::list(paths_of(&found.removals), 8)
            ))?;
        }
        self.correct(
            kept,
            found.removals.iter().map(FileChange::reversed).collect(),
        )?;
        if self.may_be_users() {
            return Ok(());
        }
        put_back_ignored_files(self.tracker, self.backup.saved_folder())
    }
}

fn paths_of(changes: &[FileChange]) -> Vec<&String> {
    changes.iter().map(|change| &change.path).collect()
}
