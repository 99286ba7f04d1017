//! `.loop/config.json`. Its serialised form, with defaults filled in, is `config` in templates.

mod agent;
mod parse;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use agent::{Agent, Chain, Provider, Spec};

use crate::duration::Period;

pub const CONFIG_FILE: &str = ".loop/config.json";
pub const RUBRICS_FOLDER: &str = ".loop/rubrics";
pub const WORKFLOWS_FOLDER: &str = ".loop/workflows";
pub const VAULT_FOLDER: &str = ".loop/memory";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub gates: Vec<String>,
    pub rubrics: Vec<RubricRule>,
    pub max_retries: u32,
    pub autonomy: Autonomy,
    pub backlog: Backlog,
    /// An older place for `backlog.base`.
    pub base: Option<String>,
    pub pr: Option<String>,
    pub tests: Tests,
    pub agents: BTreeMap<String, Chain>,
    pub agent_errors: AgentErrors,
    pub protect: Vec<String>,
    pub worktree: Worktree,
    pub commit: Commit,
    pub budget: Budget,
    pub timeouts: Timeouts,
    pub notify: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            gates: Vec::new(),
            rubrics: Vec::new(),
            max_retries: 3,
            autonomy: Autonomy::default(),
            backlog: Backlog::default(),
            base: None,
            pr: None,
            tests: Tests::default(),
            agents: BTreeMap::new(),
            agent_errors: AgentErrors::default(),
            protect: Vec::new(),
            worktree: Worktree::default(),
            commit: Commit::default(),
            budget: Budget::default(),
            timeouts: Timeouts::default(),
            notify: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RubricRule {
    pub glob: String,
    pub rubric: String,
}

impl RubricRule {
    /// As in .gitignore, a glob with no slash matches at any depth.
    pub fn matcher(&self) -> Result<globset::GlobMatcher, globset::Error> {
        let glob = self.glob.trim_start_matches("./");
        let depth = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let content = if glob.ends_with('/') { "**" } else { "" };
        let pattern = format!("{depth}{}{content}", glob.trim_start_matches('/'));
        Ok(globset::GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Autonomy {
    pub commit: bool,
    /// Accepted for old files; nothing is ever merged.
    pub main_merge: bool,
    pub max_consecutive_fails: u32,
}

impl Default for Autonomy {
    fn default() -> Self {
        Self { commit: true, main_merge: false, max_consecutive_fails: 2 }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Backlog {
    pub source: String,
    pub file: Option<String>,
    pub section: Option<String>,
    pub list: Option<String>,
    pub get: Option<String>,
    pub report: Option<String>,
    pub writeback: Writeback,
    pub base: Option<String>,
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            source: "file".into(),
            file: None,
            section: None,
            list: None,
            get: None,
            report: None,
            writeback: Writeback::None,
            base: None,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Writeback {
    None,
    Comment,
    DraftPr,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tests {
    pub paths: Vec<String>,
    /// Unset leaves the choice to the workflow.
    pub changes: Option<TestChanges>,
    pub author: TestAuthor,
    pub codex_cmd: String,
}

impl Default for Tests {
    fn default() -> Self {
        Self { paths: Vec::new(), changes: None, author: TestAuthor::Subagent, codex_cmd: "codex exec".into() }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestChanges {
    Judge,
    Forbid,
    Allow,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestAuthor {
    Subagent,
    CodexCli,
    CodexPlugin,
    None,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentErrors {
    max: Option<u32>,
    wait: Option<Period>,
}

impl AgentErrors {
    pub fn or(self, fallback: Self) -> Self {
        Self { max: self.max.or(fallback.max), wait: self.wait.or(fallback.wait) }
    }

    /// Tries of one agent in one step.
    pub fn tries(self) -> u32 {
        self.max.unwrap_or(3)
    }

    pub fn wait_after(self, tries: u32) -> std::time::Duration {
        self.wait.unwrap_or(Period::seconds(60)).0.saturating_mul(tries)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Worktree {
    pub setup: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commit {
    pub message: String,
}

impl Default for Commit {
    fn default() -> Self {
        Self { message: "{{ subject }}".into() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub time: Option<Period>,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    #[serde(alias = "agentCalls")]
    pub agent_calls: Option<u64>,
}

impl Budget {
    pub const DEFAULT_TIME: Period = Period::seconds(8 * 3600);

    /// Each limit from `self`, or else from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            time: self.time.or(fallback.time),
            cost: self.cost.or(fallback.cost),
            tokens: self.tokens.or(fallback.tokens),
            agent_calls: self.agent_calls.or(fallback.agent_calls),
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    pub step: Period,
    /// How long a step may print nothing.
    pub idle: Period,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { step: Period::seconds(3600), idle: Period::seconds(1800) }
    }
}
