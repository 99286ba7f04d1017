//! What the machine asks of whoever drives it. Every template in here is already rendered.

use serde::{Deserialize, Serialize};

use super::fact::Proof;
use crate::language::definition::{Action, CommitScope, ValueType};
use crate::language::template::ShellScript;
use crate::util::duration::HumanDuration;
use crate::util::error::Error;
use crate::util::json::{Json, JsonMap};

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Answer with `Input::Continue`.
    Continue,
    /// Read the live inputs and, if `work`, snapshot the work. Answer with `Input::Observed`.
    Observe {
        work: bool,
    },
    /// Answer with `Input::Performed` or `Input::Interrupted`.
    Perform(Box<Job>),
    Pause(Error),
    End,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub workflow: String,
    pub state: String,
    pub step: u64,
    pub visit: u64,
    /// This step was started before and cut short.
    pub is_resumed: bool,
    /// Its result is evidence, and must name the tree it holds for.
    pub is_check: bool,
    pub limits: StepTimeouts,
    pub env: Vec<(String, String)>,
    pub once: bool,
    pub protect: Vec<String>,
    pub readonly: bool,
    pub kind: JobKind,
}

/// What a `call` passes down to every step under it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InheritedOptions {
    pub limits: StepTimeouts,
    pub env: Vec<(String, String)>,
    pub once: bool,
}

/// The state's own time-outs, where it has them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct StepTimeouts {
    pub timeout: Option<HumanDuration>,
    pub idle: Option<HumanDuration>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum JobKind {
    Run {
        command: CommandLine,
        parse_json: bool,
    },
    Agent {
        prompt: String,
        role: String,
        returns: Vec<(String, ValueType)>,
        is_optional: bool,
    },
    Judge {
        prompt: String,
        role: String,
        rubrics: Vec<String>,
    },
    Commit(CommitRequest),
    /// With no choices, any text answers it.
    Ask {
        question: String,
        choices: Vec<String>,
    },
    Each(Batch),
    /// Only in a rehearsal: a call that is not followed, with its inputs.
    Call(JsonMap),
    Action {
        action: Action,
        arguments: JsonMap,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct CommitRequest {
    pub message: String,
    pub trailers: Vec<(String, String)>,
    pub proof: Option<Proof>,
    pub scope: CommitScope,
}

#[derive(Debug, Clone, PartialEq)]
pub enum CommandLine {
    Shell(ShellScript),
    Argv(Vec<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct BatchItem {
    pub item: Json,
    pub inputs: JsonMap,
    /// What `with` gives the `then` workflow; the runner adds how the item ended.
    pub then_inputs: JsonMap,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    pub workflow: String,
    pub items: Vec<BatchItem>,
    pub stop_after: Option<u64>,
    pub errors_routed: bool,
    /// `None` runs the items in the caller's work tree.
    pub parallel: Option<u64>,
    /// The commit that items start from, where it is not the caller's latest.
    pub from: Option<String>,
    pub then: Option<String>,
    pub tries: u64,
}
