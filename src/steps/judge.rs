//! Performs `judge` states: a fresh agent grades the diff, by the rubrics if there are any.

use serde_json::json;

use super::agent_call::{AgentCall, MAX_ASKS, call_agent, json_answer};
use super::context::StepContext;
use super::data::Grade;
use super::diff::mask_and_read_diff;
use super::halt::{Halt, OrHalt};
use super::prompt::render_engine_prompt;
use super::verdict::{self, GradedCriterion, NumberedCriterion, Verdict};
use super::watching::run_as_check;
use crate::gates::rubric::Rubric;
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;
use crate::util::text;
use crate::workspace::WritePolicy;

/// Grades the work. The engine first grades the criteria that have commands, and the judge is
/// called only if they all pass.
pub fn perform(
    context: &mut StepContext,
    prompt: &str,
    role: &str,
    rubric_names: &[String],
) -> OrHalt<StepResult> {
    let rubrics: Vec<&Rubric> = rubric_names
        .iter()
        .map(|name| context.rubrics.get(name))
        .collect::<Result<_>>()
        .map_err(Halt::Error)?;
    let criteria = number_criteria(&rubrics);
    let score_key = format!("{}#{}", context.job.workflow, context.job.state);

    let mut engine_grades = Vec::new();
    if criteria.iter().any(NumberedCriterion::has_commands) {
        let check = run_as_check(context, |context| {
            engine_grades = grade_by_commands(context, &criteria)?;
            Ok(StepResult::ok())
        })?;
        if check.outcome != Outcome::Ok {
            return Ok(check);
        }
        if engine_grades.iter().any(GradedCriterion::is_failed) {
            let verdict = Verdict {
                criteria_met: false,
                reason: "a criterion's command failed".into(),
                criteria: engine_grades,
                remark: None,
                is_by_commands: true,
            };
            return Ok(StepResult {
                work: check.work,
                ..verdict.into_result(&criteria, score_key)
            });
        }
    }

    let work = context.workspace()?.work()?.tree;
    let diff_file = context.step_file("diff");
    context
        .workspace()?
        .tracker()
        .write_diff(&work, &diff_file)?;
    let bulk = context.warn_of_bulk()?;
    let prompt_values = json!({
        "bulk": bulk,
        "prompt": prompt.trim(),
        "rubrics": rubrics_for_prompt(&rubrics, &criteria),
        "asked": ids_for_judge(&criteria),
        "diff": mask_and_read_diff(&diff_file)?,
        "diff_file": diff_file.to_string_lossy(),
    });
    let verdict = ask_judge(context, role, prompt_values, &criteria, &engine_grades)?;
    // The user may have changed the work while an outage was waited out. The verdict holds for the
    // work that the judge was shown.
    Ok(StepResult {
        work: Some(work),
        ..verdict.into_result(&criteria, score_key)
    })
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

/// Calls the judge, and asks again if its reply cannot be read or if it changed a file.
fn ask_judge(
    context: &mut StepContext,
    role: &str,
    mut prompt_values: Json,
    criteria: &[NumberedCriterion],
    engine_grades: &[GradedCriterion],
) -> OrHalt<Verdict> {
    let schema = verdict::answer_schema(criteria);
    let mut complaint = None;
    for _ in 0..MAX_ASKS {
        prompt_values["complaint"] = complaint.as_deref().unwrap_or("").into();
        let prompt = render_engine_prompt("judge", &prompt_values)?;
        let call = AgentCall {
            role,
            is_judge: true,
            prompt: &prompt,
            schema: Some(&schema),
            policy: WritePolicy::Readonly,
        };
        let finished = call_agent(context, &call)?;
        let verdict = if finished.changes.changed.is_empty() {
            json_answer(&finished.reply, &prompt, verdict::IDENTIFYING_KEYS)
                .and_then(|answer| Verdict::read(&answer, criteria, engine_grades))
        } else {
            let files = text::list(&finished.changes.changed, 8);
            Err(format!("the judge changed {files}, which was undone"))
        };
        match verdict {
            Ok(verdict) => return Ok(verdict),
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
