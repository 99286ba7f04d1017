//! The `file.remove` action.

use super::contents::read_or_empty;
use crate::actions::prelude::*;
use crate::util::files;

action_arguments! {
    struct FileRemove {
        path: String,
    }
}

impl ActionDefinition for FileRemove {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_skip: true,
        ..signature::<Self>("file.remove", "Moves a file to the run's folder.")
    };

    /// The copy in the run's folder means that nothing is lost. It also tells a step that is
    /// performed again that the file was there.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let path = context.root.join(self.path);
        let copy = context.step_file("removed");
        if path.is_file() {
            files::write_atomic(&copy, read_or_empty(&path)?)?;
            files::remove_if_present(&path).map_err(Halt::Error)?;
        }
        Ok(if copy.exists() {
            ActionResult::ok()
        } else {
            ActionResult::skipped()
        })
    }

    fn dry_run_result(&self, _: &StepContext) -> Option<ActionResult<Self::Data>> {
        Some(ActionResult::skipped())
    }
}

register_action!(FileRemove);
