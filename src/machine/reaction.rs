//! A workflow's `when` commands: what it does about things that happen between its states.

use std::sync::Arc;

use super::MachineState;
use super::scope::{Renderer, RunContext};
use crate::language::check::Program;
use crate::language::definition::WhenEvent;
use crate::language::template::ShellScript;
use crate::util::error::Result;
use crate::util::json::Json;

/// The commands of every open workflow, innermost first. `event` is what they can read of the occasion.
pub fn reactions(
    program: &Program,
    context: &Arc<RunContext>,
    state: &MachineState,
    occasion: WhenEvent,
    event: &Json,
    now: &str,
) -> Vec<Result<ShellScript>> {
    let render = |frame: &super::Frame| {
        let checked = program.get(&frame.workflow)?;
        let (_, command) = checked
            .workflow
            .when
            .iter()
            .find(|(when, _)| *when == occasion)?;
        Some(
            Renderer::of_frame(checked, context, frame, state.base.as_deref(), now)
                .with_event(event)
                .script(command.as_text()?),
        )
    };
    state.frames().iter().rev().filter_map(render).collect()
}
