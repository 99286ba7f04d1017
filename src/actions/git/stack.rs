//! The `git.stack` action.

use super::commits::resolve_commit;
use super::replay::replay;
use crate::actions::prelude::*;
use crate::util::ids::CommitId;

action_arguments! {
    struct GitStack {
        /// Each is `BASE..COMMIT`, or a commit that stands for all of its history.
        ranges: Vec<String>,
    }
}

action_data! {
    struct GitStackData {
        /// The last of the commits, once they are on top of HEAD.
        commit: CommitId,
    }
}

impl ActionDefinition for GitStack {
    type Data = GitStackData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        can_skip: true,
        reads_work: true,
        ..signature::<Self>(
            "git.stack",
            "Replays several ranges of commits on HEAD, and makes them the work.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let step_name = context.step_name.clone();
        let workspace = context.workspace()?;
        // Looking at the work brings the base up to date with HEAD.
        workspace.work()?;
        let git = workspace.git().clone();
        let head = workspace.baseline().require_commit()?.clone();
        let mut commit = head.clone();
        for range in &self.ranges {
            let ends = range.split("..").map(|end| resolve_commit(&git, end));
            let ends: Vec<CommitId> = ends.collect::<Result<_, _>>()?;
            let range = Vec::from_iter(ends.iter().map(CommitId::as_str)).join("..");
            commit = replay(context, &git, &[&range, &format!("^{commit}")], commit)?;
        }
        if commit == head {
            return Ok(ActionResult::skipped());
        }
        let mut transfer = context.workspace()?.transfer();
        transfer.check_out_as_work(&step_name, &commit)?;
        Ok(ActionResult::ok().with_data(GitStackData { commit }))
    }
}

register_action!(GitStack);
