//! What one call to an agent gives back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::process::ProcessResult;
use crate::util::json::Json;
use crate::util::text;

const MAX_LAST_LINE_CHARS: usize = 200;

/// The result of one call, in the same form for every kind of agent.
#[derive(Debug, Default)]
pub struct AgentReply {
    /// The agent's final message.
    pub text: String,
    /// The JSON answer, if the CLI itself checked it against the request's schema.
    pub structured: Option<Json>,
    pub usage: AgentUsage,
    /// The reason why the call failed, if it did.
    pub fault: Option<AgentFault>,
    /// A fault that is ignored if the call was useful anyway, as when it changed the work.
    pub error_if_unchanged: Option<AgentFault>,
    /// The fault behind a time-out, if the agent was waiting for its service and not working.
    pub fault_if_timed_out: Option<AgentFault>,
    /// The model that answered, if the agent names it.
    pub model: Option<String>,
    /// The ways in which this call went beyond, or was bound by, the user's own agent settings.
    pub warnings: Vec<String>,
}

/// What one agent call used. A missing value is unknown, and never counts as zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Usage"))]
pub struct AgentUsage {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
}

/// A failure of the agent or of its service. It says nothing about the work, so it does not use up
/// an attempt.
#[derive(Debug, Clone, PartialEq)]
pub enum AgentFault {
    /// Trying again cannot help until a person does what `fix` says.
    Setup { message: String, fix: String },
    /// A usage limit was reached. `resets` is the time when it ends, if the CLI said so.
    UsageLimit {
        message: String,
        resets: Option<Timestamp>,
    },
    /// Trying again may help, as after an outage.
    Transient(String),
}

impl AgentFault {
    pub fn message(&self) -> &str {
        let (Self::Setup { message, .. }
        | Self::UsageLimit { message, .. }
        | Self::Transient(message)) = self;
        message
    }
}

/// Returns the last line of a call's stderr, or else of its reply, shortened for a log.
pub fn last_printed_line(process: &ProcessResult, reply: &str) -> Option<String> {
    let line = [process.output.as_str(), reply]
        .into_iter()
        .find_map(|output| output.lines().rfind(|line| !line.trim().is_empty()))?;
    Some(text::truncate(&text::printable(line), MAX_LAST_LINE_CHARS))
}
