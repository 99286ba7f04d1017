//! The `pause` action.

use crate::actions::prelude::*;
use crate::util::error::{Error, ErrorKind};

action_arguments! {
    struct PauseRun {
        reason: Option<String>,
    }
}

impl ActionDefinition for PauseRun {
    type Data = ();

    const SIGNATURE: ActionSignature = signature::<Self>(
        "pause",
        "Pauses the run; `resume` goes on with the next state.",
    );

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        if context.job.is_resumed {
            return Ok(ActionResult::ok());
        }
        let reason = self
            .reason
            .unwrap_or_else(|| format!("the workflow pauses at `{}`", context.job.state));
        Err(Halt::Pause(Error::new(ErrorKind::WorkflowPause, reason)).into())
    }
}

register_action!(PauseRun);
