//! The parts of a step's `data` that views show. No other view reads that JSON.

use serde::Serialize;

use crate::language::definition::StateKindName;
use crate::machine::StepResult;
use crate::util::json::{self, Json};

/// What a judge's verdict or a commit adds to a step's result.
#[derive(Default)]
pub struct ShownStepData<'a> {
    /// A judge's score, such as `4/5`.
    pub score: Option<&'a str>,
    pub criteria: Vec<ShownCriterion>,
    /// The id of the commit that the step made or landed.
    pub commit: Option<&'a str>,
    /// Whether the step says that its commit has no evidence behind it.
    pub is_unverified: bool,
}

/// One row of a judge's verdict.
#[derive(Serialize)]
pub struct ShownCriterion {
    pub id: String,
    pub title: String,
    pub verdict: String,
    pub evidence: String,
}

impl<'a> ShownStepData<'a> {
    /// Reads a result's data. `kind` is `None` if the start of the step was not seen.
    pub fn of(result: &'a StepResult, kind: Option<StateKindName>) -> Self {
        let data = &result.data;
        let criterion = |row: &Json| ShownCriterion {
            id: json::to_text(&row["id"]),
            title: json::to_text(&row["title"]),
            verdict: json::to_text(&row["verdict"]),
            evidence: json::to_text(&row["evidence"]),
        };
        let mut shown = Self {
            commit: data["sha"].as_str().filter(|id| !id.is_empty()),
            is_unverified: data["verified"] == "",
            ..Self::default()
        };
        if kind == Some(StateKindName::Judge) {
            shown.score = data["score"].as_str();
            let rows = data["criteria"].as_array().into_iter().flatten();
            shown.criteria = rows.map(criterion).collect();
        }
        shown
    }
}
