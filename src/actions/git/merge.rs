//! The `git.merge` action.

use super::commits::resolve_commit;
use crate::actions::prelude::*;
use crate::steps::git_process::create_commit;
use crate::util::files;
use crate::util::ids::{CommitId, TreeId};

action_arguments! {
    struct GitMerge {
        ours: String,
        theirs: String,
    }
}

action_data! {
    struct GitMergeData {
        /// The paths that have a conflict.
        conflicts: Vec<String>,
        /// The merged files, with conflict markers.
        tree: TreeId,
        /// If there are conflicts, a commit on `ours` that has the merged files, with those that
        /// conflict as `theirs` has them. Resolving them is then a change like any other.
        commit: Option<CommitId>,
    }
}

impl ActionDefinition for GitMerge {
    type Data = GitMergeData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        ..signature::<Self>(
            "git.merge",
            "Finds out how two commits merge, and changes no file.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let workspace = context.workspace()?;
        let git = workspace.git().clone();
        let ours = resolve_commit(&git, &self.ours)?;
        let theirs = resolve_commit(&git, &self.theirs)?;
        let Some(base) = git.try_run(&["merge-base", &ours, &theirs])? else {
            let reason =
                "they have no commit in common; a shallow clone needs `git fetch --unshallow`";
            return Ok(ActionResult::fail(reason));
        };
        let merged = workspace.transfer().merge(&base, &ours, &theirs)?;
        let mut commit = None;
        if !merged.conflicts.is_empty() {
            let tree =
                workspace
                    .transfer()
                    .with_files_of(&merged.tree, &theirs, &merged.conflicts)?;
            files::write(
                &context.step_file("message"),
                format!("Merge {}\n", theirs.short()),
            )?;
            commit = Some(create_commit(
                context,
                &git.list_config(&[])?,
                &[&ours],
                &tree,
                Vec::new(),
            )?);
        }
        Ok(ActionResult::ok().with_data(GitMergeData {
            conflicts: merged.conflicts,
            tree: merged.tree,
            commit,
        }))
    }
}

register_action!(GitMerge);
