//! The `git.rebase` action.

use std::ffi::OsString;

use super::commits::{format_commit, resolve_commit};
use crate::actions::prelude::*;
use crate::git::{self, Git};
use crate::steps::git_process::create_commit;
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::CommitId;
use crate::workspace::ReplayOutcome;

action_arguments! {
    struct GitRebase {
        /// The commit that the item started from.
        base: String,
        /// The item's last commit.
        commit: String,
    }
}

action_data! {
    struct GitRebaseData {
        /// The item's last commit, once it is on top of HEAD.
        commit: CommitId,
        /// Whether HEAD differs from `base` in any file outside the vault.
        moved: bool,
    }
}

impl ActionDefinition for GitRebase {
    type Data = GitRebaseData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        ..signature::<Self>(
            "git.rebase",
            "Replays an item's commits on HEAD, and makes them the work.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let step_name = context.step_name.clone();
        let workspace = context.workspace()?;
        // Looking at the work brings the base up to date with HEAD.
        workspace.work()?;
        let git = workspace.git().clone();
        let head = workspace.baseline().require_commit()?.clone();
        let base = resolve_commit(&git, &self.base)?;
        let mut commit = resolve_commit(&git, &self.commit)?;
        let moved = git
            .diff_trees(&base, &head)?
            .iter()
            .any(|change| !workspace.rules().is_vault(&change.path));
        if base != head {
            commit = replay(context, &git, &format!("{base}..{commit}"), head)?;
        }
        context
            .workspace()?
            .transfer()
            .check_out_as_work(&step_name, &commit)?;

        let mut result = ActionResult::ok();
        if moved {
            result = result.with_reason("the branch has moved since the item started");
        }
        Ok(result.with_data(GitRebaseData { commit, moved }))
    }
}

register_action!(GitRebase);

/// Copies the commits of `range` on top of `onto`, with their messages and authors, and returns the
/// last copy. The action fails on a conflict.
fn replay(context: &mut StepContext, git: &Git, range: &str, onto: CommitId) -> OrFail<CommitId> {
    let originals = git.run(&["rev-list", "--reverse", "--first-parent", range, "--"])?;
    let git_config = git.list_config(&[])?;
    let mut tip = onto;
    for original in originals.lines().map(CommitId::new) {
        let tree = match context.workspace()?.transfer().replay(&original, &tip)? {
            ReplayOutcome::Applied(tree) => tree,
            ReplayOutcome::Rejected(reason) => return Err(ActionFailure::Fail(reason)),
        };
        let message = format!("{}\n", format_commit(git, &original, "%B")?.trim_end());
        files::write(&context.step_file("message"), message)?;
        let author = author_env(git, &original)?;
        tip = create_commit(context, &git_config, &tip, &tree, author)?;
    }
    Ok(tip)
}

/// Returns the variables that give a new commit the author and the date of `commit`.
fn author_env(git: &Git, commit: &CommitId) -> Result<Vec<(String, OsString)>> {
    let author = format_commit(git, commit, "%an%n%ae%n%ad")?;
    let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].map(String::from);
    let values = author.lines().map(|value| git::to_os_path(value).into());
    Ok(names.into_iter().zip(values).collect())
}
