//! Reads a judge's verdict, and counts its grades. Nothing here has an effect.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::agent_call::json_answer;
use super::answer_schema::{field_schemas, strict_object_schema};
use super::command::excerpt;
use super::verdict_spelling::normalize;
use crate::agents::{AgentReply, AnswerKeys};
use crate::gates::rubric::Criterion;
use crate::language::definition::{Outcome, ReturnedFields};
use crate::machine::{JudgeScore, StepResult};
use crate::run::step_data::{CriterionData, Grade, JudgeData, StepData};
use crate::util::json::{Json, JsonMap};
use crate::util::text;

/// The keys that tell a verdict from other JSON in a reply.
pub(super) const IDENTIFYING_KEYS: AnswerKeys = AnswerKeys::AnySpelling(&["criteria_met"]);

const MAX_REMARK_CHARS: usize = 600;

/// A judge's answer. It is met if `criteria_met` is true, no criterion fails and, with a rubric,
/// one passes.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    /// The change satisfies the question.
    pub criteria_met: bool,
    /// The facts behind the decision, and whatever is lacking.
    pub reason: String,
    /// With a rubric, each criterion once.
    #[serde(default)]
    pub criteria: Vec<GradedCriterion>,
    /// Something that a person should know, and that does not count against the change.
    pub remark: Option<String>,
    /// Whether the engine gave this verdict, because a criterion's command failed.
    #[serde(skip)]
    pub is_by_commands: bool,
}

/// The grade of one criterion, and the evidence for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Graded"))]
pub struct GradedCriterion {
    /// The criterion's number in the prompt.
    pub id: usize,
    /// `unscorable` is for a criterion that is too vague to check; it is left out of the score.
    pub verdict: Grade,
    /// What the judge saw: a file and line, or a command and its result.
    pub evidence: String,
}

impl GradedCriterion {
    pub(super) fn is_failed(&self) -> bool {
        self.verdict == Grade::Fail
    }
}

/// A criterion with its number across all the rubrics that apply. The numbers start at 1.
pub(super) struct NumberedCriterion<'a> {
    pub id: usize,
    /// The name of its rubric.
    pub rubric: &'a str,
    pub criterion: &'a Criterion,
}

impl NumberedCriterion<'_> {
    /// Returns whether the engine grades the criterion by running commands, in place of the judge.
    pub fn has_commands(&self) -> bool {
        !self.criterion.commands.is_empty()
    }
}

/// Returns the JSON Schema of the judge's answer. It asks for `criteria` only if the judge has any
/// to grade.
pub(super) fn answer_schema(criteria: &[NumberedCriterion], returns: &ReturnedFields) -> Json {
    let mut properties = field_schemas(returns);
    if !criteria.iter().all(NumberedCriterion::has_commands) {
        let grades = json!({"type": "string", "enum": ["pass", "fail", "unscorable"]});
        let graded = strict_object_schema(JsonMap::from_iter([
            ("id".into(), json!({"type": "integer"})),
            ("evidence".into(), json!({"type": "string"})),
            ("verdict".into(), grades),
        ]));
        properties.insert("criteria".into(), json!({"type": "array", "items": graded}));
    }
    properties.insert("reason".into(), json!({"type": "string"}));
    // A strict schema requires every property, so an optional one is one that may be null.
    properties.insert("remark".into(), json!({"type": ["string", "null"]}));
    properties.insert("criteria_met".into(), json!({"type": "boolean"}));
    strict_object_schema(properties)
}

