//! Getting one reply out of a role's agents, through outages, at no cost to the state's attempts.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::command::{exit_code, overran};
use super::watching::watched;
use super::{Halt, Performed, Stage, step_stem};
use crate::agents::{self, Fault, Reply, Request};
use crate::config::{Agent, Spec};
use crate::definition::Occasion;
use crate::duration::Period;
use crate::error::Problem;
use crate::evidence::{Aftermath, Stance};
use crate::journal::RunEvent;
use crate::json::Json;
use crate::machine::Work;
use crate::{files, process, secrets, text};

/// An unreadable answer is asked for again twice.
pub const ASKS: usize = 3;

pub struct Call<'a> {
    pub role: &'a str,
    pub prompt: &'a str,
    pub schema: Option<&'a Json>,
    pub stance: Stance,
}

pub struct Answered {
    pub reply: Reply,
    pub aftermath: Aftermath,
    /// Why it was stopped, if it was.
    pub overran: Option<String>,
    pub exit: i32,
    last_line: String,
}

pub fn call(stage: &mut Stage, call: &Call) -> Performed<Answered> {
    let is_judge = matches!(stage.job.work, Work::Judge { .. });
    let chain = stage.cast.chains.get(&(call.role.to_owned(), is_judge)).ok_or_else(|| {
        Halt::Error(
            Problem::new(format!("no agent on this machine plays the role `{}`", call.role))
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
                has_changed_work |= call.stance == Stance::Edit && !answered.aftermath.changed.is_empty();
                let Some(fault) = fault_of(&mut answered, agent, call, is_judge, has_changed_work) else {
                    return Ok(answered);
                };
                let (Fault::Setup { message, .. } | Fault::Limit { message, .. } | Fault::Passing(message)) = &fault;
                stage.host.react(
                    Occasion::AgentError,
                    &json!({"reason": message, "count": tries, "exit": answered.exit, "output": answered.last_line}),
                );
                stage.workspace()?.invalidate();
                let (message, resets, is_limit) = match fault {
                    Fault::Setup { message, fix } => return Err(Halt::Error(Problem::new(message).hint(fix))),
                    Fault::Limit { message, resets } => {
                        (message, resets.filter(|resets| *resets > Timestamp::now()), true)
                    }
                    Fault::Passing(message) => (message, None, false),
                };
                last_fault = text::head_and_tail(&text::printable(&message), 500, 1000);
                earliest_reset = earliest_reset.into_iter().chain(resets).min();
                if resets.is_some() || (is_limit && has_fallback) || tries >= stage.cast.errors.tries() {
                    break;
                }
                back_off(stage, stage.cast.errors.wait_after(tries), &last_fault)?;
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
                Problem::new(format!("the {} could not be run: {last_fault}", call.role)).hint("No attempt was spent."),
            ));
        };
        back_off(stage, Timestamp::now().duration_until(reset).try_into().unwrap_or_default(), &last_fault)?;
    }
}

fn fault_of(
    answered: &mut Answered,
    agent: &Agent,
    call: &Call,
    is_judge: bool,
    has_changed_work: bool,
) -> Option<Fault> {
    let Answered { reply, aftermath, overran, .. } = answered;
    match overran {
        _ if !aftermath.tampered.is_empty() => None,
        // A slow judge says nothing about the work.
        Some(why) => is_judge.then(|| Fault::Passing(format!("the judge {why}"))),
        None => {
            let is_cli = matches!(agent.spec, Spec::Cli { .. });
            let was_of_use = has_changed_work
                || (is_cli && (call.schema.is_some() || call.stance != Stance::Edit))
                || (!is_judge && agents::giving_up(&reply.text, call.prompt).is_some());
            reply.fault.take().or(reply.doubt.take().filter(|_| !was_of_use))
        }
    }
}

fn once(stage: &mut Stage, agent: &Agent, call: &Call, is_judge: bool) -> Performed<Answered> {
    let files = format!(
        "steps/{}.{}",
        step_stem(stage.job.step, &stage.job.state),
        stage.host.may_call_agent(&agent.spec.to_string())?
    );
    let (stem, prompt) = (stage.folder.file(&files), secrets::mask(call.prompt));
    let thinking = stage.cast.thinking.as_deref().filter(|_| !is_judge);
    let request = Request { prompt: &prompt, schema: call.schema, is_judge, thinking, stem: &stem };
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
        let (finished, reply) = agents::call(stage.supervisor, agent, &request, launch).map_err(Halt::Error)?;
        files::write(
            &request.file("reply.md"),
            reply.structured.as_ref().map_or_else(|| reply.text.clone(), Json::to_string),
        )?;
        stage.host.record(RunEvent::AgentReturned(reply.usage))?;
        Ok((finished, reply))
    })?;
    stage.halt_if_cut_short(finished.end)?;
    let last_line = agents::last_line(&finished, &reply.text).unwrap_or_default();
    Ok(Answered { reply, aftermath, overran: overran(finished.end), exit: exit_code(finished.end), last_line })
}

fn back_off(stage: &mut Stage, wait: Duration, reason: &str) -> Performed<()> {
    stage.host.may_go_on()?;
    let until = Timestamp::now().saturating_add(wait).unwrap_or(Timestamp::MAX);
    if wait >= stage.host.time_left() {
        let message =
            format!("{reason}\nWaiting {}, until {until:.0}, would pass the run's time budget", Period::rounded(wait));
        return Err(Halt::Pause(Problem::new(message).hint("Resume then, or now with a larger --max-time.")));
    }
    stage.host.record(RunEvent::BackingOff { until, reason: reason.to_owned() })?;
    process::nap(wait, || stage.host.may_go_on().is_err());
    stage.workspace()?.invalidate();
    stage.host.record(RunEvent::Woke)?;
    stage.host.may_go_on()
}

/// The JSON answer in a reply, or what is wrong with it.
pub fn answer(reply: &Reply, prompt: &str, keys: &[&str]) -> Result<Json, String> {
    reply.structured.clone().map_or_else(|| agents::sole_object(&reply.text, prompt, keys), Ok)
}
