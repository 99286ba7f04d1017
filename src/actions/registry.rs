//! Finds the code of an action, and runs it.

use super::definition::ActionDefinition;
use super::result::ActionFailure;
use crate::language::definition::Action;
use crate::machine::StepResult;
use crate::steps::{Halt, OrHalt, StepContext};
use crate::util::json::JsonMap;

/// Makes an action known: its signature to the language, and its code to this module.
macro_rules! register_action {
    ($action:ty) => {
        inventory::submit!(<$action as $crate::actions::definition::ActionDefinition>::SIGNATURE);
        inventory::submit!($crate::actions::registry::ActionCode::of::<$action>());
    };
}
pub(super) use register_action;

/// The functions of one action, which take and give JSON in place of the action's own types.
pub struct ActionCode {
    name: &'static str,
    perform: fn(&mut StepContext, &JsonMap) -> OrHalt<StepResult>,
    dry_run_result: fn(&StepContext, &JsonMap) -> Option<StepResult>,
}

inventory::collect!(ActionCode);

impl ActionCode {
    pub const fn of<A: ActionDefinition>() -> Self {
        Self {
            name: A::SIGNATURE.name,
            perform: perform_with_json::<A>,
            dry_run_result: dry_run_result_with_json::<A>,
        }
    }

    fn find(action: Action) -> &'static Self {
        inventory::iter::<Self>
            .into_iter()
            .find(|code| code.name == action.name())
            .expect("`register_action!` registers the code together with the signature")
    }
}

fn perform_with_json<A: ActionDefinition>(
    context: &mut StepContext,
    arguments: &JsonMap,
) -> OrHalt<StepResult> {
    let action = A::read(arguments).map_err(Halt::Error)?;
    match action.perform(context) {
        Ok(result) => Ok(result.into_step_result()),
        Err(ActionFailure::Fail(reason)) => Ok(StepResult::fail(reason)),
        Err(ActionFailure::Halt(halt)) => Err(halt),
    }
}

fn dry_run_result_with_json<A: ActionDefinition>(
    context: &StepContext,
    arguments: &JsonMap,
) -> Option<StepResult> {
    let action = A::read(arguments).ok()?;
    Some(action.dry_run_result(context)?.into_step_result())
}

/// Performs a `use` state. If the state is a check, the result names the work that it holds for.
pub fn perform(
    context: &mut StepContext,
    action: Action,
    arguments: &JsonMap,
) -> OrHalt<StepResult> {
    let mut result = (ActionCode::find(action).perform)(context, arguments)?;
    if context.job.is_check && result.work.is_none() {
        result.work = Some(context.workspace()?.work()?.tree);
    }
    Ok(result)
}

/// Returns the result of a `use` state in a dry run, which may read files but changes nothing.
///
/// Returns `None` if nothing is known, in which case the caller assumes that all goes well.
pub fn dry_run(
    context: &mut StepContext,
    action: Action,
    arguments: &JsonMap,
) -> Option<StepResult> {
    let code = ActionCode::find(action);
    if let Some(result) = (code.dry_run_result)(context, arguments) {
        return Some(result);
    }
    if !action.signature().only_reads {
        return None;
    }
    match (code.perform)(context, arguments) {
        Ok(result) => Some(result),
        Err(Halt::Error(error) | Halt::Pause(error)) => Some(StepResult::error(&error)),
        Err(_) => None,
    }
}