impl Verdict {
    /// Reads a judge's answer, in which each of `criteria` must be graded exactly once. The error
    /// is a complaint for the next prompt.
    ///
    /// The `engine_grades` stand, whatever the judge says of those criteria.
    pub(super) fn read(
        answer: &Json,
        criteria: &[NumberedCriterion],
        engine_grades: &[GradedCriterion],
    ) -> Result<Self, String> {
        let mut verdict: Self =
            serde_json::from_value(normalize(answer)?).map_err(|error| error.to_string())?;
        let grades = &mut verdict.criteria;
        if criteria.is_empty() {
            // The judge may have made up criteria. They are dropped, but a failure still counts.
            if grades.iter().any(GradedCriterion::is_failed) {
                verdict.criteria_met = false;
            }
            grades.clear();
        }
        grades.retain(|graded| engine_grades.iter().all(|own| own.id != graded.id));
        grades.extend_from_slice(engine_grades);
        grades.sort_by_key(|graded| graded.id);

        for id in criteria.iter().map(|numbered| numbered.id) {
            match grades.iter().filter(|graded| graded.id == id).count() {
                0 => return Err(format!("criterion {id} is not graded")),
                1 => {}
                _ => return Err(format!("criterion {id} is graded more than once")),
            }
        }
        let known_ids = 1..=criteria.len();
        if let Some(unknown) = grades.iter().find(|graded| !known_ids.contains(&graded.id)) {
            return Err(format!("there is no criterion {}", unknown.id));
        }
        Ok(verdict)
    }

    /// Counts the grades, and makes the step's result.
    ///
    /// The score is filed under `score_key`, which tells this state from the other judges that a
    /// commit may require.
    pub(super) fn into_result(
        self,
        criteria: &[NumberedCriterion],
        score_key: String,
    ) -> StepResult {
        let has_rubric = !criteria.is_empty();
        let mut rows = join_grades(criteria, self.criteria);
        let score = count_score(&rows, criteria.len());
        let has_failure = with_grade(&rows, Grade::Fail).next().is_some();
        let is_met = self.criteria_met && !has_failure && (!has_rubric || score.passed > 0);

        let reason = if has_rubric && score.scored == 0 {
            format!("no criterion could be scored: {}", self.reason)
        } else if !is_met && self.reason.trim().is_empty() {
            "the judge did not accept the work".into()
        } else {
            self.reason
        };
        let outcome = if is_met { Outcome::Ok } else { Outcome::Fail };
        let mut result = StepResult::new(outcome, excerpt(&reason));
        result.output = excerpt(&describe_unmet(&rows));

        for row in &mut rows {
            row.evidence = excerpt(&row.evidence);
        }
        let data = JudgeData {
            criteria_met: is_met,
            reason: result.reason.clone(),
            criteria: rows,
            score: if has_rubric {
                format!("{}/{}", score.passed, score.scored)
            } else {
                format!("{}/1", u8::from(is_met))
            },
            remark: self.remark.as_deref().and_then(short_remark),
            by_commands: self.is_by_commands,
        };
        result.data = data.to_json();
        if has_rubric {
            result.details.scores.insert(score_key, score);
        }
        result
    }
}

/// Returns the remark as one short line, or `None` if it is blank.
fn short_remark(remark: &str) -> Option<String> {
    let line = text::one_line(&text::printable(remark));
    (!line.is_empty()).then(|| text::truncate(&line, MAX_REMARK_CHARS))
}

/// Puts each grade together with the rubric and the title of its criterion.
fn join_grades(criteria: &[NumberedCriterion], grades: Vec<GradedCriterion>) -> Vec<CriterionData> {
    let join = |graded: GradedCriterion| {
        let numbered = criteria.get(graded.id.checked_sub(1)?)?;
        Some(CriterionData {
            id: graded.id,
            rubric: numbered.rubric.to_owned(),
            title: numbered.criterion.title.clone(),
            verdict: graded.verdict,
            evidence: graded.evidence,
        })
    };
    grades.into_iter().filter_map(join).collect()
}

fn with_grade(rows: &[CriterionData], grade: Grade) -> impl Iterator<Item = &CriterionData> {
    rows.iter().filter(move |row| row.verdict == grade)
}

/// Counts the passes out of `total` criteria. An unscorable criterion is left out of the total, and
/// one that was never graded is not.
fn count_score(rows: &[CriterionData], total: usize) -> JudgeScore {
    let unscorable: Vec<String> = with_grade(rows, Grade::Unscorable)
        .map(|row| format!("{} {}. {}", row.rubric, row.id, row.title))
        .collect();
    JudgeScore {
        passed: with_grade(rows, Grade::Pass).count(),
        scored: total - unscorable.len(),
        unscorable,
    }
}

