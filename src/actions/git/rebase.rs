//! The `git.rebase` action.

use super::commits::{format_commit, resolve_commit};
use super::replay::replay;
use crate::actions::prelude::*;
use crate::util::ids::{CommitId, TreeId};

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
        /// The tree of `commit`.
        tree: TreeId,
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
            commit = replay(context, &git, &[&format!("{base}..{commit}")], head.clone())?;
            if commit == head {
                return Ok(ActionResult::fail(
                    "the same change has landed since it started",
                ));
            }
        }
        context
            .workspace()?
            .transfer()
            .check_out_as_work(&step_name, &commit)?;

        let mut result = ActionResult::ok();
        if moved {
            result = result.with_reason("the branch has moved since the item started");
        }
        let tree = TreeId::new(format_commit(&git, &commit, "%T")?);
        Ok(result.with_data(GitRebaseData {
            commit,
            moved,
            tree,
        }))
    }
}

register_action!(GitRebase);
