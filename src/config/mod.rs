//! A project's settings, from `.loop/config.json`.

mod agent;
mod gate;
mod limits;
mod model;
mod parse;
mod paths;
mod provider;
mod pull_request;
mod rubric_rule;
mod sandbox;

pub use agent::{AgentChain, AgentConfig, AgentSpec};
pub use gate::Gate;
pub use limits::{AgentRetryPolicy, Budget};
pub use model::{Config, KnownFailurePolicy};
pub use paths::{CONFIG_FILE, RUBRICS_FOLDER, VAULT_FOLDER, WORKFLOWS_FOLDER};
pub use provider::Provider;
pub use rubric_rule::RubricRule;
pub use sandbox::SandboxOptions;
