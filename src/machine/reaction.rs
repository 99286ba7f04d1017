//! A workflow's `when` commands: what it does about things that happen between its states.

use std::sync::Arc;

use super::RunState;
use super::scope::{Context, Renderer};
use crate::check::Program;
use crate::definition::Occasion;
use crate::error::Result;
use crate::json::Json;
use crate::template::Script;

/// The commands of every open workflow, innermost first. `event` is what they can read of the occasion.
pub fn reactions(
    program: &Program,
    context: &Arc<Context>,
    state: &RunState,
    occasion: Occasion,
    event: &Json,
    now: &str,
) -> Vec<Result<Script>> {
    let render = |frame: &super::Frame| {
        let checked = program.get(&frame.workflow)?;
        let (_, command) = checked.workflow.when.iter().find(|(when, _)| *when == occasion)?;
        Some(
            Renderer::of_frame(checked, context, frame, state.base.as_deref(), now)
                .with_event(event)
                .script(command.as_text()?),
        )
    };
    state.frames().iter().rev().filter_map(render).collect()
}
