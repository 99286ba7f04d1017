//! The `vault.ledger` action.

use super::editing::{apply_edit, sanitize};
use crate::actions::fields::{FieldType, FromArgument, parse_choice};
use crate::actions::prelude::*;
use crate::language::definition::ValueType;
use crate::memory::{FailureStage, VaultEdit};
use crate::util::error::Result;
use crate::util::json::Json;

action_arguments! {
    struct VaultLedger {
        symptom: String,
        stage: FailureStage,
        note: Option<String>,
    }
}

impl FieldType for FailureStage {
    const VALUE_TYPE: ValueType = ValueType::String;
}

impl FromArgument for FailureStage {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        parse_choice(name, value, "fail, investigate, verify or distilled")
    }
}

impl ActionDefinition for VaultLedger {
    type Data = ();

    const SIGNATURE: ActionSignature =
        signature::<Self>("vault.ledger", "Moves a failure to a stage in LEDGER.md.");

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let edit = VaultEdit::Ledger {
            symptom: sanitize(&self.symptom),
            stage: self.stage,
            note: self.note,
        };
        apply_edit(context, edit)?;
        Ok(ActionResult::ok())
    }
}

register_action!(VaultLedger);
