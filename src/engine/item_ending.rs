//! Ends an item before its workflow does: when it is cancelled, or its own budget is used up.

use super::environment::Engine;
use crate::language::definition::Ending;
use crate::machine::WorkflowResult;
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, ErrorKind};
use crate::util::json::JsonMap;
use crate::workspace::WorkLog;

/// Returns what `drive` returns, unless the engine's run is an item that has to end early.
pub fn drive_within_limits(
    engine: &Engine,
    drive: impl FnOnce() -> OrHalt<WorkflowResult>,
) -> OrHalt<WorkflowResult> {
    if let Some(item) = engine.item.filter(|item| item.spec.is_cancelled) {
        let cause = item
            .spec
            .withdrawal
            .as_deref()
            .unwrap_or("another item was done first");
        return end_early(
            engine,
            Ending::Failed,
            format!("it was cancelled, since {cause}"),
        );
    }
    match drive() {
        Err(Halt::Pause(error)) if is_own_limit(engine, &error) => {
            let reason = format!("for this item, {}", error.message);
            end_early(engine, Ending::Blocked, reason)
        }
        outcome => outcome,
    }
}

/// Returns whether `error` is about the item's own budget, and not about that of a run above it.
fn is_own_limit(engine: &Engine, error: &Error) -> bool {
    let Some(budget) = engine.item.map(|item| item.spec.budget) else {
        return false;
    };
    match error.kind {
        ErrorKind::TimeBudget => budget.time == engine.settings.budget.time,
        ErrorKind::CallBudget | ErrorKind::CostBudget | ErrorKind::TokenBudget => {
            let own = engine.top.read(|run| run.spend.check_next_call(&budget));
            own.is_err_and(|own| own.kind == error.kind)
        }
        _ => false,
    }
}

/// No step has failed, so a notice has to say why the item ends.
fn end_early(engine: &Engine, ending: Ending, reason: String) -> OrHalt<WorkflowResult> {
    engine.top.notice(reason.clone())?;
    Ok(WorkflowResult {
        ending: Some(ending),
        reason,
        error_kind: None,
        outputs: JsonMap::new(),
        proof: None,
    })
}
