//! The `refuse` action.

use crate::actions::prelude::*;

action_arguments! {
    struct RefuseRun {
        reason: String,
    }
}

impl ActionDefinition for RefuseRun {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        refuses_run: true,
        ..signature::<Self>("refuse", "Ends the run `failed`, with exit code 2.")
    };

    fn perform(self, _: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        Err(Halt::Refuse(self.reason).into())
    }
}

register_action!(RefuseRun);