/// Lists the criteria that failed and then those that were unscorable, each with its evidence.
fn describe_unmet(rows: &[CriterionData]) -> String {
    let lines: Vec<String> = with_grade(rows, Grade::Fail)
        .chain(with_grade(rows, Grade::Unscorable))
        .map(|row| {
            format!(
                "{}. {} ({}): {}",
                row.id, row.title, row.verdict, row.evidence
            )
        })
        .collect();
    lines.join("\n")
}

/// Returns the JSON Schema of a verdict with no rubric.
pub fn plain_schema() -> Json {
    answer_schema(&[], &ReturnedFields::new())
}

/// Checks that a reply holds a verdict with no rubric. An error says what is wrong with it.
pub fn read_plain(reply: &AgentReply, prompt: &str) -> Result<(), String> {
    Verdict::read(&json_answer(reply, prompt, IDENTIFYING_KEYS)?, &[], &[]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::Grade::{Fail, Pass, Unscorable};
    use super::*;

    const SCORE_KEY: &str = "task#judge";

    fn graded(id: usize, verdict: Grade) -> GradedCriterion {
        GradedCriterion {
            id,
            verdict,
            evidence: format!("evidence {id}"),
        }
    }

    /// Makes an answer in which the judge accepts the work, whatever its grades are.
    fn accepting(grades: &[(usize, Grade)]) -> Json {
        let grades: Vec<_> = grades
            .iter()
            .map(|&(id, grade)| graded(id, grade))
            .collect();
        json!({"criteria_met": true, "reason": "because", "criteria": grades})
    }

    /// Calls `test` with this many criteria, all from the rubric `code`.
    fn with_criteria<T>(count: usize, test: impl FnOnce(&[NumberedCriterion]) -> T) -> T {
        let criterion = Criterion {
            title: "Title".into(),
            text: "Text".into(),
            commands: Vec::new(),
        };
        let numbered = |id| NumberedCriterion {
            id,
            rubric: "code",
            criterion: &criterion,
        };
        test(&(1..=count).map(numbered).collect::<Vec<_>>())
    }

    fn result_of(answer: Json, count: usize, engine_grades: &[GradedCriterion]) -> StepResult {
        with_criteria(count, |criteria| {
            let verdict = Verdict::read(&answer, criteria, engine_grades).unwrap();
            verdict.into_result(criteria, SCORE_KEY.into())
        })
    }

    fn complaint_about(answer: Json, count: usize) -> String {
        with_criteria(count, |criteria| {
            Verdict::read(&answer, criteria, &[]).unwrap_err()
        })
    }

    fn score_of(result: &StepResult) -> String {
        JudgeData::from_result(result).unwrap().score
    }

    #[test]
    fn an_answer_without_a_reason_is_refused() {
        let complaint = complaint_about(json!({"criteria_met": true}), 0);
        assert_eq!(complaint, "missing field `reason`");
    }

    #[test]
    fn a_remark_is_kept_and_does_not_count_against_the_work() {
        let answer = json!({"criteria_met": true, "reason": "fine", "remark": "It is\nslow."});
        let result = result_of(answer, 0, &[]);
        assert_eq!(result.outcome, Outcome::Ok);
        assert_eq!(result.data["remark"], "It is slow.");
    }

    #[test]
    fn every_criterion_must_be_graded() {
        let complaint = complaint_about(accepting(&[(1, Pass)]), 2);
        assert_eq!(complaint, "criterion 2 is not graded");
    }

    #[test]
    fn a_criterion_may_not_be_graded_twice() {
        let complaint = complaint_about(accepting(&[(1, Pass), (1, Pass)]), 1);
        assert_eq!(complaint, "criterion 1 is graded more than once");
    }

    #[test]
    fn a_grade_for_an_unknown_criterion_is_refused() {
        for id in [0, 2] {
            let complaint = complaint_about(accepting(&[(1, Pass), (id, Pass)]), 1);
            assert_eq!(complaint, format!("there is no criterion {id}"));
        }
    }

    #[test]
    fn the_engines_grade_replaces_the_judges() {
        let result = result_of(accepting(&[(1, Pass), (2, Pass)]), 2, &[graded(1, Fail)]);
        assert_eq!(result.outcome, Outcome::Fail);
        assert_eq!(score_of(&result), "1/2");
    }

    #[test]
    fn the_judge_need_not_grade_what_the_engine_graded() {
        let result = result_of(accepting(&[(2, Pass)]), 2, &[graded(1, Pass)]);
        assert_eq!(result.outcome, Outcome::Ok);
        assert_eq!(score_of(&result), "2/2");
    }

    #[test]
    fn without_a_rubric_the_judges_decision_is_the_score() {
        let result = result_of(json!({"criteria_met": true, "reason": "fine"}), 0, &[]);
        assert_eq!(result.outcome, Outcome::Ok);
        assert_eq!(score_of(&result), "1/1");
        assert!(result.details.scores.is_empty());
    }

    #[test]
    fn without_a_rubric_a_failed_criterion_that_the_judge_made_up_still_fails() {
        let result = result_of(accepting(&[(1, Pass), (2, Fail)]), 0, &[]);
        assert_eq!(result.outcome, Outcome::Fail);
        assert_eq!(score_of(&result), "0/1");
    }

    #[test]
    fn one_failed_criterion_outweighs_the_judges_acceptance() {
        let result = result_of(accepting(&[(1, Pass), (2, Fail)]), 2, &[]);
        assert_eq!(result.outcome, Outcome::Fail);
        assert!(!JudgeData::from_result(&result).unwrap().criteria_met);
    }

    #[test]
    fn the_judge_may_reject_work_that_passes_every_criterion() {
        let answer = json!({"criteria_met": false, "reason": "no", "criteria": [graded(1, Pass)]});
        let result = result_of(answer, 1, &[]);
        assert_eq!(result.outcome, Outcome::Fail);
        assert_eq!(score_of(&result), "1/1");
    }

    #[test]
    fn an_unscorable_criterion_is_left_out_of_the_score() {
        let result = result_of(accepting(&[(1, Pass), (2, Unscorable)]), 2, &[]);
        assert_eq!(result.outcome, Outcome::Ok);
        assert_eq!(score_of(&result), "1/1");
        let score = &result.details.scores[SCORE_KEY];
        assert_eq!(score.unscorable, ["code 2. Title"]);
    }

    #[test]
    fn a_rubric_in_which_nothing_can_be_scored_is_not_met() {
        let result = result_of(accepting(&[(1, Unscorable)]), 1, &[]);
        assert_eq!(result.outcome, Outcome::Fail);
        assert_eq!(result.reason, "no criterion could be scored: because");
    }

    #[test]
    fn criteria_that_were_never_graded_stay_in_the_score() {
        let verdict = Verdict {
            criteria_met: false,
            reason: "a command failed".into(),
            criteria: vec![graded(1, Pass), graded(2, Fail)],
            remark: None,
            is_by_commands: true,
        };
        let result = with_criteria(3, |criteria| {
            verdict.into_result(criteria, SCORE_KEY.into())
        });
        assert_eq!(score_of(&result), "1/3");
    }

    #[test]
    fn a_rejection_always_has_a_reason() {
        let result = result_of(json!({"criteria_met": false, "reason": " "}), 0, &[]);
        assert_eq!(result.reason, "the judge did not accept the work");
    }

    #[test]
    fn the_output_lists_failures_before_unscorable_criteria() {
        let result = result_of(accepting(&[(1, Unscorable), (2, Pass), (3, Fail)]), 3, &[]);
        let expected = "3. Title (fail): evidence 3\n1. Title (unscorable): evidence 1";
        assert_eq!(result.output, expected);
    }

    #[test]
    fn the_data_has_the_form_that_journals_store() {
        let result = result_of(accepting(&[(1, Pass)]), 1, &[]);
        let expected = concat!(
            r#"{"criteria_met":true,"reason":"because","criteria":[{"id":1,"rubric":"code","#,
            r#""title":"Title","verdict":"pass","evidence":"evidence 1"}],"score":"1/1"}"#,
        );
        assert_eq!(result.data.to_string(), expected);
    }
}
