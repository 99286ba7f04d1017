//! Performs `agent` states.

use super::agent_call::{AgentCall, MAX_ASKS, call_agent};
use super::answer_schema::{field_schemas, strict_object_schema};
use super::assignment::AgentAssignment;
use super::command::excerpt;
use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use super::session;
use super::watching::bind_to_work;
use crate::machine::{AgentJob, StepResult};
use crate::util::error::{Error, ErrorKind};
use crate::workspace::WritePolicy;

/// Gives the prompt to the agent that plays the role, or to the live session if that is the worker.
pub fn perform(context: &mut StepContext, job: &AgentJob) -> OrHalt<StepResult> {
    let assignment = AgentAssignment::new(context, job)?;
    if assignment.is_for_session {
        session::perform(context, &assignment)
    } else {
        ask_agent(context, &assignment, &job.role)
    }
}

/// Calls the role's agent, and asks again if its reply lacks the fields that were asked for.
fn ask_agent(
    context: &mut StepContext,
    assignment: &AgentAssignment,
    role: &str,
) -> OrHalt<StepResult> {
    let fields = Some(assignment.returns).filter(|fields| !fields.is_empty());
    let schema = fields.map(field_schemas).map(strict_object_schema);
    let policy = if context.job.readonly {
        WritePolicy::Readonly
    } else {
        WritePolicy::Edit
    };
    let mut complaint = None;
    for _ in 0..MAX_ASKS {
        let prompt = assignment.render_prompt(context, complaint.as_deref())?;
        let call = AgentCall {
            role,
            is_judge: false,
            prompt: &prompt,
            schema: schema.as_ref(),
            policy,
        };
        let finished = call_agent(context, &call)?;
        let result = match &finished.timeout_reason {
            Some(reason) => Ok(StepResult {
                is_inconclusive: true,
                output: excerpt(&finished.reply.text),
                ..StepResult::fail(format!("the agent {reason}; its edits so far are kept"))
            }),
            None => assignment.read_reply(&finished.reply, &prompt, &finished.changes),
        };
        match result {
            Ok(mut result) => {
                result.exit = Some(finished.exit_code);
                return Ok(bind_to_work(result, &finished.changes));
            }
            Err(reason) => complaint = Some(reason),
        }
    }
    let complaint = complaint.unwrap_or_default();
    let message = format!("the {role} gave no usable answer in {MAX_ASKS} tries: {complaint}");
    let error =
        Error::new(ErrorKind::AgentReply, message).hint("`loopcraft logs` shows its replies.");
    Err(Halt::Error(error))
}
