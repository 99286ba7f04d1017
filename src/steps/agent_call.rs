//! Getting one reply out of a role's agents, through outages, at no cost to the state's attempts.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::command::{exit_code, overran};
use super::watching::watched;
use super::{Halt, OrHalt, StepContext, step_stem};
use crate::agents::{self, AgentFault, AgentReply, AgentRequest};
use crate::config::{AgentConfig, AgentSpec};
use crate::journal::RunEvent;
use crate::language::definition::WhenEvent;
use crate::machine::JobKind;
use crate::process;
use crate::util::duration::HumanDuration;
use crate::util::error::Error;
use crate::util::json::Json;
use crate::util::{files, secrets, text};
use crate::workspace::{StepChanges, WritePolicy};

/// An unreadable answer is asked for again twice.
pub const ASKS: usize = 3;

pub struct Call<'a> {
    pub role: &'a str,
    pub prompt: &'a str,
    pub schema: Option<&'a Json>,
    pub stance: WritePolicy,
}

pub struct Answered {
    pub reply: AgentReply,
    pub aftermath: StepChanges,
    /// Why it was stopped, if it was.
    pub overran: Option<String>,
    pub exit: i32,
    last_line: String,
}

pub fn call(stage: &mut StepContext, call: &Call) -> OrHalt<Answered> {
    let is_judge = matches!(stage.job.kind, JobKind::Judge { .. });
    let chain = stage
        .roles
        .chains
        .get(&(call.role.to_owned(), is_judge))
        .ok_or_else(|| {
            Halt::Error(
                Error::untyped(format!(
                    "no agent on this machine plays the role `{}`",
                    call.role
                ))
                .hint("Install one, or name one in the config."),
            )
        })?;
    let mut has_changed_work = false;
    loop {
        let (mut last_fault, mut earliest_reset) = (String::new(), None::<Timestamp>);
        for (position, agent) in chain.0.iter().enumerate() {
            let has_fallback = position + 1 < chain.0.len();
            for tries in 1.. {
                let mut answered = once(stage, agent, call, is_judge)?;
                has_changed_work |=
                    call.stance == WritePolicy::Edit && !answered.aftermath.changed.is_empty();
                let Some(fault) = fault_of(&mut answered, agent, call, is_judge, has_changed_work)
                else {
                    return Ok(answered);
                };
                let (AgentFault::Setup { message, .. }
                | AgentFault::Limit { message, .. }
                | AgentFault::Transient(message)) = &fault;
                stage.host.run_when_commands(
                    WhenEvent::AgentError,
                    &json!({"reason": message, "count": tries, "exit": answered.exit, "output": answered.last_line}),
                );
                stage.workspace()?.invalidate();
                let (message, resets, is_limit) = match fault {
                    AgentFault::Setup { message, fix } => {
                        return Err(Halt::Error(Error::untyped(message).hint(fix)));
                    }
                    AgentFault::Limit { message, resets } => (
                        message,
                        resets.filter(|resets| *resets > Timestamp::now()),
                        true,
                    ),
                    AgentFault::Transient(message) => (message, None, false),
                };
                last_fault = text::head_and_tail(&text::printable(&message), 500, 1000);
                earliest_reset = earliest_reset.into_iter().chain(resets).min();
                if resets.is_some()
                    || (is_limit && has_fallback)
                    || tries >= stage.roles.errors.tries()
                {
                    break;
                }
                back_off(stage, stage.roles.errors.wait_after(tries), &last_fault)?;
            }
            if has_fallback {
                stage.notice(format!(
                    "{} is not available ({}), so the next agent takes over",
                    agent.spec,
                    text::subject(&last_fault)
                ))?;
            }
        }
        let Some(reset) = earliest_reset else {
            return Err(Halt::Error(
                Error::untyped(format!("the {} could not be run: {last_fault}", call.role))
                    .hint("No attempt was spent."),
            ));
        };
        back_off(
            stage,
            Timestamp::now()
                .duration_until(reset)
                .try_into()
                .unwrap_or_default(),
            &last_fault,
        )?;
    }
}

