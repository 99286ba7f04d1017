//! Which agents play each role of a workflow.

use std::collections::BTreeMap;

use crate::config::{AgentChain, AgentRetryPolicy};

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
