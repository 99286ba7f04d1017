//! The `backlog.remember` action.

use super::source::item_history;
use crate::actions::prelude::*;
use crate::tasks::backlog::{ItemId, ItemOutcome};

action_arguments! {
    struct BacklogRemember {
        id: String,
        /// Whether the item was finished. If not, later runs take it last.
        done: bool,
        /// The document that holds the item, if it is from one.
        file: Option<String>,
    }
}

impl ActionDefinition for BacklogRemember {
    type Data = ();

    const SIGNATURE: ActionSignature = signature::<Self>(
        "backlog.remember",
        "Records how an item ended, for later runs.",
    );

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let history = item_history(context, self.file.as_deref());
        let outcome = if self.done {
            ItemOutcome::Done
        } else {
            ItemOutcome::Blocked
        };
        history.record(&ItemId::new(self.id), outcome, context.run_id)?;
        Ok(ActionResult::ok())
    }
}

register_action!(BacklogRemember);
