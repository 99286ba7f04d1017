//! The trait that every action implements.

use super::fields::{ActionArguments, ActionData};
use super::result::{ActionResult, OrFail};
use crate::language::definition::ActionSignature;
use crate::steps::StepContext;

/// An action, implemented on the struct of its arguments.
///
/// The file of an action has four parts: `action_arguments!`, `action_data!`, this trait, and
/// `register_action!`. `docs/architecture.md` has a whole example.
pub trait ActionDefinition: ActionArguments {
    /// What templates read as `states.STATE.data`. It is `()` for an action that has no data.
    type Data: ActionData;

    /// The name, the summary and the flags. Start from [`signature`], which fills in the rest.
    const SIGNATURE: ActionSignature;

    /// Does what the action is for. A step that was interrupted is performed again, so this must
    /// be safe to repeat.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>>;

    /// Returns a result for a dry run to use in place of performing the action.
    ///
    /// Without one, a dry run performs an action that `only_reads`, and takes any other to be `ok`.
    fn dry_run_result(&self, _context: &StepContext) -> Option<ActionResult<Self::Data>> {
        None
    }
}

/// Makes a signature with no flag set, and with the arguments and the data of `A`'s two structs.
pub const fn signature<A: ActionDefinition>(
    name: &'static str,
    summary: &'static str,
) -> ActionSignature {
    ActionSignature {
        name,
        summary,
        arguments: A::ARGUMENTS,
        data: <A::Data as ActionData>::FIELDS,
        can_fail: false,
        can_skip: false,
        reads_work: false,
        only_reads: false,
        starts_processes: false,
        command_arguments: &[],
        selects_rubrics: false,
        refuses_run: false,
        always_fails: false,
    }
}
