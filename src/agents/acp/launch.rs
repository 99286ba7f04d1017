//! Starts an ACP agent for one call, and makes its reply.

use super::client::{AcpClient, SessionPlan};
use super::errors;
use crate::agents::faults::AgentName;
use crate::agents::registry::{AcpCli, AgentCli};
use crate::agents::reply::AgentReply;
use crate::agents::request::AgentRequest;
use crate::agents::{command, judge_folder, user_settings};
use crate::config::AgentConfig;
use crate::process::{LaunchSpec, Launcher, ProcessEnd, ProcessResult};
use crate::util::error::Result;
use crate::util::text;

const MAX_NAME_CHARS: usize = 60;

/// Calls a CLI that loopcraft knows. `launch` already names its program.
pub fn call_cli(
    launcher: &dyn Launcher,
    cli: &AgentCli,
    start: &AcpCli,
    agent: &AgentConfig,
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    launch.push_args(start.arguments);
    let mut plan = SessionPlan::new(agent, request);
    if let Some(flag) = start.model_flag
        && let Some(model) = plan.model.take()
    {
        launch.push_args([format!("{flag}={model}")]);
    }
    let mut warning = None;
    let mut _judge_folder = None;
    if request.is_judge {
        warning = user_settings::unread_by_judge(
            cli.provider.name(),
            &launch.folder,
            start.unread_by_judge,
        );
        match start.isolate_judge {
            Some(isolate) => isolate(&mut launch),
            None => {
                _judge_folder = Some(judge_folder::start_elsewhere(
                    &mut launch,
                    &mut plan.prompt,
                )?)
            }
        }
    }
    launch.push_args(&agent.args);
    let (process, mut reply) = converse(launcher, cli.name(), plan, request, &launch)?;
    reply.warnings.extend(warning);
    Ok((process, reply))
}

/// Calls an `acp:` agent, which is started by the shell.
pub fn call_command(
    launcher: &dyn Launcher,
    script: &str,
    agent: &AgentConfig,
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    launch.argv = command::shell_argv_with(script, &agent.args);
    let name = AgentName {
        name: &text::truncate(&text::one_line(&agent.spec.to_string()), MAX_NAME_CHARS),
        login_hint: "Start that agent by hand and log in, or set its key.",
    };
    converse(
        launcher,
        name,
        SessionPlan::new(agent, request),
        request,
        &launch,
    )
}

fn converse(
    launcher: &dyn Launcher,
    agent: AgentName,
    plan: SessionPlan,
    request: &AgentRequest,
    launch: &LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    let mut client = AcpClient::new(plan, launch.folder.clone());
    let mut process = launcher.run(launch, Some(&mut client))?;
    let record = client.finish();
    if process.end == ProcessEnd::EndedByReader && record.has_ended_turn() {
        // The agent would wait for another prompt, so it is always the client that ends it.
        process.end = ProcessEnd::Exited(0);
    }
    let mut warnings = Vec::from_iter(record.permissions.warning(agent.name));
    if record.was_cut_short() {
        let name = agent.name;
        warnings.push(format!("a turn of {name} was cut short by its own limit"));
    }
    let reply = AgentReply {
        fault: errors::fault_of(agent, &record, request, &process),
        fault_if_timed_out: errors::fault_behind_timeout(agent, &record, &process),
        warnings,
        text: record.reply_text(),
        usage: record.usage(),
        model: record.model,
        ..AgentReply::default()
    };
    Ok((process, reply))
}
