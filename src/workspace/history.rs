//! Deletes the refs of a finished run, apart from those that may hold the user's only copy of a file.

use super::object_keeper::kept_objects_prefix;
use super::saved_refs::{BASE_REF, STAGED_REF, USERS_REF, saved_refs_prefix};
use crate::git::Repo;
use crate::util::error::Result;

/// Returns the refs that are kept. `warnings` are the run's. What they name was undone or replaced,
/// and nothing shows that the user did not write it.
pub fn delete_saved_refs(
    repo: &Repo,
    run_id: &str,
    warnings: &[String],
    is_dry_run: bool,
) -> Result<Vec<String>> {
    let git = repo.git();
    let mut kept = Vec::new();
    let mut deleted = vec![kept_objects_prefix(run_id)];
    for reference in git.refs_under(&saved_refs_prefix(run_id))? {
        let name = reference.rsplit('/').next().unwrap_or_default();
        // An item works in a worktree of its own, so what it undid is not the user's.
        let is_of_item = reference != saved_refs_prefix(run_id) + name;
        let is_named = |warning: &String| !is_of_item && warning.contains(&reference);
        if name.starts_with(USERS_REF)
            || name.starts_with(STAGED_REF)
            || warnings.iter().any(is_named)
            || (reference == saved_refs_prefix(run_id) + BASE_REF
                && holds_only_copy(repo, &reference)?)
        {
            kept.push(reference);
        } else {
            deleted.push(reference);
        }
    }
    if !is_dry_run {
        for chunk in deleted.chunks(500) {
            git.delete_refs(&chunk.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
    }
    Ok(kept)
}

/// Returns whether the base has an uncommitted file that the checkout no longer has.
fn holds_only_copy(repo: &Repo, base: &str) -> Result<bool> {
    let git = repo.git();
    let Ok(uncommitted) = git.diff_trees(&format!("{base}^"), base) else {
        // The repository had no commit, so all of the base was uncommitted.
        return Ok(true);
    };
    for change in uncommitted {
        if let Some(blob) = change.new
            && git.try_run(&["hash-object", "--", &change.path])? != Some(blob.id)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
