//! The `gates` action.

use crate::actions::prelude::*;
use crate::machine::StepResult;
use crate::steps::command::distinct_commands;
use crate::steps::{OrHalt, watching};
use crate::util::json;

action_arguments! {
    struct RunGates {
        /// The commands to run. The default is the config's gates.
        commands: Option<Vec<String>>,
        /// Whether to undo whatever the commands change.
        readonly: Option<bool>,
    }
}

action_data! {
    struct RunGatesData {
        /// The command that failed.
        #[serde(with = "json::empty_as_none")]
        failed: Option<String>,
    }
}

impl ActionDefinition for RunGates {
    type Data = RunGatesData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        starts_processes: true,
        ..signature::<Self>(
            "gates",
            "Runs the config's gates, or these commands, until one fails.",
        )
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let commands = self
            .commands
            .unwrap_or_else(|| context.config.gate_commands());
        let commands = distinct_commands(commands);
        if commands.is_empty() {
            let reason = "no gates are configured, so nothing was run";
            return Ok(ActionResult::ok().with_reason(reason));
        }
        let run = |context: &mut StepContext| run_until_failure(context, &commands);
        let result = if context.workspace.is_none() {
            run(context)?
        } else if self.readonly == Some(true) {
            watching::run_readonly(context, run)?
        } else {
            // The files that gates leave behind are not work, even if no state requires this one.
            watching::run_as_check(context, run)?
        };
        Ok(result.into())
    }
}

register_action!(RunGates);

fn run_until_failure(context: &StepContext, commands: &[String]) -> OrHalt<StepResult> {
    let result = match context.first_failure(commands)? {
        Some(failure) => ActionResult::from(failure.result).with_data(RunGatesData {
            failed: Some(failure.command.to_owned()),
        }),
        None => {
            let passed = StepResult {
                exit: Some(0),
                ..StepResult::ok()
            };
            ActionResult::from(passed).with_data(RunGatesData { failed: None })
        }
    };
    Ok(result.into_step_result())
}
