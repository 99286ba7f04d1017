//! Builds new trees from old ones, without touching any file in the work tree.

use super::layout::WorkspaceLayout;
use crate::git::{FileChange, Git};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::TreeId;

/// Checks a tree id that a workflow gave, so that git cannot take it for an option or a ref.
pub fn parse_tree_id(text: &str) -> Result<TreeId> {
    if text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(TreeId::new(text));
    }
    let message = format!("`{text}` is not the id of a tree");
    Err(Error::new(ErrorKind::Workflow, message)
        .hint("Pass the `tree` from `work.save` or `work.changed`."))
}

/// Returns a `Git` whose index may be overwritten freely.
pub(super) fn temporary_index(layout: &WorkspaceLayout) -> Git {
    layout.git().with_index(&layout.run_file("tree.index"))
}

/// Returns `tree` with `changes` applied. Without changes it does not run git.
pub(super) fn apply_to_tree(
    layout: &WorkspaceLayout,
    tree: &TreeId,
    changes: &[FileChange],
) -> Result<TreeId> {
    if changes.is_empty() {
        return Ok(tree.clone());
    }
    apply_to_revision(layout, tree, changes)
}

/// Returns the tree of `revision`, which is a tree or a commit, with `changes` applied.
pub(super) fn apply_to_revision(
    layout: &WorkspaceLayout,
    revision: &str,
    changes: &[FileChange],
) -> Result<TreeId> {
    let git = temporary_index(layout);
    layout.objects.keep(|| {
        git.read_tree(revision)?;
        git.stage_changes(changes)?;
        git.write_tree()
    })
}
