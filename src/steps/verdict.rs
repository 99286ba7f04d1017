//! A verdict: reading it strictly, and doing the counting.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::agent::closed_object;
use super::command::excerpt;
use crate::gates::rubric::Criterion;
use crate::machine::{Score, StepResult};
use crate::util::json::Json;

pub const KEYS: [&str; 1] = ["criteria_met"];

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    Pass,
    Fail,
    Unscorable,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Graded {
    /// The criterion's number in the prompt.
    pub id: usize,
    /// `unscorable` is for a criterion that is too vague to check; it leaves the count.
    pub verdict: Grade,
    /// What the judge saw: a file and line, or a command and its result.
    pub evidence: String,
}

/// A judge's answer. It is met if `criteria_met` is true, no criterion fails and, with a rubric, one passes.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    /// The change satisfies the question.
    pub criteria_met: bool,
    /// The facts behind the decision, and whatever is lacking.
    pub reason: String,
    /// With a rubric, each criterion once.
    #[serde(default)]
    pub criteria: Vec<Graded>,
}

/// A criterion with its number across all the rubrics that apply.
pub struct Numbered<'a> {
    pub id: usize,
    pub rubric: &'a str,
    pub criterion: &'a Criterion,
}

pub fn schema(has_criteria: bool) -> Json {
    let object =
        |properties: Json| closed_object(properties.as_object().cloned().unwrap_or_default());
    let graded = object(
        json!({"id": {"type": "integer"}, "evidence": {"type": "string"}, "verdict": {"type": "string", "enum": ["pass", "fail", "unscorable"]}}),
    );
    let mut properties = json!({"criteria": {"type": "array", "items": graded}, "reason": {"type": "string"}, "criteria_met": {"type": "boolean"}});
    if let (Some(properties), false) = (properties.as_object_mut(), has_criteria) {
        properties.shift_remove("criteria");
    }
    object(properties)
}

impl Verdict {
    /// The engine's own grades stand, whatever the judge says of those criteria.
    pub fn read(answer: Json, criteria: &[Numbered], by_engine: &[Graded]) -> Result<Self, String> {
        let mut verdict: Self =
            serde_json::from_value(answer).map_err(|error| error.to_string())?;
        if criteria.is_empty() {
            verdict.criteria_met &= verdict
                .criteria
                .drain(..)
                .all(|graded| graded.verdict != Grade::Fail);
        }
        verdict
            .criteria
            .retain(|graded| by_engine.iter().all(|own| own.id != graded.id));
        verdict.criteria.extend_from_slice(by_engine);
        verdict.criteria.sort_by_key(|graded| graded.id);
        for id in criteria.iter().map(|numbered| numbered.id) {
            match verdict
                .criteria
                .iter()
                .filter(|graded| graded.id == id)
                .count()
            {
                0 => return Err(format!("criterion {id} is not graded")),
                1 => {}
                _ => return Err(format!("criterion {id} is graded more than once")),
            }
        }
        match verdict
            .criteria
            .iter()
            .find(|graded| !(1..=criteria.len()).contains(&graded.id))
        {
            Some(stray) => Err(format!("there is no criterion {}", stray.id)),
            None => Ok(verdict),
        }
    }

    /// `judge` names the state among all that a commit may require.
    pub fn into_result(self, criteria: &[Numbered], judge: String) -> StepResult {
        let rows: Vec<(&Numbered, &Graded)> = self
            .criteria
            .iter()
            .filter_map(|graded| Some((criteria.get(graded.id.checked_sub(1)?)?, graded)))
            .collect();
        let with = |grade: Grade| {
            rows.iter()
                .filter(move |(_, graded)| graded.verdict == grade)
        };
        let unscorable: Vec<String> = with(Grade::Unscorable)
            .map(|(numbered, _)| {
                format!(
                    "{} {}. {}",
                    numbered.rubric, numbered.id, numbered.criterion.title
                )
            })
            .collect();
        let score = Score {
            passed: with(Grade::Pass).count(),
            scored: criteria.len() - unscorable.len(),
            unscorable,
        };
        let is_met = self.criteria_met
            && with(Grade::Fail).count() == 0
            && (criteria.is_empty() || score.passed > 0);
        let reason = match () {
            () if !criteria.is_empty() && score.scored == 0 => {
                format!("no criterion could be scored: {}", self.reason)
            }
            () if !is_met && self.reason.trim().is_empty() => {
                "the judge did not accept the work".into()
            }
            () => self.reason,
        };
        let reason = excerpt(&reason);
        let line = |(numbered, graded): &(&Numbered, &Graded)| {
            format!(
                "{}. {} ({}): {}",
                graded.id, numbered.criterion.title, graded.verdict, graded.evidence
            )
        };
        let row = |(numbered, graded): &(&Numbered, &Graded)| json!({"id": graded.id, "rubric": numbered.rubric, "title": numbered.criterion.title, "verdict": graded.verdict, "evidence": excerpt(&graded.evidence)});
        let shown = if criteria.is_empty() {
            format!("{}/1", u8::from(is_met))
        } else {
            format!("{}/{}", score.passed, score.scored)
        };
        let data = json!({"criteria_met": is_met, "reason": reason, "criteria": rows.iter().map(row).collect::<Vec<_>>(), "score": shown});
        let output = excerpt(
            &with(Grade::Fail)
                .chain(with(Grade::Unscorable))
                .map(line)
                .collect::<Vec<_>>()
                .join("\n"),
        );
        let mut result = StepResult {
            reason,
            output,
            data,
            ..if is_met {
                StepResult::ok()
            } else {
                StepResult::fail("")
            }
        };
        if !criteria.is_empty() {
            result.finding.scores.insert(judge, score);
        }
        result
    }
}
