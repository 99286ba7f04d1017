//! Removing the worktree of a run that has ended.

use crate::config::VAULT_FOLDER;
use crate::run::{Project, RunSnapshot};
use crate::util::error::Result;
use crate::workspace::{Removal, WorkspaceState, Worktree, saved_refs_prefix};

/// Removes a worktree that no run is using, if all its work is on its branch. `last` is the state
/// in which the last run left it.
pub fn remove_if_saved(
    project: &Project,
    worktree: &Worktree,
    last: &WorkspaceState,
    is_dry_run: bool,
) -> Result<Removal> {
    let Ok(_claim) = project.claim(&worktree.path, "clean") else {
        return Ok(Removal::Kept("a run is working in it".into()));
    };
    project
        .worktrees()?
        .remove_if_saved(worktree, last, is_dry_run)
}

/// Removes a worktree that was made for this run alone, if the run committed nothing but notes in
/// the vault. The branch goes too if it has no commits at all. The caller must hold the claim.
///
/// If the worktree `is_temporary`, both go whatever was committed, and a ref keeps the commits.
pub(super) fn remove_if_unused(
    project: &Project,
    run: &RunSnapshot,
    is_temporary: bool,
) -> Result<()> {
    let start = &run.start;
    let (Some(worktree), Some(base), Some(repo)) = (&start.worktree, &start.base, &project.repo)
    else {
        return Ok(());
    };
    let Some(branch) = &worktree.branch else {
        return Ok(());
    };
    let branch = format!("refs/heads/{branch}");
    let git = repo.git();
    let changes = git.diff_trees(base, &branch)?;
    let has_only_notes = changes
        .iter()
        .all(|change| change.path.contains(VAULT_FOLDER));
    if worktree.name != Worktree::name_for(&start.id) || !(has_only_notes || is_temporary) {
        return Ok(());
    }
    let worktrees = project.worktrees()?;
    if worktrees.remove_if_saved(worktree, &run.workspace, false)? == Removal::Removed {
        let mut expected = base.clone();
        if is_temporary {
            expected = git.resolve_commit(&branch)?;
            let saved = format!("{}head", saved_refs_prefix(&start.id));
            git.run_mutation(&["update-ref", &saved, &expected])?;
        }
        // Git refuses to delete the branch unless it is at that commit.
        git.try_run(&["update-ref", "-d", &branch, &expected])?;
    }
    Ok(())
}
