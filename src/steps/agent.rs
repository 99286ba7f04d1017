//! Performs `agent` states.

use serde_json::json;

use super::agent_call::{AgentCall, MAX_ASKS, call_agent, strict_object_schema};
use super::assignment::AgentAssignment;
use super::command::excerpt;
use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use super::session;
use super::watching::bind_to_work;
use crate::language::definition::ValueType;
use crate::machine::{AgentJob, StepResult};
use crate::util::error::{Error, ErrorKind};
use crate::util::json::{Json, JsonMap};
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
    let schema = answer_schema(assignment.returns);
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

/// Returns the JSON Schema of the answer, if the state asks for any fields.
fn answer_schema(returns: &[(String, ValueType)]) -> Option<Json> {
    if returns.is_empty() {
        return None;
    }
    let mut properties = JsonMap::new();
    for (name, value_type) in returns {
        let json_type = match value_type {
            ValueType::String | ValueType::Duration => "string",
            ValueType::Int => "integer",
            ValueType::Float => "number",
            ValueType::Bool => "boolean",
            ValueType::List => "array",
            ValueType::Map => "object",
        };
        properties.insert(name.clone(), json!({"type": json_type}));
    }
    Some(strict_object_schema(properties))
}
