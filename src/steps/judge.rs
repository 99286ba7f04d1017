//! Performs `judge` states: a fresh agent grades the diff, by the rubrics if there are any.

use serde_json::json;

use super::agent_call::{AgentCall, MAX_ASKS, call_agent, json_answer};
use super::answer_schema::field_descriptions;
use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use super::judged_diff::{JudgedDiff, write_diffs};
use super::prompt::render_engine_prompt;
use super::verdict::{self, GradedCriterion, NumberedCriterion, Verdict};
use super::watching::run_as_check;
use crate::gates::rubric::{Rubric, RubricSet};
use crate::language::definition::{Outcome, read_returned_fields};
use crate::machine::{JudgeJob, StepResult};
use crate::run::step_data::Grade;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::TreeId;
use crate::util::json::{Json, JsonMap};
use crate::util::text;
use crate::workspace::WritePolicy;

/// What is left to do for a `judge` state once the engine has done its own part.
pub(super) enum Grading<'a> {
    /// The result is known without the judge.
    Decided(Box<StepResult>),
    Open(JudgeQuestion<'a>),
}

/// All that a judge is to be asked. Asking needs no workspace.
pub(super) struct JudgeQuestion<'a> {
    job: &'a JudgeJob,
    criteria: Vec<NumberedCriterion<'a>>,
    engine_grades: Vec<GradedCriterion>,
    prompt_values: Json,
    work: TreeId,
    has_empty_diff: bool,
}

/// Grades the work. The engine first grades the criteria that have commands, and the judge is
/// called only if they all pass.
pub fn perform(context: &mut StepContext, job: &JudgeJob) -> OrHalt<StepResult> {
    let rubrics = context.rubrics;
    match prepare(context, job, rubrics)? {
        Grading::Decided(result) => Ok(*result),
        Grading::Open(question) => question.ask(context),
    }
}

/// Runs the criteria's commands, and writes the diff.
pub(super) fn prepare<'a>(
    context: &mut StepContext,
    job: &'a JudgeJob,
    all_rubrics: &'a RubricSet,
) -> OrHalt<Grading<'a>> {
    let rubrics: Vec<&Rubric> = job
        .rubrics
        .iter()
        .map(|name| all_rubrics.get(name))
        .collect::<Result<_>>()
        .map_err(Halt::Error)?;
    let criteria = number_criteria(&rubrics);

    let mut engine_grades = Vec::new();
    if criteria.iter().any(NumberedCriterion::has_commands) {
        let check = run_as_check(context, |context| {
            engine_grades = grade_by_commands(context, &criteria)?;
            Ok(StepResult::ok())
        })?;
        if check.outcome != Outcome::Ok {
            return Ok(Grading::Decided(Box::new(check)));
        }
        if engine_grades.iter().any(GradedCriterion::is_failed) {
            let verdict = Verdict {
                criteria_met: false,
                reason: "a criterion's command failed".into(),
                criteria: engine_grades,
                remark: None,
                is_by_commands: true,
            };
            return Ok(Grading::Decided(Box::new(StepResult {
                work: check.work,
                ..verdict.into_result(&criteria, score_key(context))
            })));
        }
    }

    let work = context.workspace()?.work()?.tree;
    let diffs = write_diffs(context, job, &work)?;
    let has_empty_diff = diffs.iter().any(JudgedDiff::is_empty);
    if let Some(since) = job
        .since
        .as_ref()
        .filter(|_| has_empty_diff && job.commits.is_none())
    {
        return Ok(Grading::Decided(Box::new(StepResult {
            is_inconclusive: true,
            work: Some(work),
            ..StepResult::fail(format!(
                "nothing has changed since `{since}`, so there is nothing to judge"
            ))
        })));
    }
    let prompt_values = json!({
        "bulk": context.warn_of_bulk()?,
        "prompt": job.prompt.trim(),
        "rubrics": rubrics_for_prompt(&rubrics, &criteria),
        "asked": ids_for_judge(&criteria),
        "diffs": diffs,
        "is_numbered": job.commits.is_some(),
        "fields": field_descriptions(&job.returns),
    });
    Ok(Grading::Open(JudgeQuestion {
        job,
        criteria,
        engine_grades,
        prompt_values,
        work,
        has_empty_diff,
    }))
}

/// Returns the key that tells this state's score from those of other judges.
fn score_key(context: &StepContext) -> String {
    format!("{}#{}", context.job.workflow, context.job.state)
}

fn number_criteria<'a>(rubrics: &[&'a Rubric]) -> Vec<NumberedCriterion<'a>> {
    let mut numbered = Vec::new();
    for rubric in rubrics {
        for criterion in &rubric.criteria {
            numbered.push(NumberedCriterion {
                id: numbered.len() + 1,
                rubric: &rubric.name,
                criterion,
            });
        }
    }
    numbered
}

