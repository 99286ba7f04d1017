//! Checks the agents that a call names for its items, before any item is paid for.

use crate::agents;
use crate::config::AgentSpec;
use crate::engine::environment::Engine;
use crate::machine::Batch;
use crate::steps::{Halt, OrHalt, named_agent};
use crate::util::error::{Error, ErrorKind, Result};

/// Halts if one of them does not exist. A run that has called no agent yet is refused, since it has
/// nothing to lose and its inputs cannot be changed.
pub fn check(engine: &Engine, batch: &Batch) -> OrHalt<()> {
    let mut named = batch.items.iter().flat_map(|item| &item.agents);
    let Err(error) = named.try_for_each(|(role, spec)| check_one(engine, role, spec)) else {
        return Ok(());
    };
    match engine.top.read(|run| run.spend.agent_calls) {
        0 => Err(Halt::Refuse(error.full_text())),
        _ => Err(Halt::Error(error)),
    }
}

fn check_one(engine: &Engine, role: &str, spec: &str) -> Result<()> {
    let spec = named_agent(role, spec)?;
    // With a fleet, the items' agents have to be on its workers and not here.
    if let AgentSpec::Cli { provider, .. } = spec
        && engine.pinned.overrides.fleet.is_none()
        && !agents::is_installed(&spec)
    {
        let message = format!("{provider}, the agent for the role `{role}`, is not installed");
        let hint = format!("Install it: {}", agents::install_command(provider));
        return Err(Error::new(ErrorKind::MissingProgram, message).hint(hint));
    }
    Ok(())
}
