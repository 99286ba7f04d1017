//! The `rubric.select` states that a reload has to ask again.

use std::sync::Arc;

use super::MachineState;
use super::scope::{Renderer, RunContext};
use crate::language::check::Program;
use crate::language::definition::{Action, Outcome, StateKind};
use crate::util::error::Result;

pub struct Selection {
    pub workflow: String,
    pub state: String,
    /// Those that it asks for.
    pub names: Vec<String>,
    /// Those that it gave.
    pub chosen: Vec<String>,
}

/// Those that have run in a workflow that is still open.
pub fn selections(
    program: &Program,
    context: &Arc<RunContext>,
    run: &MachineState,
    now: &str,
) -> Result<Vec<Selection>> {
    let mut found = Vec::new();
    for (frame, checked) in run
        .frames()
        .iter()
        .filter_map(|frame| Some((frame, program.get(&frame.workflow)?)))
    {
        let renderer = Renderer::of_frame(checked, context, frame, run.base.as_deref(), now);
        for state in &checked.workflow.states {
            if let StateKind::Use { action, with } = &state.kind
                && matches!(action.value.parse(), Ok(Action::RubricSelect))
                && let Some(record) = frame.records.get(&state.name.value)
                && record.outcome == Some(Outcome::Ok)
            {
                let names = renderer.texts(
                    with.iter()
                        .find(|(key, _)| key.value == "names")
                        .map(|(_, names)| names),
                )?;
                let chosen = crate::util::json::to_texts(&record.data["names"]);
                found.push(Selection {
                    workflow: frame.workflow.clone(),
                    state: state.name.value.clone(),
                    names,
                    chosen,
                });
            }
        }
    }
    Ok(found)
}
