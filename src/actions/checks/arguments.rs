//! Reads the arguments that the actions in this folder share.

use crate::actions::fields::{FieldType, FromArgument, parse_choice};
use crate::config::{Gate, KnownFailurePolicy};
use crate::language::definition::ValueType;
use crate::steps::StepContext;
use crate::steps::gates::GateSite;
use crate::util::error::Result;
use crate::util::json::{self, Json};

/// Returns the gate of each command, without those whose `paths` the work does not touch. A command
/// that is one of the `checks` always runs.
pub(super) fn gates_for(
    context: &StepContext,
    site: &GateSite,
    commands: &[String],
    checks: &[String],
) -> Result<Vec<Gate>> {
    let mut gates = Vec::new();
    for command in commands {
        let gate = context.config.gate(command);
        if site.needs(&gate)? || checks.contains(command) {
            gates.push(gate);
        }
    }
    Ok(gates)
}

impl FieldType for KnownFailurePolicy {
    const VALUE_TYPE: ValueType = ValueType::String;
}

impl FromArgument for Option<KnownFailurePolicy> {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        if json::to_text(value).is_empty() {
            return Ok(None);
        }
        parse_choice(name, value, "forbid, judge or allow").map(Some)
    }
}
