//! The `git.land` action.

use super::commits::{format_commit, resolve_commit, verified_score};
use crate::actions::prelude::*;
use crate::machine::StepResult;
use crate::util::ids::CommitId;
use crate::util::{json, text};
use crate::workspace::PendingCommit;

action_arguments! {
    struct GitLand {
        commit: String,
    }
}

action_data! {
    struct GitLandData {
        sha: CommitId,
        /// The score in the commit's `Loop-Verified` trailer.
        #[serde(with = "json::empty_as_none")]
        verified: Option<String>,
    }
}

impl ActionDefinition for GitLand {
    type Data = GitLandData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        ..signature::<Self>(
            "git.land",
            "Moves the branch to a commit that is exactly the work.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let step_name = context.step_name.clone();
        let workspace = context.workspace()?;
        // The step may have moved the branch already, and been interrupted after that.
        if let Some(result) = workspace.commits().landed_result(&step_name)? {
            return Ok(result.into());
        }
        let git = workspace.git().clone();
        let commit = resolve_commit(&git, &self.commit)?;
        let Some(matched) = workspace.transfer().match_work(&commit)? else {
            let reason = "the work is no longer exactly what the commit holds";
            return Ok(ActionResult::fail(reason));
        };
        let parent = workspace.baseline().require_commit()?.clone();
        let subject = text::subject_line(&format_commit(&git, &commit, "%s")?);

        let data = GitLandData {
            sha: commit.clone(),
            verified: verified_score(&git, &commit)?,
        };
        let result = StepResult {
            reason: format!("{} {subject}", commit.short()),
            work: Some(matched.next_base.clone()),
            previous_work_id: Some(matched.work),
            base: Some(commit.clone()),
            ..ActionResult::ok().with_data(data).into_step_result()
        };
        let pending = PendingCommit {
            step: step_name,
            commit,
            next_base: matched.next_base,
            result: result.clone(),
        };
        workspace.commits().land(&parent, pending, &subject)?;
        Ok(result.into())
    }
}

register_action!(GitLand);
