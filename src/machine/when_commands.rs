//! Renders a workflow's `when` commands, which run on events that happen between its states.

use std::sync::Arc;

use super::context::RunContext;
use super::frame::WorkflowFrame;
use super::renderer::ValueRenderer;
use super::scope::TemplateScope;
use super::state::MachineState;
use crate::language::check::Program;
use crate::language::definition::WhenEvent;
use crate::language::template::ShellScript;
use crate::util::error::Result;
use crate::util::json::Json;

/// Returns the command that each open workflow has for `event`, innermost first. The commands can
/// read `details` as the variable `event`.
pub fn render_when_commands(
    program: &Program,
    context: &Arc<RunContext>,
    machine: &MachineState,
    event: WhenEvent,
    details: &Json,
    now: &str,
) -> Vec<Result<ShellScript>> {
    let render = |frame: &WorkflowFrame| {
        let checked = program.get(&frame.workflow)?;
        let commands = &checked.workflow.when;
        let (_, command) = commands.iter().find(|(when, _)| *when == event)?;
        let mut scope = TemplateScope::of_frame(checked, context, frame, machine, now);
        scope.event = Some(details.clone());
        Some(ValueRenderer::new(scope).script(command.as_text()?))
    };
    machine.frames().iter().rev().filter_map(render).collect()
}
