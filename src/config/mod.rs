//! `.loop/config.json`. Its serialised form, with defaults filled in, is `config` in templates.

mod agent;
mod parse;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use agent::{AgentChain, AgentConfig, AgentSpec, Provider};

use crate::util::duration::HumanDuration;

pub const CONFIG_FILE: &str = ".loop/config.json";
pub const RUBRICS_FOLDER: &str = ".loop/rubrics";
pub const WORKFLOWS_FOLDER: &str = ".loop/workflows";
pub const VAULT_FOLDER: &str = ".loop/memory";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Shell commands that must each exit 0 before anything is committed.
    pub gates: Vec<String>,
    /// Which rubric in .loop/rubrics/ grades which files.
    pub rubrics: Vec<RubricRule>,
    /// Attempts after the first.
    pub max_retries: u32,
    /// What a run may do by itself.
    pub autonomy: Autonomy,
    /// Where `run backlog` gets its items, and what it tells their source.
    pub backlog: BacklogConfig,
    /// An older place for `backlog.base`.
    pub base: Option<String>,
    /// The command that opens a draft pull request, and prints its URL.
    pub pr: Option<String>,
    /// Which files are tests, who writes them, and who may change them.
    pub tests: TestsConfig,
    /// By role, an agent or a list to fall back through.
    pub agents: BTreeMap<String, AgentChain>,
    /// What to do about outages.
    pub agent_errors: AgentErrors,
    /// Globs, as in .gitignore, that agents may not change.
    pub protect: Vec<String>,
    /// How a fresh worktree is made usable.
    pub worktree: WorktreeConfig,
    /// How commits are worded.
    pub commit: CommitConfig,
    /// Limits for a whole run; reaching one pauses it.
    pub budget: Budget,
    /// Limits for one command or agent.
    pub timeouts: Timeouts,
    /// A command to run when a run ends, pauses, asks or blocks an item.
    pub notify: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            gates: Vec::new(),
            rubrics: Vec::new(),
            max_retries: 3,
            autonomy: Autonomy::default(),
            backlog: BacklogConfig::default(),
            base: None,
            pr: None,
            tests: TestsConfig::default(),
            agents: BTreeMap::new(),
            agent_errors: AgentErrors::default(),
            protect: Vec::new(),
            worktree: WorktreeConfig::default(),
            commit: CommitConfig::default(),
            budget: Budget::default(),
            timeouts: Timeouts::default(),
            notify: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RubricRule {
    /// The changed files that it is for. With no `/` it matches at any depth.
    pub glob: String,
    /// The rubric's file name, without `.md`.
    pub rubric: String,
}

impl RubricRule {
    /// As in .gitignore, a glob with no slash matches at any depth.
    /// A plain name may be a folder's.
    pub fn matcher(&self) -> Result<globset::GlobMatcher, globset::Error> {
        let glob = self.glob.trim_start_matches("./");
        let depth = if glob.trim_end_matches('/').contains('/') {
            ""
        } else {
            "**/"
        };
        let content = match () {
            () if glob.ends_with('/') => "**",
            () if glob.contains(['*', '?', '[', '{']) => "",
            () => "{,/**}",
        };
        let pattern = format!("{depth}{}{content}", glob.trim_start_matches('/'));
        Ok(globset::GlobBuilder::new(&pattern)
            .literal_separator(true)
            .empty_alternates(true)
            .build()?
            .compile_matcher())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Autonomy {
    /// False leaves verified work uncommitted.
    pub commit: bool,
    /// Accepted for old files; nothing is ever merged.
    pub main_merge: bool,
    /// This many blocked items in a row end a backlog run.
    pub max_consecutive_fails: u32,
}

impl Default for Autonomy {
    fn default() -> Self {
        Self {
            commit: true,
            main_merge: false,
            max_consecutive_fails: 2,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Backlog"))]
#[serde(default, deny_unknown_fields)]
pub struct BacklogConfig {
    /// `file`, or any other word for the commands.
    pub source: String,
    /// The Markdown document that lists the items.
    pub file: Option<String>,
    /// The heading that they are under.
    pub section: Option<String>,
    /// The command that prints the items as a JSON array.
    pub list: Option<String>,
    /// The command that prints the item whose id it is given.
    pub get: Option<String>,
    /// The command that is told how each item ended.
    pub report: Option<String>,
    /// What the source is told.
    pub writeback: Writeback,
    /// The branch that drafts start from and are for; the remote's default if unset.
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
            writeback: Writeback::None,
            base: None,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Writeback {
    None,
    Comment,
    DraftPr,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Tests"))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TestsConfig {
    /// More globs of test files; `!glob` says that a file is not one.
    pub paths: Vec<String>,
    /// What happens when the work bends an existing test. Unset leaves the choice to the workflow.
    pub changes: Option<TestChanges>,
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
            author: TestAuthor::Subagent,
            codex_cmd: "codex exec".into(),
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum TestChanges {
    Judge,
    Forbid,
    Allow,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TestAuthor {
    Subagent,
    CodexCli,
    CodexPlugin,
    None,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct AgentErrors {
    /// Tries of one agent in one step before the run pauses; 3 if unset.
    max: Option<u32>,
    /// The wait after a try, times their count; 60s if unset.
    wait: Option<HumanDuration>,
}

impl AgentErrors {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            max: self.max.or(fallback.max),
            wait: self.wait.or(fallback.wait),
        }
    }

    /// Tries of one agent in one step.
    pub fn tries(self) -> u32 {
        self.max.unwrap_or(3)
    }

    pub fn wait_after(self, tries: u32) -> std::time::Duration {
        self.wait
            .unwrap_or(HumanDuration::seconds(60))
            .0
            .saturating_mul(tries)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Worktree"))]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeConfig {
    /// A command, such as `npm ci`.
    pub setup: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Commit"))]
#[serde(default, deny_unknown_fields)]
pub struct CommitConfig {
    /// A template with `subject` and `task`.
    pub message: String,
}

impl Default for CommitConfig {
    fn default() -> Self {
        Self {
            message: "{{ subject }}".into(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Running time; 8h if unset.
    pub time: Option<HumanDuration>,
    /// In US dollars, where agents report it.
    pub cost: Option<f64>,
    /// Where agents report them.
    pub tokens: Option<u64>,
    /// Calls of any agent.
    #[serde(alias = "agentCalls")]
    pub agent_calls: Option<u64>,
}

impl Budget {
    pub const DEFAULT_TIME: HumanDuration = HumanDuration::seconds(8 * 3600);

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
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    /// How long a step may run.
    pub step: HumanDuration,
    /// How long a step may print nothing.
    pub idle: HumanDuration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            step: HumanDuration::seconds(3600),
            idle: HumanDuration::seconds(1800),
        }
    }
}