fn fault_of(
    answered: &mut Answered,
    agent: &AgentConfig,
    call: &Call,
    is_judge: bool,
    has_changed_work: bool,
) -> Option<AgentFault> {
    let Answered {
        reply,
        aftermath,
        overran,
        ..
    } = answered;
    match overran {
        _ if !aftermath.tampered.is_empty() => None,
        // A slow judge says nothing about the work.
        Some(why) => is_judge.then(|| AgentFault::Transient(format!("the judge {why}"))),
        None => {
            let is_cli = matches!(agent.spec, AgentSpec::Cli { .. });
            let was_of_use = has_changed_work
                || (is_cli && (call.schema.is_some() || call.stance != WritePolicy::Edit))
                || (!is_judge && agents::giving_up(&reply.text, call.prompt).is_some());
            reply
                .fault
                .take()
                .or(reply.error_if_unchanged.take().filter(|_| !was_of_use))
        }
    }
}

fn once(
    stage: &mut StepContext,
    agent: &AgentConfig,
    call: &Call,
    is_judge: bool,
) -> OrHalt<Answered> {
    let files = format!(
        "steps/{}.{}",
        step_stem(stage.job.step, &stage.job.state),
        stage.host.reserve_agent_call(&agent.spec.to_string())?
    );
    let (stem, prompt) = (stage.folder.file(&files), secrets::mask(call.prompt));
    let thinking = stage.roles.thinking.as_deref().filter(|_| !is_judge);
    let request = AgentRequest {
        prompt: &prompt,
        schema: call.schema,
        is_judge,
        thinking,
        stem: &stem,
    };
    let ((finished, reply), aftermath) = watched(stage, call.stance, |stage| {
        let mut launch = stage.launch(Vec::new());
        launch.log = request.file("log");
        launch.env.push(("LOOPCRAFT_ROLE".into(), call.role.into()));
        files::write(&request.file("prompt.md"), &prompt)?;
        stage.host.record(RunEvent::AgentCalled {
            state: stage.job.state.clone(),
            role: call.role.into(),
            agent: agent.spec.to_string(),
            files,
        })?;
        let (finished, reply) =
            agents::call(stage.supervisor, agent, &request, launch).map_err(Halt::Error)?;
        files::write(
            &request.file("reply.md"),
            reply
                .structured
                .as_ref()
                .map_or_else(|| reply.text.clone(), Json::to_string),
        )?;
        stage.host.record(RunEvent::AgentReturned(reply.usage))?;
        Ok((finished, reply))
    })?;
    stage.halt_if_cut_short(finished.end)?;
    let last_line = agents::last_line(&finished, &reply.text).unwrap_or_default();
    Ok(Answered {
        reply,
        aftermath,
        overran: overran(finished.end),
        exit: exit_code(finished.end),
        last_line,
    })
}

fn back_off(stage: &mut StepContext, wait: Duration, reason: &str) -> OrHalt<()> {
    stage.host.check_for_stop()?;
    let until = Timestamp::now()
        .saturating_add(wait)
        .unwrap_or(Timestamp::MAX);
    if wait >= stage.host.time_left() {
        let message = format!(
            "{reason}\nWaiting {}, until {until:.0}, would pass the run's time budget",
            HumanDuration::rounded(wait)
        );
        return Err(Halt::Pause(
            Error::untyped(message).hint("Resume then, or now with a larger --max-time."),
        ));
    }
    stage.host.record(RunEvent::BackingOff {
        until,
        reason: reason.to_owned(),
    })?;
    process::nap(wait, || stage.host.check_for_stop().is_err());
    stage.workspace()?.invalidate();
    stage.host.record(RunEvent::Woke)?;
    stage.host.check_for_stop()
}

/// The JSON answer in a reply, or what is wrong with it.
pub fn answer(reply: &AgentReply, prompt: &str, keys: &[&str]) -> Result<Json, String> {
    reply
        .structured
        .clone()
        .map_or_else(|| agents::sole_object(&reply.text, prompt, keys), Ok)
}
