//! The `git.push` action.

use super::commits::resolve_commit;
use super::remote::{GitRemote, USUAL_DEFAULT_BRANCHES};
use crate::actions::prelude::*;
use crate::git;

action_arguments! {
    struct GitPush {
        branch: String,
        /// The commit that the remote's branch is to move to. The default is the local branch.
        commit: Option<String>,
    }
}

impl ActionDefinition for GitPush {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        starts_processes: true,
        ..signature::<Self>("git.push", "Pushes a branch, unless it is a default one.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let branch = self.branch;
        let Some(remote) = GitRemote::find(context.workspace()?.git())? else {
            return Ok(ActionResult::fail("there is no remote"));
        };
        if !git::is_valid_branch_name(&branch) {
            return Ok(ActionResult::fail(format!("`{branch}` is not a branch")));
        }
        let default = remote.default_branch(context)?;
        if default.as_ref() == Some(&branch) || USUAL_DEFAULT_BRANCHES.contains(&branch.as_str()) {
            let reason = format!("`{branch}` is a default branch, which is never pushed");
            return Ok(ActionResult::fail(reason));
        }
        let mut command = vec![
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ];
        let source = match &self.commit {
            Some(commit) => resolve_commit(context.workspace()?.git(), commit)?.to_string(),
            None => {
                command.push("--set-upstream");
                format!("refs/heads/{branch}")
            }
        };
        let refspec = format!("{source}:refs/heads/{branch}");
        remote.run(context, &command, &[&refspec])?;
        Ok(ActionResult::ok().with_reason(format!("{branch} to {}", remote.name)))
    }
}

register_action!(GitPush);
