//! The `fail` action.

use crate::actions::prelude::*;

action_arguments! {
    struct FailStep {
        reason: String,
    }
}

impl ActionDefinition for FailStep {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        always_fails: true,
        only_reads: true,
        ..signature::<Self>("fail", "Fails, so that an ending has this reason.")
    };

    fn perform(self, _: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        Ok(ActionResult::fail(self.reason))
    }
}

register_action!(FailStep);
