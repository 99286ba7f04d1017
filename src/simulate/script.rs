//! Gives each step of a test case the result that the case has written for it.

use std::collections::BTreeMap;

use serde_json::json;

use super::case::{ScriptedVisit, TestCase};
use super::simulation::Simulator;
use super::step::{SimulatedResult, SimulatedStep, default_result};
use crate::language::definition::Outcome;
use crate::machine::{Job, JobKind, StepResult};
use crate::util::json::Json;

/// The simulator for one test case. It also remembers what each step was given.
pub(super) struct CaseSimulator<'a> {
    pub case: &'a TestCase,
    /// The text that each visit was given, by the path of its state.
    step_texts: BTreeMap<String, Vec<String>>,
}

impl<'a> CaseSimulator<'a> {
    pub fn new(case: &'a TestCase) -> Self {
        Self {
            case,
            step_texts: BTreeMap::new(),
        }
    }

    /// Returns the prompt, command or other text of each visit to a state so far.
    pub fn texts_given_to(&self, state_path: &str) -> &[String] {
        self.step_texts.get(state_path).map_or(&[], Vec::as_slice)
    }
}

impl Simulator for CaseSimulator<'_> {
    fn perform(&mut self, step: &SimulatedStep) -> Option<SimulatedResult> {
        let texts = self
            .step_texts
            .entry(step.state_path.to_owned())
            .or_default();
        let earlier_visits = texts.len();
        texts.push(step.text());

        let mut simulated = default_result(step.job);
        // The last scripted visit repeats.
        if let Some(visits) = self.case.outcomes.get(step.state_path)
            && let Some(visit) = visits.0.get(earlier_visits).or(visits.0.last())
        {
            apply_outcome(&mut simulated.result, step.job, &visit.0);
            apply_details(&mut simulated.result, step.job, &visit.0);
            simulated.changes_work = visit.0.changes.unwrap_or(simulated.changes_work);
        }
        Some(simulated)
    }

    fn max_overrides(&self) -> Vec<(String, u64)> {
        self.case.max.clone().into_iter().collect()
    }
}

/// Changes a successful `result` into what a real step with the visit's outcome would give.
fn apply_outcome(result: &mut StepResult, job: &Job, visit: &ScriptedVisit) {
    let word = match visit.written_outcome() {
        Some(word) => word,
        None if visit.implies_failure() == Some(true) => "fail",
        None => return,
    };
    let outcome = Outcome::from(word);
    if let JobKind::Ask { choices, .. } = &job.kind
        && outcome != Outcome::Error
    {
        apply_answer(result, choices, word);
        return;
    }
    let reason = match outcome {
        Outcome::Ok => return,
        Outcome::Skipped => String::new(),
        _ => format!("`{}` gave `{word}`", job.state),
    };
    *result = StepResult {
        // Only a step that has an exit code when it succeeds has one when it fails.
        exit: result.exit.and(Some(1)),
        ..StepResult::new(outcome, reason)
    };
    if matches!(job.kind, JobKind::Judge(_)) {
        result.data = json!({"criteria_met": false, "score": "0/1"});
    }
}

fn apply_answer(result: &mut StepResult, choices: &[String], answer: &str) {
    let is_open_question = choices.is_empty();
    result.outcome = if is_open_question {
        Outcome::Ok
    } else {
        Outcome::from_choice(answer)
    };
    // A case may write `ok` for the choice `yes`. The data has the choice's own name.
    let choice = choices
        .iter()
        .find(|choice| Outcome::from_choice(choice) == result.outcome);
    result.data = json!({"choice": choice.map_or(answer, String::as_str)});
}

/// Copies the visit's reason, output, exit code and data into `result`.
fn apply_details(result: &mut StepResult, job: &Job, visit: &ScriptedVisit) {
    if let Some(reason) = &visit.reason {
        result.reason = reason.clone();
    }
    result.output = visit.output.clone();
    result.exit = visit.exit.or(result.exit);
    if matches!(job.kind, JobKind::Judge(_)) && result.data.is_object() {
        result.data["reason"] = result.reason.clone().into();
    }
    match (&mut result.data, &visit.data) {
        (_, Json::Null) => {}
        (Json::Object(fields), Json::Object(scripted)) => fields.extend(scripted.clone()),
        (data, scripted) => *data = scripted.clone(),
    }
}
