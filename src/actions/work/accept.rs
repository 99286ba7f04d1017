//! The `work.accept` action.

use crate::actions::prelude::*;

action_arguments! {
    struct WorkAccept {}
}

impl ActionDefinition for WorkAccept {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        reads_work: true,
        ..signature::<Self>(
            "work.accept",
            "Makes the work part of the base without a commit.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        context.workspace()?.tracker().accept_work()?;
        Ok(ActionResult::ok())
    }
}

register_action!(WorkAccept);
