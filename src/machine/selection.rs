//! The `rubric.select` states that a reload has to ask again.

use std::sync::Arc;

use super::RunState;
use super::scope::{Context, Renderer};
use crate::check::Program;
use crate::definition::{Action, Kind, Outcome};
use crate::error::Result;

pub struct Selection {
    pub workflow: String,
    pub state: String,
    /// Those that it asks for.
    pub names: Vec<String>,
    /// Those that it gave.
    pub chosen: Vec<String>,
}

/// Those that have run in a workflow that is still open.
pub fn selections(program: &Program, context: &Arc<Context>, run: &RunState, now: &str) -> Result<Vec<Selection>> {
    let mut found = Vec::new();
    for (frame, checked) in run.frames().iter().filter_map(|frame| Some((frame, program.get(&frame.workflow)?))) {
        let renderer = Renderer::of_frame(checked, context, frame, run.base.as_deref(), now);
        for state in &checked.workflow.states {
            if let Kind::Use { action, with } = &state.kind
                && matches!(action.value.parse(), Ok(Action::RubricSelect))
                && let Some(record) = frame.records.get(&state.name.value)
                && record.outcome == Some(Outcome::Ok)
            {
                let names =
                    renderer.texts(with.iter().find(|(key, _)| key.value == "names").map(|(_, names)| names))?;
                let chosen = crate::json::to_texts(&record.data["names"]);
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