/// Grades each criterion that has commands by their exit codes.
fn grade_by_commands(
    context: &StepContext,
    criteria: &[NumberedCriterion],
) -> OrHalt<Vec<GradedCriterion>> {
    let mut grades = Vec::new();
    for numbered in criteria.iter().filter(|numbered| numbered.has_commands()) {
        let commands = &numbered.criterion.commands;
        grades.push(match context.first_failure(commands)? {
            None => GradedCriterion {
                id: numbered.id,
                verdict: Grade::Pass,
                evidence: format!("`{}` exited 0", commands.join("`, `")),
            },
            Some(result) => GradedCriterion {
                id: numbered.id,
                verdict: Grade::Fail,
                evidence: text::paragraphs([result.reason.as_str(), &result.output]),
            },
        });
    }
    Ok(grades)
}

/// Returns the numbers of the criteria that the judge has to grade.
fn ids_for_judge(criteria: &[NumberedCriterion]) -> Vec<usize> {
    criteria
        .iter()
        .filter(|numbered| !numbered.has_commands())
        .map(|numbered| numbered.id)
        .collect()
}

fn rubrics_for_prompt(rubrics: &[&Rubric], criteria: &[NumberedCriterion]) -> Vec<Json> {
    let criterion_values = |numbered: &NumberedCriterion| {
        json!({
            "id": numbered.id,
            "text": numbered.criterion.text,
            "asked": !numbered.has_commands(),
        })
    };
    let rubric_values = |rubric: &&Rubric| {
        let own_criteria: Vec<Json> = criteria
            .iter()
            .filter(|numbered| numbered.rubric == rubric.name)
            .map(criterion_values)
            .collect();
        json!({"name": rubric.name, "notes": rubric.notes, "criteria": own_criteria})
    };
    rubrics.iter().map(rubric_values).collect()
}

impl JudgeQuestion<'_> {
    pub(super) fn ask(mut self, context: &mut StepContext) -> OrHalt<StepResult> {
        let (verdict, fields) = self.get_verdict(context)?;
        let mut result = verdict.into_result(&self.criteria, score_key(context));
        if let Json::Object(data) = &mut result.data {
            data.extend(fields);
        }
        if self.has_empty_diff && result.outcome == Outcome::Ok {
            let state = &context.job.state;
            context.warn(format!(
                "the judge of `{state}` passed, but the diff that it was shown was empty, since \
                 nothing had changed after the last commit"
            ))?;
        }
        // The user may have changed the work while an outage was waited out. The verdict holds for
        // the work that the judge was shown.
        result.work = Some(self.work);
        Ok(result)
    }

    /// Calls the judge, and asks again if its reply cannot be read or if it changed a file.
    fn get_verdict(&mut self, context: &mut StepContext) -> OrHalt<(Verdict, JsonMap)> {
        let schema = verdict::answer_schema(&self.criteria, &self.job.returns);
        let mut complaint = None;
        for _ in 0..MAX_ASKS {
            self.prompt_values["complaint"] = complaint.as_deref().unwrap_or("").into();
            let prompt = render_engine_prompt("judge", &self.prompt_values)?;
            let call = AgentCall {
                role: &self.job.role,
                is_judge: true,
                prompt: &prompt,
                schema: Some(&schema),
                policy: WritePolicy::Readonly,
            };
            let finished = call_agent(context, &call)?;
            let read = if finished.changes.changed.is_empty() {
                json_answer(&finished.reply, &prompt, verdict::IDENTIFYING_KEYS)
                    .and_then(|answer| self.read_answer(answer))
            } else {
                let files = text::list(&finished.changes.changed, 8);
                Err(format!("the judge changed {files}, which was undone"))
            };
            match read {
                Ok(read) => return Ok(read),
                Err(reason) => {
                    context.notice(format!("the judge's reply was discarded: {reason}"))?;
                    complaint = Some(reason);
                }
            }
        }
        let complaint = complaint.unwrap_or_default();
        let message = format!("the judge gave no verdict in {MAX_ASKS} tries: {complaint}");
        let error = Error::new(ErrorKind::AgentReply, message)
            .hint("`loopcraft logs` shows its replies; --judge names another judge.");
        Err(Halt::Error(error))
    }

    fn read_answer(&self, mut answer: Json) -> Result<(Verdict, JsonMap), String> {
        let fields = read_returned_fields(&self.job.returns, &answer)?;
        // A field such as `approved` would otherwise be taken for a spelling of the decision.
        if let Json::Object(entries) = &mut answer {
            entries.retain(|key, _| !fields.contains_key(key));
        }
        Ok((
            Verdict::read(&answer, &self.criteria, &self.engine_grades)?,
            fields,
        ))
    }
}
