//! The settings that limit a run: its budget, its time-outs, and its retries during an outage.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::util::duration::HumanDuration;

/// The limits for a whole run. Reaching one pauses the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The longest running time. The default is 8h.
    pub time: Option<HumanDuration>,
    /// The highest cost in US dollars, for agents that report their cost.
    pub cost: Option<f64>,
    /// The highest number of tokens, for agents that report their tokens.
    pub tokens: Option<u64>,
    /// The highest number of calls, counting all agents together.
    #[serde(alias = "agentCalls")]
    pub agent_calls: Option<u64>,
}

impl Budget {
    pub const DEFAULT_TIME: HumanDuration = HumanDuration::seconds(8 * 3600);

    /// Takes each limit from `self`, or from `fallback` where `self` has none.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            time: self.time.or(fallback.time),
            cost: self.cost.or(fallback.cost),
            tokens: self.tokens.or(fallback.tokens),
            agent_calls: self.agent_calls.or(fallback.agent_calls),
        }
    }
}

/// The time limits for one command or one agent call.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Timeouts"))]
#[serde(default, deny_unknown_fields)]
pub struct TimeoutsConfig {
    /// The longest time that a step may run.
    pub step: HumanDuration,
    /// The longest time that a step may print nothing.
    pub idle: HumanDuration,
}

impl Default for TimeoutsConfig {
    fn default() -> Self {
        Self {
            step: HumanDuration::seconds(3600),
            idle: HumanDuration::seconds(1800),
        }
    }
}

/// Says how an agent is tried again when its service fails.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "AgentErrors"))]
#[serde(default, deny_unknown_fields)]
pub struct AgentRetryPolicy {
    /// The number of tries of one agent in one step before the run pauses. The default is 3.
    max: Option<u32>,
    /// The wait after a failed try, which is multiplied by the tries so far. The default is 60s.
    wait: Option<HumanDuration>,
}

impl AgentRetryPolicy {
    const DEFAULT_MAX_TRIES: u32 = 3;
    const DEFAULT_WAIT: HumanDuration = HumanDuration::seconds(60);

    /// Takes each setting from `self`, or from `fallback` where `self` has none.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            max: self.max.or(fallback.max),
            wait: self.wait.or(fallback.wait),
        }
    }

    /// Returns how often one agent may be tried in one step.
    pub fn max_tries(self) -> u32 {
        self.max.unwrap_or(Self::DEFAULT_MAX_TRIES)
    }

    /// Returns how long to wait after this many failed tries.
    pub fn wait_after(self, tries: u32) -> Duration {
        let wait = self.wait.unwrap_or(Self::DEFAULT_WAIT);
        wait.0.saturating_mul(tries)
    }
}
