//! What the machine decided. These are stored in journals, so their JSON form is fixed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::language::definition::{Ending, Outcome, RouteTarget, StateKindName};
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::{CommitId, TreeId};
use crate::util::json::{Json, JsonMap};

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Fact {
    /// A workflow starts: the run's own, or a called one.
    Opened(WorkflowStarted),
    /// The work, the base or a live input is not as it was last seen.
    Observed {
        #[serde(default, skip_serializing_if = "is_default")]
        work: Option<TreeId>,
        #[serde(default, skip_serializing_if = "is_default")]
        base: Option<CommitId>,
        #[serde(default, skip_serializing_if = "is_default")]
        live: BTreeMap<String, String>,
    },
    /// A state's `max` has been worked out, for good.
    Capped { state: String, max: u64 },
    /// The intent to carry out a state.
    Entered(RunningStep),
    /// A state has been carried out, or skipped.
    Finished {
        state: String,
        #[serde(flatten)]
        result: Box<StepResult>,
    },
    /// The step in flight gives its visit back.
    Suspended,
    /// A state was not entered: it is `exhausted`, or `blocked` by its patience.
    Refused {
        state: String,
        #[cfg_attr(test, schemars(with = "String"))]
        outcome: Outcome,
        reason: String,
    },
    /// The way that was taken out of a state.
    Routed {
        to: RouteTarget,
        #[serde(default, skip_serializing_if = "is_default")]
        guard: Option<String>,
    },
    /// A workflow has ended.
    Closed(WorkflowResult),
    /// The run's own workflow was edited: these replace what it was opened with, and each `max` is worked out again.
    Reloaded(WorkflowStarted),
    /// A reload changed what this state checks, so its pass is no longer evidence.
    Revoked { workflow: String, state: String },
    /// A reload changed what this state had read from the config and the rubrics.
    Refreshed(RefreshedData),
    /// A blocked run gets fresh attempts, starting at this state.
    Retried { state: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Refresh"))]
pub struct RefreshedData {
    pub workflow: String,
    pub state: String,
    pub data: Json,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Opening"))]
pub struct WorkflowStarted {
    pub workflow: String,
    pub start: String,
    pub inputs: JsonMap,
    #[serde(flatten)]
    pub paths: PathGlobs,
}

/// Globs, from the project's root.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Paths"))]
#[serde(default)]
pub struct PathGlobs {
    pub protect: Vec<String>,
    pub records: Vec<String>,
    pub scratch: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Entry"))]
pub struct RunningStep {
    pub state: String,
    pub kind: StateKindName,
    /// Numbers the step's files. A step that is entered again after an interruption keeps it.
    pub step: u64,
    pub visit: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub once: bool,
    /// Its `if` and `requires` held, and it is carried out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub begun: bool,
    /// Present for a state with `patience`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub streak: Option<Streak>,
}

/// How many visits in a row led to the failure with this signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Streak {
    pub signature: u32,
    pub length: u64,
}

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
    /// It failed without telling anything, as by a time-out, so `expect: fail` does not make it a pass.
    #[serde(rename = "void", default, skip_serializing_if = "is_default")]
    pub is_void: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: Json,
    /// For the outcome `error`, the kind of the error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_kind: Option<ErrorKind>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub vars: JsonMap,
    /// The work as the step left it, if the step was watched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub work: Option<TreeId>,
    /// The id that the same work had before this step moved the base; its evidence carries over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub formerly: Option<TreeId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub finding: CheckDetails,
    /// The records and scratch of its child runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: PathGlobs,
    /// The commit that the step made the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<CommitId>,
}

impl StepResult {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            reason: reason.into(),
            output: String::new(),
            exit: None,
            is_void: false,
            data: Json::Null,
            error_kind: None,
            vars: JsonMap::new(),
            work: None,
            formerly: None,
            finding: CheckDetails::default(),
            kept: PathGlobs::default(),
            base: None,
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
    /// By judge, as `WORKFLOW#STATE`, so that no judge is counted twice.
    #[serde(skip_serializing_if = "is_default")]
    pub scores: BTreeMap<String, Score>,
    #[serde(skip_serializing_if = "is_default")]
    pub tests_changed: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Score {
    pub passed: usize,
    pub scored: usize,
    pub unscorable: Vec<String>,
}

/// Required states passed on exactly this tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Proof {
    pub tree: TreeId,
    #[serde(flatten)]
    pub finding: CheckDetails,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Conclusion"))]
pub struct WorkflowResult {
    /// `None` when an `error` goes up to a caller.
    pub ending: Option<Ending>,
    pub reason: String,
    pub outputs: JsonMap,
    #[serde(default, skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
}
