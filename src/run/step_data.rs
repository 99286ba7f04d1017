//! The `data` of `agent`, `judge`, `commit` and `ask` steps.
//!
//! Journals store it and templates read it, so the names and the order of the fields are fixed.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::machine::StepResult;
use crate::util::ids::CommitId;
use crate::util::json::{self, Json};

/// A typed form of [`StepResult::data`].
pub trait StepData: Serialize + DeserializeOwned {
    /// Reads the data of a result. Returns `None` if it has no data, or data of another shape.
    fn from_result(result: &StepResult) -> Option<Self> {
        Self::deserialize(&result.data).ok()
    }

    fn to_json(&self) -> Json {
        json!(self)
    }
}

/// The data of an `agent` step that has no `returns`. It is the agent's own account, from the lines
/// that it marked in its reply, and nothing has checked it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentData {
    /// What it assumed, what it has not tested, and other limits.
    pub caveats: Vec<String>,
    /// A subject for the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// What it changed, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// What it needs to know from a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// Why nothing had to be changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged: Option<String>,
    /// The test that it holds to be wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispute: Option<String>,
}

impl StepData for AgentData {}

/// The data of a `judge` step that reached a verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JudgeData {
    /// Whether the verdict is met, by the engine's count and not only by the judge's word.
    pub criteria_met: bool,
    #[serde(default)]
    pub reason: String,
    /// The graded criteria. There are none without a rubric.
    #[serde(default)]
    pub criteria: Vec<CriterionData>,
    /// The criteria that passed out of those that could be scored, such as `2/3`. Without a rubric
    /// it is `1/1` or `0/1`.
    pub score: String,
    /// What the judge wants a person to know, although it does not count against the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// Whether a criterion's command failed, so that the judge was not asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_commands: bool,
}

impl StepData for JudgeData {}

/// One criterion of a rubric, and how it was graded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CriterionData {
    /// The criterion's number across all the rubrics that apply, from 1.
    pub id: usize,
    pub rubric: String,
    pub title: String,
    pub verdict: Grade,
    pub evidence: String,
}

/// The grade of one criterion.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    Pass,
    Fail,
    Unscorable,
}

/// The data of a `commit` step that made a commit. The data of an action that puts a commit on a
/// branch has these fields too, so it can be read as this type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommitData {
    pub sha: CommitId,
    /// The score in the commit's `Loop-Verified` trailer, such as `3/3`.
    #[serde(default, with = "json::empty_as_none")]
    pub verified: Option<String>,
}

impl StepData for CommitData {}

/// The data of a `commit` step that a git hook refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefusedCommitData {
    pub refused: CommitPart,
}

impl StepData for RefusedCommitData {}

/// The part of a commit that a git hook can refuse.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CommitPart {
    Work,
    Message,
}

/// The data of a step that wrote a note to the vault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NoteData {
    pub slug: String,
    /// Whether the lesson was confirmed.
    pub verified: bool,
}

impl StepData for NoteData {}

/// The data of an `ask` step that was answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AskData {
    /// The choice that was made, or the text of the answer if the question has no choices.
    pub choice: String,
}

impl StepData for AskData {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unverified_commit_is_stored_with_empty_text() {
        let data = CommitData {
            sha: CommitId::new("abc"),
            verified: None,
        };
        let result = StepResult::ok().with_data(data.to_json());
        assert_eq!(result.data.to_string(), r#"{"sha":"abc","verified":""}"#);
        assert_eq!(CommitData::from_result(&result), Some(data));
    }

    #[test]
    fn a_refused_commit_is_not_read_as_a_commit() {
        let data = RefusedCommitData {
            refused: CommitPart::Message,
        };
        let result = StepResult::fail("").with_data(data.to_json());
        assert_eq!(result.data, json!({"refused": "message"}));
        assert_eq!(CommitData::from_result(&result), None);
    }
}
