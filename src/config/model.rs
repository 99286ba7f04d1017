//! The shape of `.loop/config.json`. The doc comments here are also its JSON Schema's descriptions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::agent::AgentChain;
use super::gate::Gate;
use super::limits::{AgentRetryPolicy, Budget, TimeoutsConfig};
use super::pull_request::PullRequestConfig;
use super::rubric_rule::RubricRule;
use super::sandbox::SandboxConfig;

/// A project's settings. Templates read them, with the defaults filled in, as `config`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The shell commands that must each exit 0 before anything is committed.
    pub gates: Vec<Gate>,
    /// The rules that say which rubric in .loop/rubrics/ grades which files.
    pub rubrics: Vec<RubricRule>,
    /// The number of attempts that may follow the first.
    pub max_retries: u32,
    /// What a run may do by itself.
    pub autonomy: AutonomyConfig,
    /// Where `run backlog` gets its items, and what it tells their source.
    pub backlog: BacklogConfig,
    /// An older name for `backlog.base`.
    pub base: Option<String>,
    /// The command that opens a draft pull request, and prints its URL.
    pub pr: Option<String>,
    /// How draft pull requests are written, and followed up.
    #[serde(rename = "pull_request")]
    pub pull_request: PullRequestConfig,
    /// Which files are tests, who writes them, and who may change them.
    pub tests: TestsConfig,
    /// The agent for each role, or a list of agents to try in order.
    pub agents: BTreeMap<String, AgentChain>,
    /// How an agent is tried again when its service fails.
    pub agent_errors: AgentRetryPolicy,
    /// The files that agents may not change, as globs like those in .gitignore.
    pub protect: Vec<String>,
    /// The untracked files that are never work, such as an agent's own history, as globs.
    pub scratch: Vec<String>,
    /// Whether agents and commands run in a sandbox, and what it allows.
    pub sandbox: SandboxConfig,
    /// How a fresh worktree is made usable.
    pub worktree: WorktreeConfig,
    /// How commit messages are written.
    pub commit: CommitConfig,
    /// The limits for a whole run. Reaching one pauses the run.
    pub budget: Budget,
    /// The time limits for one command or one agent call.
    pub timeouts: TimeoutsConfig,
    /// The command to run when a run ends, pauses, asks or blocks an item.
    pub notify: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            gates: Vec::new(),
            rubrics: Vec::new(),
            max_retries: 3,
            autonomy: AutonomyConfig::default(),
            backlog: BacklogConfig::default(),
            base: None,
            pr: None,
            pull_request: PullRequestConfig::default(),
            tests: TestsConfig::default(),
            agents: BTreeMap::new(),
            agent_errors: AgentRetryPolicy::default(),
            protect: Vec::new(),
            scratch: Vec::new(),
            sandbox: SandboxConfig::default(),
            worktree: WorktreeConfig::default(),
            commit: CommitConfig::default(),
            budget: Budget::default(),
            timeouts: TimeoutsConfig::default(),
            notify: None,
        }
    }
}

impl Config {
    pub fn gate_commands(&self) -> Vec<String> {
        self.gates.iter().map(|gate| gate.run.clone()).collect()
    }

    /// Returns the gate that has this command. Any other command has no options.
    pub fn gate(&self, command: &str) -> Gate {
        let configured = self.gates.iter().find(|gate| gate.run == command);
        configured.cloned().unwrap_or_else(|| Gate::plain(command))
    }
}

/// Says what a run may do without a person.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Autonomy"))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AutonomyConfig {
    /// Whether verified work is committed. With `false` it is left uncommitted.
    pub commit: bool,
    /// This key is accepted for old files, and has no effect. Nothing is ever merged.
    pub main_merge: bool,
    /// This many blocked items in a row end a backlog run.
    pub max_consecutive_fails: u32,
}

impl Default for AutonomyConfig {
    fn default() -> Self {
        Self {
            commit: true,
            main_merge: false,
            max_consecutive_fails: 2,
        }
    }
}

/// Says where the backlog is, and what its source is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Backlog"))]
#[serde(default, deny_unknown_fields)]
pub struct BacklogConfig {
    /// The kind of source: `file` for a document, or any other word to use the commands.
    pub source: String,
    /// The Markdown document that lists the items.
    pub file: Option<String>,
    /// The heading that the items are under.
    pub section: Option<String>,
    /// The command that prints the items as a JSON array.
    pub list: Option<String>,
    /// The command that prints the item whose id it is given.
    pub get: Option<String>,
    /// The command that is told how each item ended.
    pub report: Option<String>,
    /// The command that prints the comments on the item whose id it is given.
    pub comments: Option<String>,
    /// What the source is told about each item.
    pub writeback: Writeback,
    /// The branch that draft pull requests start from and are opened against. The default is the
    /// remote's default branch.
    pub base: Option<String>,
}

impl Default for BacklogConfig {
    fn default() -> Self {
        Self {
            source: "file".into(),
            file: None,
            section: None,
            list: None,
            get: None,
            report: None,
            comments: None,
            writeback: Writeback::None,
            base: None,
        }
    }
}

/// What a backlog's source is told when an item ends.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Writeback {
    None,
    Comment,
    DraftPr,
}

/// Says which files are tests, who writes them, and who may change them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Tests"))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TestsConfig {
    /// More globs that match test files. `!glob` says that a file is not a test.
    pub paths: Vec<String>,
    /// What happens when the work weakens an existing test. By default the workflow decides.
    pub changes: Option<TestChangePolicy>,
    /// Whether the gates run before any work, to learn which tests there are and which fail.
    pub baseline: bool,
    /// What happens when the only tests that fail are ones that failed before the work.
    #[serde(rename = "known_failures")]
    pub known_failures: KnownFailurePolicy,
    /// Whether green gates are followed by further checks, such as a run in a clean checkout.
    pub strict: bool,
    /// Who writes a backlog item's tests.
    pub author: TestAuthor,
    /// The command for `codex-cli`, which gets the prompt as one argument.
    pub codex_cmd: String,
}

impl Default for TestsConfig {
    fn default() -> Self {
        Self {
            paths: Vec::new(),
            changes: None,
            baseline: true,
            known_failures: KnownFailurePolicy::Forbid,
            strict: false,
            author: TestAuthor::Subagent,
            codex_cmd: "codex exec".into(),
        }
    }
}

/// What happens when the work weakens an existing test.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "TestChanges"))]
#[serde(rename_all = "lowercase")]
pub enum TestChangePolicy {
    Judge,
    Forbid,
    Allow,
}

/// What happens when the only tests that fail are ones that failed before the work.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::EnumString)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "KnownFailures"))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum KnownFailurePolicy {
    Forbid,
    Judge,
    Allow,
}

/// Who writes a backlog item's tests.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TestAuthor {
    Subagent,
    CodexCli,
    CodexPlugin,
    None,
}

/// Says how a fresh worktree is made usable.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Worktree"))]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeConfig {
    /// The command that is run in a fresh worktree, such as `npm ci`.
    pub setup: Option<String>,
}

/// Says how commit messages are written.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Commit"))]
#[serde(default, deny_unknown_fields)]
pub struct CommitConfig {
    /// The template of a commit message. It may use `subject` and `task`.
    pub message: String,
}

impl Default for CommitConfig {
    fn default() -> Self {
        Self {
            message: "{{ subject }}".into(),
        }
    }
}
