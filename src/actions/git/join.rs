//! The `git.join` action.

use super::commits::{format_commit, resolve_commit};
use super::replay::author_env;
use crate::actions::prelude::*;
use crate::steps::git_process::create_commit;
use crate::util::files;
use crate::util::ids::{CommitId, TreeId};
use crate::workspace::with_merged_patch;

action_arguments! {
    struct GitJoin {
        /// The commit whose files and message the merge commit gets.
        commit: String,
        /// Its first parent.
        ours: String,
        /// Its second parent.
        theirs: String,
    }
}

action_data! {
    struct GitJoinData {
        commit: CommitId,
    }
}

impl ActionDefinition for GitJoin {
    type Data = GitJoinData;

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        ..signature::<Self>(
            "git.join",
            "Makes a merge commit that has exactly another commit's files.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let git = context.workspace()?.git().clone();
        let original = resolve_commit(&git, &self.commit)?;
        let ours = resolve_commit(&git, &self.ours)?;
        let theirs = resolve_commit(&git, &self.theirs)?;
        let tree = TreeId::new(format_commit(&git, &original, "%T")?);
        let message = format_commit(&git, &original, "%B")?;
        let message = with_merged_patch(&message, &git.patch_id(&ours, &tree)?);
        files::write(&context.step_file("message"), message)?;
        let author = author_env(&git, &original)?;
        let commit = create_commit(
            context,
            &git.list_config(&[])?,
            &[&ours, &theirs],
            &tree,
            author,
        )?;
        Ok(ActionResult::ok().with_data(GitJoinData { commit }))
    }
}

register_action!(GitJoin);
