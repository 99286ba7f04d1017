//! The `work.save` action.

use crate::actions::prelude::*;
use crate::util::ids::TreeId;

action_arguments! {
    struct WorkSave {}
}

action_data! {
    struct WorkSaveData {
        /// The git ref under which the files were saved.
        r#ref: String,
        /// The work's tree, which `work.restore` can go back to.
        tree: TreeId,
    }
}

impl ActionDefinition for WorkSave {
    type Data = WorkSaveData;

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        ..signature::<Self>("work.save", "Saves the files under refs/loopcraft/.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let step_name = context.step_name.clone();
        let workspace = context.workspace()?;
        let tree = workspace.work()?.tree;
        let saved_as = workspace.restorer().save(&step_name)?;
        let result = ActionResult::ok().with_reason(&saved_as);
        Ok(result.with_data(WorkSaveData {
            r#ref: saved_as,
            tree,
        }))
    }
}

register_action!(WorkSave);
