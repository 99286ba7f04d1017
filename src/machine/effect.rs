//! What the machine asks the engine to do. Every template in here is already rendered.

use serde::{Deserialize, Serialize};

use super::fact::Proof;
use crate::config::Budget;
use crate::language::definition::{Action, CommitScope, PassesNeeded, ReturnedFields};
use crate::language::template::ShellScript;
use crate::util::duration::HumanDuration;
use crate::util::error::Error;
use crate::util::json::{Json, JsonMap};

/// The next thing that the engine has to do. Each variant says which input answers it.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// The engine may stop here. To go on, answer with `MachineInput::Continue`.
    Continue,
    /// Read the live inputs, and take a snapshot of the work if `work` is true. Answer with
    /// `MachineInput::Observed`.
    Observe { work: bool },
    /// Carry out the job. Answer with `MachineInput::Performed` or `MachineInput::Interrupted`.
    Perform(Box<Job>),
    /// The run cannot go on until a person has dealt with the error.
    Pause(Error),
    /// A precondition does not hold, for this reason, so the run is over.
    Refuse(String),
    /// The run's own workflow has ended.
    End,
}

/// All that the engine needs to carry out one step.
#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    /// The name of the workflow, which is not its key.
    pub workflow: String,
    pub state: String,
    /// The number of the step in its run.
    pub step: u64,
    /// The number of this visit to the state, from 1.
    pub visit: u64,
    /// Whether the step was started before and was interrupted.
    pub is_resumed: bool,
    /// Whether the result is evidence. If so, it must name the tree that it holds for.
    pub is_check: bool,
    pub timeouts: StepTimeouts,
    pub env: Vec<(String, String)>,
    /// The agents that calls above the step have named, by role. A later entry wins.
    pub agents: Vec<(String, String)>,
    /// Whether a person has to decide before the step is started a second time.
    pub once: bool,
    /// The globs that the state protects, in addition to those of its workflow.
    pub protect: Vec<String>,
    pub readonly: bool,
    pub kind: JobKind,
}

/// The options that a `call` passes down to every step under it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InheritedOptions {
    #[serde(rename = "limits")]
    pub timeouts: StepTimeouts,
    pub env: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<(String, String)>,
    pub once: bool,
}

/// The time-outs that a state or one of its callers sets. `None` leaves the choice to the config.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct StepTimeouts {
    /// The longest that the step may take.
    pub timeout: Option<HumanDuration>,
    /// The longest that the step may be silent.
    pub idle: Option<HumanDuration>,
}

/// The part of a [`Job`] that depends on the kind of its state.
#[derive(Debug, Clone, PartialEq)]
pub enum JobKind {
    Run {
        command: CommandLine,
        parse_json: bool,
        /// Whether the command is confined, in a run that has a sandbox.
        is_sandboxed: bool,
    },
    Agent(AgentJob),
    Judge(JudgeJob),
    Together(TogetherJob),
    Commit(CommitRequest),
    /// A question for a person. If it has no choices, any text answers it.
    Ask {
        question: String,
        choices: Vec<String>,
    },
    Each(Batch),
    /// The inputs of a call that a simulation answers itself. A real run never has this job.
    Call(JsonMap),
    Action {
        action: Action,
        arguments: JsonMap,
    },
}

/// What an `agent` state asks of its agent.
#[derive(Debug, Clone, PartialEq)]
pub struct AgentJob {
    pub prompt: String,
    pub role: String,
    pub returns: ReturnedFields,
    /// Whether changing nothing is a valid answer.
    pub is_optional: bool,
    /// The texts to search the vault for. With `None`, the agent gets nothing from the vault.
    pub consult: Option<Vec<String>>,
}

/// What a `judge` state asks of its judge.
#[derive(Debug, Clone, PartialEq)]
pub struct JudgeJob {
    pub prompt: String,
    pub role: String,
    pub rubrics: Vec<String>,
    /// The revision that the diff starts from. With `None`, it starts from the base.
    pub since: Option<String>,
    /// The revisions whose diffs are shown. With `None`, that of the work is.
    pub commits: Option<Vec<String>>,
    pub returns: ReturnedFields,
}

/// The checks that a `together` state runs at once. Each is a judge or a read-only command.
#[derive(Debug, Clone, PartialEq)]
pub struct TogetherJob {
    pub members: Vec<Job>,
    pub need: PassesNeeded,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CommitRequest {
    pub message: String,
    pub trailers: Vec<(String, String)>,
    /// The proof of the state's `requires`, or `None` if it requires nothing.
    pub proof: Option<Proof>,
    pub scope: CommitScope,
    /// Whether the commit waits for the end of the run.
    pub is_deferred: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CommandLine {
    Shell(ShellScript),
    /// A program and its arguments, which are run without a shell.
    Argv {
        words: Vec<String>,
        /// Whether a template supplied any of the words.
        is_templated: bool,
    },
}

/// One item of a [`Batch`], with the inputs of its child runs.
#[derive(Debug, Clone, PartialEq)]
pub struct BatchItem {
    pub item: Json,
    pub inputs: JsonMap,
    /// The inputs that `with` gives the `then` workflow. The engine adds how the item ended.
    pub then_inputs: JsonMap,
    /// The same for the `queue` workflow.
    pub queue_inputs: JsonMap,
    /// The same for the `while` workflow.
    pub condition_inputs: JsonMap,
    /// The revision that the item starts from. With `None`, it is the caller's latest commit.
    pub from: Option<String>,
    /// The places in the list, from 0, of the items that must be done before this one starts.
    pub after: Vec<usize>,
    /// The agents that the call names for this item, by role.
    pub agents: Vec<(String, String)>,
    pub budget: Budget,
}

/// A `call` with `each`, which runs a workflow as a child run for each item of a list.
#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    /// The key of the workflow that runs for each item.
    pub workflow: String,
    pub items: Vec<BatchItem>,
    /// No new item starts after this many in a row were not done.
    pub stop_after: Option<u64>,
    /// Whether the calling state, or a caller above it, has a route for the outcome `error`.
    pub is_error_routed: bool,
    /// The number of items that run at once, each in its own worktree. With `None`, they run one
    /// by one in the caller's work tree.
    pub parallel: Option<u64>,
    /// The key of the workflow that runs in the caller's work tree after each item.
    pub then: Option<String>,
    /// The key of the workflow that tries each item's work while it waits for its `then`.
    pub queue: Option<String>,
    /// The key of the `while` workflow, and the time between its runs.
    pub condition: Option<(String, HumanDuration)>,
    /// The most attempts that one item gets.
    pub tries: u64,
    /// Whether the first item that is done cancels the others.
    pub stops_at_first: bool,
    /// Whether the caller deals with the items' work after the list has ended.
    pub keeps_work: bool,
}
