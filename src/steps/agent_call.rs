//! Gets one reply from a role's agents. Outages are waited out, and cost the state no attempt.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::command::{exit_code, timeout_reason};
use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use super::watching::run_watched;
use crate::agents::{self, AgentFault, AgentReply, AgentRequest, AnswerKeys};
use crate::config::{AgentChain, AgentConfig, AgentSpec};
use crate::journal::{CallRecord, RunEvent, step_path_prefix};
use crate::language::definition::WhenEvent;
use crate::process;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind};
use crate::util::json::Json;
use crate::util::{files, secrets, text};
use crate::workspace::{StepChanges, WritePolicy};

/// How often a step asks, in all, when the answers cannot be read.
pub const MAX_ASKS: usize = 3;

/// A prompt for whichever agent plays a role.
pub struct AgentCall<'a> {
    pub role: &'a str,
    /// Whether the call is for a `judge` state.
    pub is_judge: bool,
    pub prompt: &'a str,
    /// The JSON Schema of the answer, if one is wanted.
    pub schema: Option<&'a Json>,
    pub policy: WritePolicy,
}

/// What one run of an agent said and did.
pub struct FinishedAgentCall {
    pub reply: AgentReply,
    pub changes: StepChanges,
    /// Why the agent was stopped, if it ran into a time-out.
    pub timeout_reason: Option<String>,
    pub exit_code: i32,
    /// The last line that the agent printed, for the `agent_error` commands.
    last_line: String,
}

/// What is known from the tries of one call so far.
#[derive(Default)]
struct TryHistory {
    /// Whether any try has changed the work.
    has_changed_work: bool,
    /// The message of the latest fault.
    last_fault: String,
    /// The earliest time at which a usage limit that was met in this round is lifted.
    earliest_reset: Option<Timestamp>,
}

/// Tries the role's agents in order until one replies.
///
/// If none does, and one of them has said when its usage limit is lifted, this waits until then and
/// starts another round.
pub fn call_agent(context: &mut StepContext, call: &AgentCall) -> OrHalt<FinishedAgentCall> {
    let AgentChain(agents) = context.chain_for(call.role, call.is_judge)?;
    let mut history = TryHistory::default();
    loop {
        for (position, agent) in agents.iter().enumerate() {
            let fallback = agents.get(position + 1);
            if let Some(finished) = try_agent(context, call, agent, fallback, &mut history)? {
                return Ok(finished);
            }
            if fallback.is_some() {
                context.notice(format!(
                    "{} is not available ({}), so the next agent takes over",
                    agent.spec,
                    text::subject_line(&history.last_fault)
                ))?;
            }
        }
        let Some(reset) = history.earliest_reset.take() else {
            let message = format!("the {} could not be run: {}", call.role, history.last_fault);
            let error =
                Error::new(ErrorKind::AgentUnavailable, message).hint("No attempt was spent.");
            return Err(Halt::Error(error));
        };
        let wait = Timestamp::now().duration_until(reset);
        let wait = wait.try_into().unwrap_or_default();
        back_off(context, wait, &history.last_fault)?;
    }
}

/// Runs one agent until it replies. Returns `None` once it is no use to try this agent again now.
fn try_agent(
    context: &mut StepContext,
    call: &AgentCall,
    agent: &AgentConfig,
    fallback: Option<&AgentConfig>,
    history: &mut TryHistory,
) -> OrHalt<Option<FinishedAgentCall>> {
    let retry_policy = &context.roles.retry_policy;
    for tries in 1.. {
        let mut finished = run_agent(context, call, agent)?;
        history.has_changed_work |=
            call.policy == WritePolicy::Edit && !finished.changes.changed.is_empty();
        let Some(fault) = take_fault(&mut finished, call, agent, history) else {
            return Ok(Some(finished));
        };

        let message = fault.message();
        let details = json!({
            "reason": message,
            "count": tries,
            "exit": finished.exit_code,
            "output": finished.last_line,
        });
        let host = context.host;
        host.run_when_commands(WhenEvent::AgentError, &details);

        history.last_fault = text::head_and_tail(&text::printable(message), 500, 1000);
        match fault {
            AgentFault::Setup { message, fix } => {
                let error = Error::new(ErrorKind::AgentSetup, message).hint(fix);
                return Err(Halt::Error(error));
            }
            AgentFault::UsageLimit {
                resets: Some(reset),
                ..
            } if reset > Timestamp::now() => {
                let earliest = history.earliest_reset.unwrap_or(reset).min(reset);
                history.earliest_reset = Some(earliest);
                break;
            }
            AgentFault::UsageLimit { .. } if fallback.is_some() => break,
            AgentFault::UsageLimit { .. } | AgentFault::Transient(_) => {}
        }
        if tries >= retry_policy.max_tries() {
            break;
        }
        back_off(context, retry_policy.wait_after(tries), &history.last_fault)?;
    }
    Ok(None)
}

