//! `--live`: one tiny real call to each configured agent.

use std::time::{Duration, Instant};

use serde_json::json;

use super::setup_check::{LiveCall, SetupCheck, SetupStatus};
use crate::agents::{self, AgentFault, AgentReply, AgentRequest};
use crate::cli::gate_commands::CommandRunner;
use crate::cli::init::CheckoutCopy;
use crate::config::{AgentConfig, AgentSpec, Config};
use crate::language::definition::{JUDGE_ROLE, WORKER_ROLE, engine_prompt};
use crate::process::{self, ProcessEnd};
use crate::run::Project;
use crate::steps::verdict;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, text};

const CALL_TIMEOUT: Duration = Duration::from_secs(180);

/// Calls each different agent once, in the first role that it has.
pub(super) fn check_agents(
    config: &Config,
    project: Option<&Project>,
    runner: &CommandRunner,
) -> Vec<SetupCheck> {
    let mut agents: Vec<(&str, AgentConfig)> = Vec::new();
    if !config.agents.contains_key(WORKER_ROLE) {
        let default = agents::first_installed().map(|provider| AgentSpec::from(provider).into());
        agents.extend(default.map(|agent| (WORKER_ROLE, agent)));
    }
    for (role, chain) in &config.agents {
        for agent in chain
            .0
            .iter()
            .filter(|agent| agents::is_installed(&agent.spec))
        {
            if !agents.iter().any(|(_, known)| known == agent) {
                agents.push((role, agent.clone()));
            }
        }
    }
    let agents = agents
        .iter()
        .take_while(|_| process::received_signal().is_none());
    agents
        .flat_map(|(role, agent)| check_agent(role, agent, config, project, runner))
        .collect()
}

/// Returns the entry for the call, and one for each of its warnings.
fn check_agent(
    role: &str,
    agent: &AgentConfig,
    config: &Config,
    project: Option<&Project>,
    runner: &CommandRunner,
) -> Vec<SetupCheck> {
    let name = format!(
        "live {}",
        text::truncate(&text::one_line(&agent.spec.to_string()), 60)
    );
    let call = match call(role, agent, config, project, runner) {
        Ok(call) => call,
        Err(error) => return vec![SetupCheck::new(&name, SetupStatus::Problem, Err(error))],
    };
    let facts = call.facts(agent);
    let mut check = SetupCheck::new(&name, SetupStatus::Problem, call.describe(&facts));
    check.live = Some(facts);
    let as_entry = |warning| {
        SetupCheck::new(
            &name,
            SetupStatus::Warning,
            Err(Error::new(ErrorKind::AgentSetup, warning)),
        )
    };
    std::iter::once(check)
        .chain(call.reply.warnings.iter().map(as_entry))
        .collect()
}

struct FinishedCall {
    reply: AgentReply,
    fault: Option<AgentFault>,
    /// What is wrong with the reply as a verdict.
    complaint: Option<String>,
    time: Duration,
}

/// Makes the call in a copy of the checkout, since nothing would undo an agent's edits here.
fn call(
    role: &str,
    agent: &AgentConfig,
    config: &Config,
    project: Option<&Project>,
    runner: &CommandRunner,
) -> Result<FinishedCall> {
    let scratch = runner.new_folder()?;
    let top = scratch.path().join("project");
    let root = match project
        .filter(|project| project.repo.is_some() || project.root.join(".loop").is_dir())
    {
        Some(project) => project.root_in(&CheckoutCopy::create(project, &top)?.top),
        None => scratch.path().to_owned(),
    };
    let prompt = engine_prompt("live-check", &json!({}))?;
    let request = AgentRequest {
        prompt: &prompt,
        schema: Some(&verdict::plain_schema()),
        is_judge: role == JUDGE_ROLE,
        thinking: None,
        path_stem: &scratch.path().join("call"),
    };
    files::write(&request.prompt_file(), &prompt)?;
    let timeout = CALL_TIMEOUT.min(config.timeouts.step.0);
    let mut launch = runner.launch_in_copy(&root, timeout);
    launch.push_env("LOOPCRAFT_ROLE", role);

    let started = Instant::now();
    let (process, mut reply) = agents::call(runner.launcher(), agent, &request, launch)?;
    let complaint = verdict::read_plain(&reply, &prompt).err();
    let fault = match process.end {
        ProcessEnd::TimedOut(_) | ProcessEnd::Idle(_) => {
            reply.fault_if_timed_out.take().or_else(|| {
                Some(AgentFault::Transient(format!(
                    "it did not answer within {}",
                    HumanDuration(timeout)
                )))
            })
        }
        _ => reply.fault.take().or(reply
            .error_if_unchanged
            .take()
            .filter(|_| complaint.is_some())),
    };
    Ok(FinishedCall {
        reply,
        fault,
        complaint,
        time: started.elapsed(),
    })
}

impl FinishedCall {
    fn facts(&self, agent: &AgentConfig) -> LiveCall {
        LiveCall {
            login: matches!(self.fault, None | Some(AgentFault::UsageLimit { .. })).then_some(true),
            model: self
                .reply
                .model
                .clone()
                .or(agent.spec.model().map(str::to_owned)),
            structured_output: self.fault.is_none() && self.complaint.is_none(),
            seconds: self.time.as_millis() as f64 / 1000.0,
            cost_usd: self.reply.usage.cost_usd,
            tokens: self.reply.usage.tokens,
        }
    }

    fn describe(&self, facts: &LiveCall) -> Result<String> {
        if let Some(fault) = &self.fault {
            let hint = match fault {
                AgentFault::Setup { fix, .. } => fix.clone(),
                AgentFault::UsageLimit {
                    resets: Some(time), ..
                } => format!("The limit ends at {time:.0}."),
                _ => "Try again later.".into(),
            };
            return Err(Error::new(ErrorKind::AgentUnavailable, fault.message()).hint(hint));
        }
        let model = facts.model.as_deref().unwrap_or("not named");
        let cost = facts
            .cost_usd
            .map_or("cost unknown".into(), |cost| format!("${cost:.4}"));
        let tokens = facts
            .tokens
            .map_or("tokens unknown".into(), |tokens| format!("{tokens} tokens"));
        let time = HumanDuration::rounded(self.time);
        let summary = |output: &str| {
            format!("login works; model {model}; {output}; {time}; {cost}; {tokens}")
        };
        match &self.complaint {
            None => Ok(summary("structured output works")),
            Some(complaint) => Err(Error::new(
                ErrorKind::AgentReply,
                summary("no structured output"),
            )
            .hint(format!(
                "It could not be a judge, or return fields: {complaint}. It said: {}",
                text::subject_line(&self.reply.text)
            ))),
        }
    }
}
