//! The `show` action.

use crate::actions::prelude::*;
use crate::journal::RunEvent;

action_arguments! {
    struct ShowText {
        text: String,
    }
}

impl ActionDefinition for ShowText {
    type Data = ();

    const SIGNATURE: ActionSignature =
        signature::<Self>("show", "Sets the text that `status` and the summary show.");

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let text = self.text.trim_end().to_owned();
        context.host.record(RunEvent::Shown { text })?;
        Ok(ActionResult::ok())
    }
}

register_action!(ShowText);
