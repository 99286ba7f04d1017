//! The `spent` action.

use crate::actions::prelude::*;

action_arguments! {
    struct Spent {}
}

action_data! {
    struct SpentData {
        agent_calls: u64,
        /// The sum of the costs that agents have reported, in US dollars.
        cost: f64,
    }
}

impl ActionDefinition for Spent {
    type Data = SpentData;

    const SIGNATURE: ActionSignature = ActionSignature {
        only_reads: true,
        ..signature::<Self>(
            "spent",
            "Gives what the run and its items have spent so far.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let spend = context.host.spend();
        Ok(ActionResult::ok().with_data(SpentData {
            agent_calls: spend.agent_calls,
            cost: spend.cost_usd.known,
        }))
    }
}

register_action!(Spent);
