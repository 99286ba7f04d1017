//! Which agents play each role of a workflow.

use std::collections::BTreeMap;

use crate::config::{AgentChain, AgentRetryPolicy, AgentSpec};
use crate::util::error::{Error, ErrorKind, Result};

/// The agents of a run, and how they are called. The engine works this out from the flags, the
/// config and the workflow's defaults.
#[derive(Default)]
pub struct RoleAssignments {
    /// The agents to try for each role, in order.
    pub chains: BTreeMap<RoleKey, AgentChain>,
    /// How hard agents think. It does not apply to judges.
    pub thinking: Option<String>,
    /// How often to try an agent that cannot be reached, and how long to wait between tries.
    pub retry_policy: AgentRetryPolicy,
    /// Whether the worker is a live session.
    pub in_session: bool,
}

/// A role as one kind of state uses it. The same role may have other agents in a `judge` state
/// than in an `agent` state.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoleKey {
    pub role: String,
    pub is_judge: bool,
}

/// Reads the agent that the `agents` of a call names for `role`.
pub fn named_agent(role: &str, spec: &str) -> Result<AgentSpec> {
    spec.trim().parse().map_err(|message: String| {
        Error::new(
            ErrorKind::Workflow,
            format!("the agent for the role `{role}`: {message}"),
        )
    })
}
