//! Looks up commits for the `git.*` actions.

use crate::git::Git;
use crate::steps::{Halt, OrHalt};
use crate::util::error::Result;
use crate::util::ids::CommitId;
use crate::workspace::VERIFIED_TRAILER;

/// Returns the commit that a revision from a workflow names.
pub fn resolve_commit(git: &Git, revision: &str) -> OrHalt<CommitId> {
    git.resolve_commit(revision).map_err(Halt::Error)
}

/// Returns what `git log --format` prints for one commit.
pub fn format_commit(git: &Git, commit: &CommitId, format: &str) -> Result<String> {
    git.run(&[
        "log",
        "-1",
        "--no-show-signature",
        "--date=raw",
        &format!("--format={format}"),
        commit,
        "--",
    ])
}

/// Returns the score in the commit's `Loop-Verified` trailer, such as `3/3`.
pub fn verified_score(git: &Git, commit: &CommitId) -> Result<Option<String>> {
    let format = format!("%(trailers:key={VERIFIED_TRAILER},valueonly)");
    let score = format_commit(git, commit, &format)?.trim().to_owned();
    Ok((!score.is_empty()).then_some(score))
}
