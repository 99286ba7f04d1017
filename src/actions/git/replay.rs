//! Copies commits on top of another one, for the `git.*` actions.

use std::ffi::OsString;

use super::commits::format_commit;
use crate::actions::result::{ActionFailure, OrFail};
use crate::git::{self, Git};
use crate::steps::StepContext;
use crate::steps::git_process::create_commit;
use crate::util::error::Result;
use crate::util::ids::CommitId;
use crate::util::{files, text};
use crate::workspace::with_merged_patch;

/// Puts the commits that `git rev-list` gives for `range` on top of `onto`, with their messages and authors, and returns the
/// last one. A commit whose change is there already is left out. The action fails on a conflict.
pub fn replay(
    context: &mut StepContext,
    git: &Git,
    range: &[&str],
    onto: CommitId,
) -> OrFail<CommitId> {
    let list = [&["rev-list", "--reverse", "--first-parent"], range, &["--"]].concat();
    let mut tip = onto;
    for original in git.run(&list)?.lines().map(CommitId::new) {
        let parent = git.resolve_commit(&format!("{original}^"))?;
        if parent == tip {
            tip = original;
            continue;
        }
        let merged = context
            .workspace()?
            .transfer()
            .merge(&parent, &tip, &original)?;
        if !merged.conflicts.is_empty() {
            return Err(ActionFailure::Fail(format!(
                "it conflicts with what has landed since it started: {}",
                text::list(&merged.conflicts, 8)
            )));
        }
        if git.diff_trees(&tip, &merged.tree)?.is_empty() {
            continue;
        }
        let message = format_commit(git, &original, "%B")?;
        let patch_id = git.patch_id(&tip, &merged.tree)?;
        let message = if patch_id == git.patch_id(&parent, &original)? {
            format!("{}\n", message.trim_end())
        } else {
            with_merged_patch(&message, &patch_id)
        };
        files::write(&context.step_file("message"), message)?;
        let author = author_env(git, &original)?;
        tip = create_commit(
            context,
            &git.list_config(&[])?,
            &[&tip],
            &merged.tree,
            author,
        )?;
    }
    Ok(tip)
}

/// Returns the variables that give a new commit the author and the date of `commit`.
pub fn author_env(git: &Git, commit: &CommitId) -> Result<Vec<(String, OsString)>> {
    let author = format_commit(git, commit, "%an%n%ae%n%ad")?;
    let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].map(String::from);
    let values = author.lines().map(|value| git::to_os_path(value).into());
    Ok(names.into_iter().zip(values).collect())
}
