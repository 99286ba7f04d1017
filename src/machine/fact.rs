//! The decisions that the machine makes. They are stored in journals, so their JSON form is fixed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::language::definition::{Ending, Outcome, RouteTarget, StateKindName};
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::{CommitId, TreeId};
use crate::util::json::{Json, JsonMap};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One decision of the machine. A run's state is the result of applying its facts in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Fact {
    /// A workflow has started. It is the run's own workflow or a called one.
    Opened(WorkflowStarted),
    /// The work, the base or a live input has changed. Only what has changed is present.
    Observed {
        #[serde(default, skip_serializing_if = "is_default")]
        work: Option<TreeId>,
        #[serde(default, skip_serializing_if = "is_default")]
        base: Option<CommitId>,
        #[serde(default, skip_serializing_if = "is_default")]
        live: BTreeMap<String, String>,
    },
    /// A state's `max` has been evaluated. It keeps this value until a reload or a retry.
    Capped { state: String, max: u64 },
    /// A state has been entered. This is recorded before its step is carried out.
    Entered(RunningStep),
    /// A state has been carried out, or skipped.
    Finished {
        state: String,
        #[serde(flatten)]
        result: Box<StepResult>,
    },
    /// The running step did not finish. Its visit does not count, and its state is entered again.
    Suspended,
    /// A state was not entered, because it is `exhausted` or is `blocked` by its patience.
    Refused {
        state: String,
        #[cfg_attr(test, schemars(with = "String"))]
        outcome: Outcome,
        reason: String,
    },
    /// A route was taken out of a state.
    Routed {
        to: RouteTarget,
        #[serde(default, skip_serializing_if = "is_default")]
        guard: Option<String>,
    },
    /// The workflow's ending has been decided, and the states under `finally` run from `state` on.
    Decided {
        ending: Ending,
        reason: String,
        state: String,
    },
    /// A state under `finally` did not succeed, which does not change the ending.
    Overlooked { state: String, reason: String },
    /// A workflow has ended.
    Closed(WorkflowResult),
    /// The definition was reloaded. These values replace those that the run's own workflow was
    /// opened with, and each `max` is evaluated again.
    Reloaded(WorkflowStarted),
    /// A reload changed what this state checks, so its pass is no longer evidence.
    Revoked { workflow: String, state: String },
    /// A reload changed what this state had read from the config and the rubrics.
    Refreshed(RefreshedData),
    /// A blocked run gets fresh attempts, starting at this state.
    Retried { state: String },
}

/// The new `data` of a state whose result was taken from the config and the rubrics.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Refresh"))]
pub struct RefreshedData {
    pub workflow: String,
    pub state: String,
    pub data: Json,
}

/// The values that a workflow starts with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Opening"))]
pub struct WorkflowStarted {
    /// The workflow's key.
    pub workflow: String,
    /// The name of its first state.
    pub start: String,
    pub inputs: JsonMap,
    #[serde(flatten)]
    pub paths: PathGlobs,
}

/// The globs that say how files are treated. They start at the project's root.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Paths"))]
#[serde(default)]
pub struct PathGlobs {
    pub protect: Vec<String>,
    pub records: Vec<String>,
    pub scratch: Vec<String>,
}

/// A step whose state has been entered, and that has no result yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Entry"))]
pub struct RunningStep {
    pub state: String,
    pub kind: StateKindName,
    /// The number of the step, which names its files. A step that is entered again after an
    /// interruption keeps its number.
    pub step: u64,
    /// The number of this visit to the state, from 1.
    pub visit: u64,
    /// The number of the last visit that the state's `max` allows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: Option<String>,
    /// Whether a person has to decide before the step is started a second time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub once: bool,
    /// Whether the state's `if` and `requires` held, so that the step is carried out.
    #[serde(rename = "begun", default, skip_serializing_if = "is_default")]
    pub has_begun: bool,
    /// The streak so far. Only a state with `patience` has one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub streak: Option<FailureStreak>,
}

