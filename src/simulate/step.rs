//! A step that is simulated instead of performed, and the result that it has by default.

use serde_json::json;

use crate::language::definition::{Outcome, ValueType};
use crate::machine::{AgentJob, CommandLine, Job, JobKind, RunContext, StepResult};
use crate::util::json::{self, Json};

/// A step that the machine has asked for.
pub struct SimulatedStep<'a> {
    /// The name of the state, after those of the calls that led to it, joined by dots.
    pub state_path: &'a str,
    pub job: &'a Job,
    pub context: &'a RunContext,
}

impl SimulatedStep<'_> {
    /// Returns what the step is given, as text: a prompt, a command, a message or arguments.
    pub fn text(&self) -> String {
        match &self.job.kind {
            JobKind::Agent(AgentJob { prompt, .. }) | JobKind::Judge { prompt, .. } => {
                prompt.clone()
            }
            JobKind::Ask { question, .. } => question.clone(),
            JobKind::Run { command, .. } => match command {
                CommandLine::Shell(script) => script.display_text(usize::MAX),
                CommandLine::Argv { words, .. } => words.join(" "),
            },
            JobKind::Commit(commit) => commit.message.clone(),
            JobKind::Action { arguments, .. } | JobKind::Call(arguments) => arguments
                .iter()
                .map(|(name, value)| format!("{name}: {}", json::to_text(value)))
                .collect::<Vec<_>>()
                .join("\n"),
            JobKind::Each(batch) => batch
                .items
                .iter()
                .map(|entry| json::to_text(entry.item.get("title").unwrap_or(&entry.item)))
                .collect::<Vec<_>>()
                .join("\n"),
        }
    }
}

/// What a simulated step comes to.
pub struct SimulatedResult {
    pub result: StepResult,
    pub changes_work: bool,
}

/// Returns the result of a job that goes well, with placeholders for its data.
pub fn default_result(job: &Job) -> SimulatedResult {
    let mut result = StepResult::ok();
    match &job.kind {
        JobKind::Run { .. } => result.exit = Some(0),
        JobKind::Agent(AgentJob { returns, .. }) => {
            result.data = returns
                .iter()
                .map(|(name, value_type)| (name.clone(), placeholder(name, *value_type)))
                .collect();
        }
        JobKind::Judge { .. } => result.data = json!({"criteria_met": true, "score": "1/1"}),
        JobKind::Commit(commit) => {
            let verified = if commit.proof.is_some() { "1/1" } else { "" };
            result.data = json!({"sha": "1".repeat(40), "verified": verified});
        }
        JobKind::Ask { choices, .. } => {
            let approval = choices
                .iter()
                .find(|choice| Outcome::from_choice(choice) == Outcome::Ok);
            let choice = approval.or(choices.first());
            result.outcome = choice.map_or(Outcome::Ok, |choice| Outcome::from_choice(choice));
            result.data = json!({"choice": choice.map_or("<answer>", String::as_str)});
        }
        JobKind::Each(batch) => {
            let items: Vec<Json> = batch
                .items
                .iter()
                .map(|entry| json!({"item": entry.item, "ending": "done", "outputs": {}}))
                .collect();
            result.data = json!({"items": items});
        }
        JobKind::Action { .. } | JobKind::Call(_) => {}
    }
    let changes_work = matches!(job.kind, JobKind::Agent(_)) && !job.readonly;
    SimulatedResult {
        result,
        changes_work,
    }
}

/// Returns a value for a field that an agent has to return.
fn placeholder(name: &str, value_type: ValueType) -> Json {
    match value_type {
        ValueType::String => format!("<{name}>").into(),
        ValueType::List => json!([format!("<{name}>")]),
        ValueType::Int | ValueType::Float => 1.into(),
        ValueType::Duration => "1s".into(),
        ValueType::Bool => true.into(),
        ValueType::Map => json!({}),
    }
}
