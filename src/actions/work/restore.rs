//! The `work.restore` action.

use crate::actions::prelude::*;
use crate::workspace::parse_tree_id;

action_arguments! {
    struct WorkRestore {
        /// The tree to go back to. The default is the base.
        tree: Option<String>,
        /// The paths of files to leave as they are.
        except: Option<Vec<String>>,
        /// Whether the run warns of it. If not, the workflow's own summary must name `ref`.
        warn: Option<bool>,
    }
}

action_data! {
    struct WorkRestoreData {
        /// The git ref under which the files were saved first.
        r#ref: String,
        /// The paths of the files that were put back.
        files: Vec<String>,
    }
}

impl ActionDefinition for WorkRestore {
    type Data = WorkRestoreData;

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        ..signature::<Self>(
            "work.restore",
            "Saves the files, and then puts back the base or an earlier tree.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let step_name = context.step_name.clone();
        let workspace = context.workspace()?;
        let tree = match &self.tree {
            Some(tree) => parse_tree_id(tree).map_err(Halt::Error)?,
            None => workspace.baseline().require_tree()?.clone(),
        };
        let restored = workspace
            .restorer()
            .warning(self.warn != Some(false))
            .restore(&step_name, &tree, &self.except.unwrap_or_default())
            .map_err(Halt::Error)?;
        let mut result = ActionResult::ok();
        if !restored.paths.is_empty() {
            result = result.with_reason(format!("the edits are saved in {}", restored.saved_as));
        }
        Ok(result.with_data(WorkRestoreData {
            r#ref: restored.saved_as,
            files: restored.paths,
        }))
    }
}

register_action!(WorkRestore);
