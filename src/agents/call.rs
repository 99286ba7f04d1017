//! Making one call to an agent.

use std::ops::ControlFlow;

use super::registry::{AgentCli, CliDriver, CliProtocol};
use super::reply::AgentReply;
use super::request::AgentRequest;
use super::{acp, command, giving_up, sandbox};
use crate::config::{AgentConfig, AgentSpec};
use crate::process::{LaunchSpec, Launcher, LineReader, ProcessResult};
use crate::util::error::Result;

/// Runs the agent once, and returns how its process ended and what it replied.
///
/// `launch` gives the folder, the environment, the time-outs and the log. Its command line and
/// stdin are filled in here. If the agent itself fails, the reply has a fault.
pub fn call(
    launcher: &dyn Launcher,
    agent: &AgentConfig,
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    launch.stdin = Some(request.prompt_file());
    // This silences the plugin's hooks, in case the agent has the plugin installed.
    launch.push_env("LOOP_DISABLE", "1");
    if let Some(confinement) = &mut launch.confinement {
        confinement.has_network = true;
        confinement.discards_writes = request.is_judge;
        match &agent.spec {
            AgentSpec::Acp { command, .. } | AgentSpec::Command(command) => {
                sandbox::admit_command(confinement, command)?;
            }
            AgentSpec::Cli { provider, .. } => {
                sandbox::admit_cli(confinement, AgentCli::of(*provider))?;
            }
        }
    }
    let cli = match &agent.spec {
        AgentSpec::Command(script) => {
            return command::call(launcher, script, &agent.args, request, launch);
        }
        AgentSpec::Acp { command, .. } => {
            return acp::call_command(launcher, command, agent, request, launch);
        }
        AgentSpec::Cli { provider, .. } => AgentCli::of(*provider),
    };
    launch.argv = vec![cli.provider.name().into()];
    match &cli.protocol {
        CliProtocol::Acp(start) => acp::call_cli(launcher, cli, start, agent, request, launch),
        CliProtocol::Events {
            new_driver,
            review_settings,
            ..
        } => {
            let warnings = review_settings(agent, request, &launch);
            let (process, reply) = drive(launcher, new_driver(), agent, request, launch)?;
            Ok((process, AgentReply { warnings, ..reply }))
        }
    }
}

fn drive(
    launcher: &dyn Launcher,
    mut driver: Box<dyn CliDriver>,
    agent: &AgentConfig,
    request: &AgentRequest,
    mut launch: LaunchSpec,
) -> Result<(ProcessResult, AgentReply)> {
    driver.prepare(agent, request, &mut launch)?;
    launch.push_args(&agent.args);
    let mut lines = LineReader::new(|line| match serde_json::from_slice(line) {
        Ok(event) => driver.read_event(event),
        Err(_) => ControlFlow::Continue(()),
    });
    let process = launcher.run(&launch, Some(&mut lines))?;
    lines.finish();
    let mut reply = driver.into_reply(&process);
    giving_up::take_reason_field(request, &mut reply);
    Ok((process, reply))
}
