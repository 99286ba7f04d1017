//! The `git.apply` action.

use crate::actions::prelude::*;
use crate::git::Git;
use crate::util::text;

action_arguments! {
    struct GitApply {
        /// The tree or commit before the change.
        base: String,
        /// The tree or commit after the change.
        tree: String,
        /// The only paths to change. The default is all.
        only: Option<Vec<String>>,
        /// The paths to leave as they are.
        except: Option<Vec<String>>,
    }
}

action_data! {
    struct GitApplyData {
        /// The paths that have a conflict. A text file among them now has conflict markers.
        conflicts: Vec<String>,
    }
}

impl ActionDefinition for GitApply {
    type Data = GitApplyData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        reads_work: true,
        ..signature::<Self>(
            "git.apply",
            "Makes an earlier change in the files, and marks its conflicts.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let step_name = context.step_name.clone();
        let workspace = context.workspace()?;
        // Looking at the work brings the base up to date with HEAD.
        workspace.work()?;
        let head = workspace.baseline().require_commit()?.clone();
        let base = resolve_tree(workspace.git(), &self.base)?;
        let tree = resolve_tree(workspace.git(), &self.tree)?;
        let mut merged = workspace.transfer().merge(&base, &head, &tree)?;

        let prefix = workspace.rules().project_prefix().to_owned();
        let lists = |paths: &[String], path: &str| {
            let in_project = path.strip_prefix(&prefix);
            paths
                .iter()
                .any(|listed| Some(listed.as_str()) == in_project)
        };
        let except = self.except.unwrap_or_default();
        let is_wanted = |path: &str| {
            self.only.as_ref().is_none_or(|only| lists(only, path)) && !lists(&except, path)
        };
        let mut transfer = workspace.transfer();
        transfer.check_out_paths(&step_name, &merged.tree, is_wanted)?;

        merged.conflicts.retain(|path| is_wanted(path));
        let mut result = ActionResult::ok();
        if !merged.conflicts.is_empty() {
            let paths = text::list(&merged.conflicts, 8);
            result = result.with_reason(format!("there are conflicts in {paths}"));
        }
        Ok(result.with_data(GitApplyData {
            conflicts: merged.conflicts,
        }))
    }
}

register_action!(GitApply);

fn resolve_tree(git: &Git, revision: &str) -> OrFail<String> {
    let tree = format!("{revision}^{{tree}}");
    git.try_run(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &tree,
    ])?
    .ok_or_else(|| ActionFailure::Fail(format!("git has no tree `{revision}`")))
}
