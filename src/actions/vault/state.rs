//! The `vault.state` action.

use super::editing::{apply_edit, sanitize};
use crate::actions::fields::{FieldType, FromArgument, parse_choice};
use crate::actions::prelude::*;
use crate::language::definition::ValueType;
use crate::memory::{HandoffSection, VaultEdit};
use crate::util::error::Result;
use crate::util::json::Json;

action_arguments! {
    struct VaultState {
        section: HandoffSection,
        key: String,
        /// The new text of the line. Empty text removes the line.
        text: String,
    }
}

impl FieldType for HandoffSection {
    const VALUE_TYPE: ValueType = ValueType::String;
}

impl FromArgument for HandoffSection {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        parse_choice(name, value, "working, next, questions or decisions")
    }
}

impl ActionDefinition for VaultState {
    type Data = ();

    const SIGNATURE: ActionSignature =
        signature::<Self>("vault.state", "Writes or removes a keyed line of STATE.md.");

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let edit = VaultEdit::State {
            section: self.section,
            key: self.key,
            text: sanitize(&self.text),
        };
        apply_edit(context, edit)?;
        Ok(ActionResult::ok())
    }
}

register_action!(VaultState);
