//! The `sleep` action.

use crate::actions::prelude::*;
use crate::process;
use crate::util::duration::HumanDuration;

action_arguments! {
    struct Sleep {
        r#for: HumanDuration,
    }
}

impl ActionDefinition for Sleep {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        starts_processes: true,
        ..signature::<Self>("sleep", "Waits.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let HumanDuration(duration) = self.r#for;
        let has_finished =
            process::sleep_interruptibly(duration, || context.host.check_for_stop().is_err());
        if !has_finished {
            context.host.check_for_stop()?;
        }
        Ok(ActionResult::ok())
    }
}

register_action!(Sleep);
