//! Outcomes, and the routes that lead from them to a state or an ending.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::language::definition::node::SpannedString;
use crate::language::definition::span::Spanned;

/// How a visit to a state ended. The outcome decides where the run goes next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[serde(from = "String", into = "String")]
pub enum Outcome {
    Ok,
    Fail,
    /// The state's `if` was false, or its action had nothing to act on.
    Skipped,
    /// The state's `requires` had passed, but the work has changed since.
    Stale,
    /// The state was entered with its `max` used up.
    Exhausted,
    /// An agent gave up or ran out of `patience`, or a called workflow ended `blocked`.
    Blocked,
    /// The step could not be carried out.
    Error,
    /// A person gave this answer to an `ask`.
    #[strum(default)]
    Choice(String),
}

impl Outcome {
    /// Returns the outcome of an answer to an `ask`, where `yes` is `ok` and `no` is `fail`.
    pub fn from_choice(choice: &str) -> Self {
        match choice {
            "yes" => Self::Ok,
            "no" => Self::Fail,
            other => Self::from(other),
        }
    }
}

impl From<String> for Outcome {
    fn from(name: String) -> Self {
        Self::from(name.as_str())
    }
}

impl From<Outcome> for String {
    fn from(outcome: Outcome) -> Self {
        outcome.to_string()
    }
}

/// One place that an outcome can lead to. The first of an outcome's routes whose guard is true is
/// taken.
#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    /// The expression under `if`. A route with no guard is always taken.
    pub guard: Option<SpannedString>,
    pub to: Spanned<RouteTarget>,
}

/// Where a route leads: an ending, or the name of a state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Target"))]
#[serde(untagged)]
pub enum RouteTarget {
    End(Ending),
    State(String),
}

impl fmt::Display for RouteTarget {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::End(ending) => ending.fmt(formatter),
            Self::State(name) => formatter.write_str(name),
        }
    }
}

/// How a workflow ended.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Done,
    Failed,
    Blocked,
}
