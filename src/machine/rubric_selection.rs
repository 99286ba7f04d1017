//! Finds the `rubric.select` states whose data a reload has to compute again.

use std::sync::Arc;

use super::context::RunContext;
use super::renderer::ValueRenderer;
use super::scope::TemplateScope;
use super::state::MachineState;
use crate::language::check::Program;
use crate::language::definition::{Action, Node, Outcome, State, StateKind};
use crate::util::error::Result;
use crate::util::json;

/// A `rubric.select` state that has run.
pub struct RubricSelection {
    /// The key of the state's workflow.
    pub workflow: String,
    pub state: String,
    /// The rubric names that the state asks for. With none, it selects by the changed files.
    pub requested_names: Vec<String>,
    /// The rubric names that the selection returned.
    pub returned_names: Vec<String>,
}

/// Returns whether the state uses the action `rubric.select`.
pub fn selects_rubrics(state: &State) -> bool {
    let StateKind::Use { action, .. } = &state.kind else {
        return false;
    };
    action
        .value
        .parse()
        .is_ok_and(|action: Action| action.signature().selects_rubrics)
}

/// Returns the selections that have succeeded in the workflows that are still open.
pub fn rubric_selections(
    program: &Program,
    context: &Arc<RunContext>,
    machine: &MachineState,
    now: &str,
) -> Result<Vec<RubricSelection>> {
    let mut found = Vec::new();
    for frame in machine.frames() {
        let Some(checked) = program.get(&frame.workflow) else {
            continue;
        };
        let scope = TemplateScope::of_frame(checked, context, frame, machine, now);
        let renderer = ValueRenderer::new(scope);
        for state in &checked.workflow.states {
            if selects_rubrics(state)
                && let Some(history) = frame.history.get(&state.name.value)
                && history.outcome == Some(Outcome::Ok)
            {
                found.push(RubricSelection {
                    workflow: frame.workflow.clone(),
                    state: state.name.value.clone(),
                    requested_names: renderer.texts(names_argument(state))?,
                    returned_names: json::to_texts(&history.data["names"]),
                });
            }
        }
    }
    Ok(found)
}

fn names_argument(state: &State) -> Option<&Node> {
    let StateKind::Use { with, .. } = &state.kind else {
        return None;
    };
    let (_, names) = with.iter().find(|(key, _)| key.value == "names")?;
    Some(names)
}
