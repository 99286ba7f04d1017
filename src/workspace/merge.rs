//! Merges two trees, without touching the work tree or its index.

use std::collections::BTreeSet;

use super::layout::WorkspaceLayout;
use super::trees::temporary_index;
use crate::git;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::ids::TreeId;

/// What a merge gives.
pub struct MergedTree {
    /// A text file with a conflict has conflict markers here, and any other is as in `theirs`.
    pub tree: TreeId,
    /// The paths that have a conflict.
    pub conflicts: Vec<String>,
}

/// Makes in `ours` the change from `base` to `theirs`. Each is the id of a tree or a commit.
pub(super) fn merge(
    layout: &WorkspaceLayout,
    base: &str,
    ours: &str,
    theirs: &str,
) -> Result<MergedTree> {
    // Before 2.38, git can merge only in a work tree. It writes just the changed files to this one.
    let folder = layout.run_file("merge");
    files::remove_if_present(&folder)?;
    std::fs::create_dir_all(&folder).cannot("create", &folder)?;
    let git = temporary_index(layout)
        .with_env("GIT_WORK_TREE", &folder)
        .with_env("GIT_LFS_SKIP_SMUDGE", "1")
        .with_setting("core.sparseCheckout=false")
        .with_setting("core.fsmonitor=false")
        .with_setting("merge.directoryRenames=false");
    git.read_tree(ours)?;
    let merged = git.run_mutation(&["merge-recursive", base, "--", ours, theirs]);
    let unmerged = git.run_for_list(&["ls-files", "-z", "--full-name", "--unmerged"])?;
    let conflicts: BTreeSet<String> = unmerged
        .iter()
        .filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned()))
        .collect();
    if conflicts.is_empty() {
        merged?;
    } else {
        let mut changes = git.diff_trees(ours, theirs)?;
        changes.retain(|change| conflicts.contains(&change.path));
        git.remove_from_index(&Vec::from_iter(conflicts.iter().cloned()))?;
        git.stage_changes(&changes)?;
        let is_written = |path: &&String| folder.join(git::to_os_path(path)).is_file();
        git.stage_files(conflicts.iter().filter(is_written))?;
    }
    let tree = git.write_tree()?;
    layout.objects.hold(&tree)?;
    files::remove_if_present(&folder)?;
    Ok(MergedTree {
        tree,
        conflicts: conflicts.into_iter().collect(),
    })
}