/// The number of visits in a row that led to the failure with this signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Streak"))]
pub struct FailureStreak {
    pub signature: u32,
    pub length: u64,
}

/// How a step ended, and what it produced.
///
/// The engine makes one for each job. Templates read a part of it as `states.NAME`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StepResult {
    #[cfg_attr(test, schemars(with = "String"))]
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit: Option<i32>,
    /// Whether the step failed in a way that says nothing about the work, as in a time-out.
    /// `expect: fail` does not turn such a failure into a pass.
    #[serde(rename = "void", default, skip_serializing_if = "is_default")]
    pub is_inconclusive: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Json,
    /// For the outcome `error`, the kind of the error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_kind: Option<ErrorKind>,
    /// The variables that a `set` state assigns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vars: JsonMap,
    /// The work as the step left it, if the step was watched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub work: Option<TreeId>,
    /// The id that the same work had before this step moved the base. The evidence for that id
    /// carries over to `work`.
    #[serde(rename = "formerly", default, skip_serializing_if = "is_default")]
    pub previous_work_id: Option<TreeId>,
    #[serde(rename = "finding", default, skip_serializing_if = "is_default")]
    pub details: CheckDetails,
    /// The globs of the records and scratch of the step's child runs.
    #[serde(rename = "kept", default, skip_serializing_if = "is_default")]
    pub child_globs: PathGlobs,
    /// The commit that the step made the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<CommitId>,
    /// The results of the checks of a `together` state.
    #[serde(default, skip_serializing_if = "is_default")]
    pub members: Vec<MemberResult>,
}

/// The result of one of the checks of a `together` state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MemberResult {
    pub state: String,
    pub result: StepResult,
}

impl StepResult {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            reason: reason.into(),
            output: String::new(),
            exit: None,
            is_inconclusive: false,
            data: Json::Null,
            error_kind: None,
            vars: JsonMap::new(),
            work: None,
            previous_work_id: None,
            details: CheckDetails::default(),
            child_globs: PathGlobs::default(),
            base: None,
            members: Vec::new(),
        }
    }

    pub fn ok() -> Self {
        Self::new(Outcome::Ok, "")
    }

    pub fn fail(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Fail, reason)
    }

    /// Makes the result with the outcome `error`.
    pub fn error(error: &Error) -> Self {
        Self {
            error_kind: Some(error.kind),
            ..Self::new(Outcome::Error, error.full_text())
        }
    }

    pub fn with_data(self, data: Json) -> Self {
        Self { data, ..self }
    }
}

/// What a check learned about a tree, beyond passing or failing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Finding"))]
#[serde(default)]
pub struct CheckDetails {
    /// The score of each judge. The key is `WORKFLOW#STATE`, so that no judge is counted twice.
    #[serde(skip_serializing_if = "is_default")]
    pub scores: BTreeMap<String, JudgeScore>,
    /// The test files that the work changes.
    #[serde(skip_serializing_if = "is_default")]
    pub tests_changed: Vec<String>,
    /// The tests that failed before the work, and still do.
    #[serde(skip_serializing_if = "is_default")]
    pub known_failures: Vec<String>,
}

/// How many of its criteria one judge found to be met.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Score"))]
pub struct JudgeScore {
    pub passed: usize,
    pub scored: usize,
    pub unscorable: Vec<String>,
}

/// The evidence that all required states passed on exactly this tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Proof {
    pub tree: TreeId,
    #[serde(flatten)]
    pub details: CheckDetails,
}

/// How a workflow ended, and what it returns to its caller.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Conclusion"))]
pub struct WorkflowResult {
    /// The ending is `None` if the outcome `error` goes up to a caller.
    pub ending: Option<Ending>,
    pub reason: String,
    /// For an `error` that goes up to a caller, the kind of the error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_kind: Option<ErrorKind>,
    pub outputs: JsonMap,
    /// The proof of the workflow's `requires`, if it has any and ended `done`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
}
