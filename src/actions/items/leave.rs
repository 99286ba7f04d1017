//! The `items.leave` action.

use crate::actions::prelude::*;
use crate::journal::RunEvent;
use crate::util::json::Json;

action_arguments! {
    struct ItemsLeave {
        /// Maps that each have a `skipReason`, and may have `deferred: true`.
        items: Vec<Json>,
    }
}

impl ActionDefinition for ItemsLeave {
    type Data = ();

    const SIGNATURE: ActionSignature = signature::<Self>(
        "items.leave",
        "Puts items in the run's table as skipped or deferred.",
    );

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        if !self.items.is_empty() {
            let items = self.items;
            context.host.record(RunEvent::LeftOut { items })?;
        }
        Ok(ActionResult::ok())
    }
}

register_action!(ItemsLeave);