/// Returns the fault that makes this try not count, or `None` if its reply stands.
fn take_fault(
    finished: &mut FinishedAgentCall,
    call: &AgentCall,
    agent: &AgentConfig,
    history: &TryHistory,
) -> Option<AgentFault> {
    // An agent that changed a protected file fails the step, whatever else went wrong.
    if !finished.changes.tampered.is_empty() {
        return None;
    }
    if let Some(reason) = &finished.timeout_reason {
        // A slow judge says nothing about the work, whereas a slow worker has used its attempt.
        let slow_judge = call
            .is_judge
            .then(|| AgentFault::Transient(format!("the judge {reason}")));
        return finished.reply.fault_if_timed_out.take().or(slow_judge);
    }
    let reply = &mut finished.reply;
    let is_cli = !matches!(agent.spec, AgentSpec::Command(_));
    let needs_no_edit = call.schema.is_some() || call.policy != WritePolicy::Edit;
    let was_useful = history.has_changed_work
        || (is_cli && needs_no_edit)
        || (!call.is_judge && agents::blocked_reason(&reply.text, call.prompt).is_some());
    let fault_if_useless = reply.error_if_unchanged.take().filter(|_| !was_useful);
    reply.fault.take().or(fault_if_useless)
}

/// Runs an agent once, under a watch. The prompt, the log and the reply go to the run's folder.
fn run_agent(
    context: &mut StepContext,
    call: &AgentCall,
    agent: &AgentConfig,
) -> OrHalt<FinishedAgentCall> {
    let member = context
        .shared_work
        .as_ref()
        .map(|_| context.job.state.clone());
    let call_number = context
        .host
        .reserve_agent_call(&agent.spec.to_string(), member.as_deref())?;
    let step_prefix = step_path_prefix(context.job.step, &context.job.state);
    let call_prefix = format!("{step_prefix}.{call_number}");
    let stem = context.folder.file(&call_prefix);
    let prompt = secrets::mask(call.prompt);
    let request = AgentRequest {
        prompt: &prompt,
        schema: call.schema,
        is_judge: call.is_judge,
        thinking: context.roles.thinking.as_deref().filter(|_| !call.is_judge),
        path_stem: &stem,
    };

    let ((process, reply), changes) = run_watched(context, call.policy, |context| {
        let mut launch = context.launch_spec(Vec::new());
        launch.log = request.file("log");
        launch.env.push(("LOOPCRAFT_ROLE".into(), call.role.into()));
        files::write(&request.prompt_file(), &prompt)?;
        let called = CallRecord {
            state: context.job.state.clone(),
            role: call.role.into(),
            agent: agent.spec.to_string(),
            files: call_prefix.clone(),
        };
        context.host.record(match member {
            Some(_) => RunEvent::MemberCalled(called),
            None => RunEvent::AgentCalled(called),
        })?;
        let (process, reply) =
            agents::call(context.launcher, agent, &request, launch).map_err(Halt::Error)?;
        let reply_text = match &reply.structured {
            Some(answer) => answer.to_string(),
            None => reply.text.clone(),
        };
        files::write(&request.file("reply.md"), reply_text)?;
        context.host.record(match member {
            Some(state) => RunEvent::MemberReturned {
                state,
                files: call_prefix,
                usage: reply.usage,
            },
            None => RunEvent::AgentReturned(reply.usage),
        })?;
        Ok((process, reply))
    })?;
    for warning in &reply.warnings {
        context.warn(warning)?;
    }
    context.halt_if_interrupted(process.end)?;
    if context.confinement.is_some()
        && let Ok(log) = std::fs::read(request.file("log"))
        && let Some(refusal) = process::describe_refused_write(&String::from_utf8_lossy(&log))
    {
        context.warn(refusal)?;
    }
    let last_line = agents::last_printed_line(&process, &reply.text).unwrap_or_default();
    Ok(FinishedAgentCall {
        reply,
        changes,
        timeout_reason: timeout_reason(process.end),
        exit_code: exit_code(process.end),
        last_line,
    })
}

/// Sleeps before the next try. Pauses the run instead if that would use up its time budget.
fn back_off(context: &mut StepContext, wait: Duration, reason: &str) -> OrHalt<()> {
    context.host.check_for_stop()?;
    let until = Timestamp::now()
        .saturating_add(wait)
        .unwrap_or(Timestamp::MAX);
    if wait >= context.host.time_left() {
        let message = format!(
            "{reason}\nWaiting {}, until {until:.0}, would pass the run's time budget",
            HumanDuration::rounded(wait)
        );
        let error = Error::new(ErrorKind::TimeBudget, message)
            .hint("Resume then, or now with a larger --max-time.");
        return Err(Halt::Pause(error));
    }
    let sleep = || process::sleep_interruptibly(wait, || context.host.check_for_stop().is_err());
    if context.shared_work.is_some() {
        // The other members go on, so the run as a whole is not waiting.
        let state = &context.job.state;
        let reason = text::subject_line(reason);
        context.notice(format!("`{state}` waits until {until:.0}: {reason}"))?;
        sleep();
    } else {
        let reason = reason.to_owned();
        context
            .host
            .record(RunEvent::BackingOff { until, reason })?;
        sleep();
        context.host.record(RunEvent::Woke)?;
    }
    context.host.check_for_stop()
}

/// Returns the JSON answer in a reply, or a complaint about the reply. `keys` tell the answer from
/// other JSON in the text.
pub fn json_answer(reply: &AgentReply, prompt: &str, keys: AnswerKeys) -> Result<Json, String> {
    match &reply.structured {
        Some(answer) => Ok(answer.clone()),
        None => agents::find_json_answer(&reply.text, prompt, keys),
    }
}
