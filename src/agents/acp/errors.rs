//! Decides whether a call to an ACP agent was an outage. Agents report one as an error, as a notice
//! before an ordinary end of the turn, as the reply itself, or by saying nothing.

use agent_client_protocol_schema::v1::{self as acp, ErrorCode, StopReason};
use jiff::ZonedDateTime;

use super::turn::{Stage, TurnEnd, TurnRecord};
use crate::agents::command::CANNOT_RUN_EXIT_CODES;
use crate::agents::faults::{self, AgentName};
use crate::agents::markers::blocked_reason;
use crate::agents::reply::AgentFault;
use crate::agents::request::AgentRequest;
use crate::agents::reset_time::reset_time;
use crate::process::{ProcessEnd, ProcessResult};
use crate::util::duration::HumanDuration;
use crate::util::text;

const PROTOCOL_FIX: &str = "Check that this command starts an agent that speaks the Agent Client \
                            Protocol on stdin and stdout. Name any other program with `cmd:`.";
/// A longer reply is the model's own, whatever it speaks of.
const MAX_ERROR_REPLY_BYTES: usize = 1000;

/// Returns the fault of a call that was not ended by a time-out, if it has one.
pub fn fault_of(
    agent: AgentName,
    record: &TurnRecord,
    request: &AgentRequest,
    process: &ProcessResult,
) -> Option<AgentFault> {
    match &record.end {
        Some(TurnEnd::Answered(response)) => match response.stop_reason {
            StopReason::EndTurn => fault_behind_end_of_turn(agent, record, request),
            StopReason::Cancelled => Some(AgentFault::Transient(format!(
                "{} cancelled its turn",
                agent.name
            ))),
            // The turn ran. The checks, or the lack of a verdict, decide what it was worth.
            _ => None,
        },
        Some(TurnEnd::Refused(error)) => fault_of_error(agent, record.stage, error),
        Some(TurnEnd::Broken(how)) => Some(protocol_fault(agent, record, how)),
        None => Some(fault_of_exit(agent, record, process)),
    }
}

/// Returns the fault behind a time-out, unless the agent was at work. Several agents retry a rate
/// limit for a long time without a word.
pub fn fault_behind_timeout(
    agent: AgentName,
    record: &TurnRecord,
    process: &ProcessResult,
) -> Option<AgentFault> {
    let (ProcessEnd::Idle(limit) | ProcessEnd::TimedOut(limit)) = process.end else {
        return None;
    };
    let limit = HumanDuration::rounded(limit);
    if record.stage != Stage::Prompt {
        return Some(protocol_fault(
            agent,
            record,
            &format!("did not open a session within {limit}"),
        ));
    }
    let has_begun = record.has_used_tool || !record.message.is_empty();
    let is_waiting =
        matches!(process.end, ProcessEnd::Idle(_)) && !record.was_running_tool_at_cancel;
    (!has_begun || is_waiting).then(|| {
        AgentFault::Transient(format!(
            "{} got no answer from its model for {limit}, as under a rate limit",
            agent.name
        ))
    })
}

/// An agent that never opened a session is set up wrongly. One that did may work next time.
fn protocol_fault(agent: AgentName, record: &TurnRecord, how: &str) -> AgentFault {
    let mut message = format!("{} {how}", agent.name);
    if let Some(line) = &record.first_stray_line {
        message += &format!("; it printed: {line}");
    }
    match record.stage {
        Stage::Initialize => AgentFault::Setup {
            message,
            fix: PROTOCOL_FIX.into(),
        },
        _ => AgentFault::Transient(message),
    }
}

fn fault_of_exit(agent: AgentName, record: &TurnRecord, process: &ProcessResult) -> AgentFault {
    let message = faults::no_result_message(agent, process);
    match process.end {
        ProcessEnd::Exited(code) if CANNOT_RUN_EXIT_CODES.contains(&code) => AgentFault::Setup {
            message,
            fix: "Check the command and PATH.".into(),
        },
        // What a killed agent had printed before says nothing about its end.
        ProcessEnd::Exited(code) if code > 128 => AgentFault::Transient(message),
        _ => match classify(agent, message) {
            AgentFault::Transient(_) if record.stage == Stage::Initialize => {
                let output = text::head_and_tail(&process.output, 500, 1000);
                let how = text::paragraphs(["ended before it had spoken the protocol", &output]);
                protocol_fault(agent, record, &how)
            }
            fault => fault,
        },
    }
}

fn fault_of_error(agent: AgentName, stage: Stage, error: &acp::Error) -> Option<AgentFault> {
    let details = error
        .data
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    let said = text::head_and_tail(format!("{} {details}", error.message).trim(), 500, 1000);
    // Gemini gives the status of the API as the code.
    let message = format!(
        "{} reported error {}: {said}",
        agent.name,
        i32::from(error.code)
    );
    if error.code == ErrorCode::AuthRequired {
        Some(faults::not_logged_in(agent, &said))
    } else if stage == Stage::SetModel {
        Some(faults::unknown_model(message))
    } else if stage == Stage::Prompt
        && ["max_tokens", "max_output_tokens"].iter().any(|kind| {
            error
                .data
                .as_ref()
                .is_some_and(|data| data["errorKind"] == *kind)
        })
    {
        // Claude's adapter reports a turn that was cut short as an error.
        None
    } else {
        Some(classify(agent, message))
    }
}

fn fault_behind_end_of_turn(
    agent: AgentName,
    record: &TurnRecord,
    request: &AgentRequest,
) -> Option<AgentFault> {
    let reply = record.message.trim();
    let as_fault = |said: &str| {
        classify(
            agent,
            format!("{}: {}", agent.name, text::head_and_tail(said, 500, 1000)),
        )
    };
    if let Some(notice) = &record.error_notice {
        return Some(as_fault(notice));
    }
    if record.has_system_error {
        return Some(as_fault(reply));
    }
    if record.has_used_tool || record.reported_tokens().is_some() {
        return None;
    }
    // Nothing shows that a model has answered, so the reply may be the agent's own error.
    if reply.is_empty() {
        return Some(AgentFault::Transient(format!(
            "{} ended its turn without any answer",
            agent.name
        )));
    }
    let fields = request
        .schema
        .and_then(|schema| schema["properties"].as_object());
    let has_answer = fields.is_some_and(|fields| fields.keys().all(|key| reply.contains(key)))
        || (request.is_judge && reply.contains("criteria_met"));
    if has_answer
        || reply.len() > MAX_ERROR_REPLY_BYTES
        || blocked_reason(reply, request.prompt).is_some()
    {
        return None;
    }
    Some(as_fault(reply)).filter(|fault| !matches!(fault, AgentFault::Transient(_)))
}

/// Is like [`faults::classify`], for agents that pass on the words of any provider's API.
fn classify(agent: AgentName, message: String) -> AgentFault {
    let lowercase = message.to_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    // Advice on a rate limit often speaks of keys, so this comes before the login.
    let is_limit = faults::has_http_status(&lowercase, "429")
        || has_any(&["rate limit", "rate_limit", "too many requests"]);
    if is_limit {
        let resets = reset_time(&message, &ZonedDateTime::now());
        AgentFault::UsageLimit { message, resets }
    } else if has_any(&["authentication"]) {
        faults::not_logged_in(agent, &message)
    } else {
        faults::classify(agent, message)
    }
}
