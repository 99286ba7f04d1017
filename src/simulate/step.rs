//! A step that is simulated instead of performed, and the result that it has by default.

use serde_json::json;

use crate::language::definition::{FieldShape, Outcome, ReturnedFields, ValueType};
use crate::machine::{
    AgentJob, Batch, CommandLine, Job, JobKind, JudgeJob, RunContext, StepResult,
};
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
            JobKind::Agent(AgentJob { prompt, .. }) | JobKind::Judge(JudgeJob { prompt, .. }) => {
                prompt.clone()
            }
            // The simulation asks for each member in place of the state that holds them.
            JobKind::Together(_) => String::new(),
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
        JobKind::Agent(AgentJob { returns, .. }) => result.data = placeholders(returns),
        JobKind::Judge(judge) => {
            result.data = placeholders(&judge.returns);
            result.data["criteria_met"] = true.into();
            result.data["score"] = "1/1".into();
        }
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
            let done = batch
                .items
                .iter()
                .take(if batch.stops_at_first { 1 } else { usize::MAX });
            let items: Vec<Json> = done.map(|entry| done_item(batch, &entry.item)).collect();
            result.data = json!({"items": items});
            if let Some(winner) = items.first().filter(|_| batch.stops_at_first) {
                result.data["winner"] = winner.clone();
            }
        }
        JobKind::Action { action, arguments } if action.signature().always_fails => {
            result = StepResult::fail(json::to_text(&arguments["reason"]));
        }
        JobKind::Action { .. } | JobKind::Call(_) | JobKind::Together(_) => {}
    }
    let changes_work = matches!(job.kind, JobKind::Agent(_)) && !job.readonly;
    SimulatedResult {
        result,
        changes_work,
    }
}

fn done_item(batch: &Batch, item: &Json) -> Json {
    let mut entry = json!({"item": item, "ending": "done", "outputs": {}, "reason": ""});
    if batch.parallel.is_some() {
        entry["base"] = "0".repeat(40).into();
        entry["commit"] = "1".repeat(40).into();
        entry["saved"] = "".into();
    }
    entry
}

/// Returns a value for each field that an agent or a judge has to return.
fn placeholders(fields: &ReturnedFields) -> Json {
    fields
        .iter()
        .map(|(name, shape)| (name.clone(), placeholder(name, shape)))
        .collect()
}

fn placeholder(name: &str, shape: &FieldShape) -> Json {
    let value_type = match shape {
        FieldShape::Value(value_type) | FieldShape::Optional(value_type) => value_type,
        FieldShape::List(item) => return json!([placeholder(name, item)]),
        FieldShape::Object(fields) => return placeholders(fields),
    };
    match value_type {
        ValueType::String => format!("<{name}>").into(),
        ValueType::List => json!([format!("<{name}>")]),
        ValueType::Int | ValueType::Float => 1.into(),
        ValueType::Duration => "1s".into(),
        ValueType::Bool => true.into(),
        ValueType::Map => json!({}),
    }
}
