//! Separates the changes of a stash entry from those that a step made in the same files.

use std::collections::BTreeSet;

use super::layout::WorkspaceLayout;
use crate::git::{self, Blob, FileChange};
use crate::util::error::Result;
use crate::util::limits;

/// Returns the changes that take `stash` out of the files again. There are none unless the step's
/// `changes` include some of the stash's.
pub(super) fn remove_stashed_changes(
    layout: &WorkspaceLayout,
    stash: &str,
    changes: &[FileChange],
) -> Result<Vec<FileChange>> {
    let git = layout.git();
    let mut stashed = git.diff_trees(&format!("{stash}^1"), stash)?;
    // A third parent holds the untracked files.
    if let Some(untracked) =
        git.try_run(&["rev-parse", "--verify", "--quiet", &format!("{stash}^3")])?
    {
        let empty_tree = git.run(&["hash-object", "-t", "tree", "/dev/null"])?;
        stashed.extend(git.diff_trees(&empty_tree, &untracked)?);
    }
    let mut corrections = Vec::new();
    for by_step in changes {
        if let Some(by_user) = stashed.iter().find(|change| change.path == by_step.path) {
            corrections.extend(separate(layout, by_step, by_user)?);
        }
    }
    Ok(corrections)
}

/// Returns the change that takes `stashed` out of one file, if it is in there. If the two cannot be
/// told apart, the step's whole change to the file is undone.
fn separate(
    layout: &WorkspaceLayout,
    by_step: &FileChange,
    stashed: &FileChange,
) -> Result<Option<FileChange>> {
    if by_step.new == stashed.new {
        return Ok(Some(by_step.reversed()));
    }
    let (Some(current), Some(with_stash)) = (&by_step.new, &stashed.new) else {
        return Ok(None);
    };
    if let Some(original) = &stashed.old
        && let Some(id) = merge(layout, [current, with_stash, original])?
    {
        let new = Some(Blob {
            id,
            ..current.clone()
        });
        return Ok((new != by_step.new).then(|| FileChange {
            new,
            ..by_step.reversed()
        }));
    }
    let texts = layout
        .git()
        .read_change_texts(&[by_step, stashed], limits::SOURCE_BYTES as u64)?;
    let added_lines = |index: usize| -> BTreeSet<&str> {
        let old: BTreeSet<&str> = texts[index].old.lines().collect();
        let lines = texts[index].new.lines();
        lines
            .filter(|line| !old.contains(line) && !line.trim().is_empty())
            .collect()
    };
    let by_user = added_lines(1);
    let is_in_file = !by_user.is_empty() && by_user.is_subset(&added_lines(0));
    Ok(is_in_file.then(|| by_step.reversed()))
}

/// Applies to the first blob what differs from the second to the third. Returns the id of the
/// result, or `None` if there is a conflict.
fn merge(layout: &WorkspaceLayout, blobs: [&Blob; 3]) -> Result<Option<String>> {
    let git = layout.git();
    let mut paths = Vec::new();
    for (number, blob) in blobs.into_iter().enumerate() {
        if blob.is_submodule() {
            return Ok(None);
        }
        let file = layout.run_file(&format!("merge.{number}"));
        git.run_to_file(&["cat-file", "blob", &blob.id], &file)?;
        paths.push(git::from_os_path(&file));
    }
    if git
        .try_run(&["merge-file", &paths[0], &paths[1], &paths[2]])?
        .is_none()
    {
        return Ok(None);
    }
    let store = ["hash-object", "-w", "--no-filters", &paths[0]];
    layout.objects.keep(|| git.run_mutation(&store)).map(Some)
}
