//! What the flags of `run` and `resume` have said. It is stored with the pinned files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::{AgentChain, Budget};
use crate::util::json;

/// Settings from the command line, which win over the config and the workflow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub roles: BTreeMap<String, RoleOverride>,
    pub thinking: Option<String>,
    pub budget: Budget,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<FleetOptions>,
    /// `--sandbox` or `--no-sandbox`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<bool>,
}

/// The flags `--ROLE`, `--ROLE-model` and `--ROLE-arg` for one role.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoleOverride {
    pub chain: Option<AgentChain>,
    pub model: Option<String>,
    pub args: Vec<String>,
}

/// Says that a run's items go to a fleet, and how to reach it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FleetOptions {
    /// The address of the Temporal server. With `None`, Temporal's own settings apply.
    #[serde(with = "json::empty_as_none")]
    pub address: Option<String>,
    /// The git remote through which code and journals are exchanged.
    pub exchange: Option<String>,
}

impl Overrides {
    /// Adds the flags of a `resume` to those that the run already has.
    pub fn updated_by(mut self, newer: Self) -> Self {
        for (role, flags) in newer.roles {
            self.roles.entry(role).or_default().update(flags);
        }
        let fleet = match (self.fleet, newer.fleet) {
            (Some(old), Some(new)) => Some(FleetOptions {
                address: new.address.or(old.address),
                exchange: new.exchange.or(old.exchange),
            }),
            (old, new) => new.or(old),
        };
        Self {
            roles: self.roles,
            thinking: newer.thinking.or(self.thinking),
            budget: newer.budget.or(self.budget),
            fleet,
            sandbox: newer.sandbox.or(self.sandbox),
        }
    }
}

impl RoleOverride {
    fn update(&mut self, newer: Self) {
        if newer.chain.is_some() {
            // Another agent has no use for the old one's model and arguments.
            *self = newer;
        } else {
            self.model = newer.model.or(self.model.take());
            self.args.extend(newer.args);
        }
    }
}
