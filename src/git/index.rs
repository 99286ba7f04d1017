//! Edits an index, and writes it as a tree.

use std::fs::File;
use std::path::Path;

use super::command::Git;
use super::diff::FileChange;
use super::path::null_terminated;
use crate::util::error::{IoContext, Result};
use crate::util::ids::TreeId;

impl Git {
    /// Sets each path in the index to the `new` side of its change.
    pub fn stage_changes(&self, changes: &[FileChange]) -> Result<()> {
        let removals = changes
            .iter()
            .filter(|change| change.is_deletion())
            .filter_map(|change| Some(format!("0 {}\t{}", change.old.as_ref()?.id, change.path)));
        let additions = changes.iter().filter_map(|change| {
            let blob = change.new.as_ref()?;
            Some(format!("{} {}\t{}", blob.mode, blob.id, change.path))
        });
        self.update_index(
            &["--add", "--replace", "-z", "--index-info"],
            removals.chain(additions),
        )
    }

    /// Sets each path in the index to what is on disk, even if the path is ignored.
    pub fn stage_files<S: AsRef<str>>(&self, paths: impl IntoIterator<Item = S>) -> Result<()> {
        self.update_index(&["--add", "--remove", "--replace", "-z", "--stdin"], paths)
    }

    /// Removes each path from the index, and leaves the file on disk.
    pub fn remove_from_index(&self, paths: &[String]) -> Result<()> {
        self.update_index(&["--force-remove", "-z", "--stdin"], paths)
    }

    /// Runs `git update-index` with `entries` on its stdin. Without entries it does not run git.
    pub fn update_index<S: AsRef<str>>(
        &self,
        options: &[&str],
        entries: impl IntoIterator<Item = S>,
    ) -> Result<()> {
        let input = null_terminated(entries);
        if !input.is_empty() {
            self.run_mutation_with_input(&[&["update-index"], options].concat(), &input)?;
        }
        Ok(())
    }

    /// Replaces the index with the content of a tree or a commit.
    pub fn read_tree(&self, revision: &str) -> Result<()> {
        self.run_mutation(&["read-tree", "--no-sparse-checkout", revision])?;
        Ok(())
    }

    /// Stores the index as a tree.
    pub fn write_tree(&self) -> Result<TreeId> {
        // A partial clone does not hold every blob.
        self.run_mutation(&["write-tree", "--missing-ok"])
            .map(TreeId::new)
    }
}

/// Copies an index file. The copy keeps the modification time, because git trusts an entry only if
/// the entry's file is older than the index.
pub fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let modified = from.metadata()?.modified()?;
        std::fs::copy(from, to)?;
        File::options().write(true).open(to)?.set_modified(modified)
    };
    copy().cannot("copy", from)
}
