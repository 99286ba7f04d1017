//! Driving the machine in memory, with a `World` in place of every step.

use std::sync::Arc;

use serde_json::json;

use crate::language::check::Program;
use crate::language::definition::{Action, Outcome, RouteTarget, ValueType};
use crate::machine::{
    self, CommandLine, Effect, Fact, Job, JobKind, MachineInput, MachineState, Observation,
    RunContext, StepResult, WorkflowResult,
};
use crate::util::error::Error;
use crate::util::ids::TreeId;
use crate::util::json::{self, Json, JsonMap};

/// The checker proves that a workflow ends, not that it ends soon.
const MOST_STEPS: usize = 20_000;

/// A step that the machine has asked for.
pub struct SimulatedStep<'a> {
    /// The states that lead to it, joined by dots.
    pub place: &'a str,
    pub job: &'a Job,
    pub context: &'a RunContext,
}

pub trait Simulator {
    /// Its result, and whether it changed the work. `None` ends the rehearsal.
    fn perform(&mut self, cue: &SimulatedStep) -> Option<(StepResult, bool)>;

    /// A lower `max` for a state of the workflow itself.
    fn caps(&self) -> Vec<(String, u64)> {
        Vec::new()
    }
}

pub enum Stop {
    Ended(WorkflowResult),
    Refused(String),
    Paused(Error),
    Abandoned,
}

pub struct Played {
    pub stop: Stop,
    /// The workflow's own states that were entered and not skipped.
    pub path: Vec<String>,
    /// Its own transitions: from, outcome, guard and to.
    pub taken: Vec<(String, Outcome, Option<String>, RouteTarget)>,
}

impl SimulatedStep<'_> {
    /// What the step is given, as text: a prompt, a command, a message or arguments.
    pub fn text(&self) -> String {
        let lines = |map: &JsonMap| {
            map.iter()
                .map(|(name, value)| format!("{name}: {}", json::to_text(value)))
                .collect::<Vec<_>>()
                .join("\n")
        };
        match &self.job.kind {
            JobKind::Agent { prompt: text, .. }
            | JobKind::Judge { prompt: text, .. }
            | JobKind::Ask { question: text, .. } => text.clone(),
            JobKind::Run {
                command: CommandLine::Shell(script),
                ..
            } => script.shown(usize::MAX),
            JobKind::Run {
                command: CommandLine::Argv(words),
                ..
            } => words.join(" "),
            JobKind::Commit(commit) => commit.message.clone(),
            JobKind::Action { arguments: map, .. } | JobKind::Call(map) => lines(map),
            JobKind::Each(batch) => batch
                .items
                .iter()
                .map(|item| json::to_text(item.item.get("title").unwrap_or(&item.item)))
                .collect::<Vec<_>>()
                .join("\n"),
        }
    }
}

/// What a step gives when all goes well and nothing more is known.
pub fn made_up(job: &Job) -> (StepResult, bool) {
    let sample = |(name, value_type): &(String, ValueType)| {
        let value = match value_type {
            ValueType::String => format!("<{name}>").into(),
            ValueType::List => json!([format!("<{name}>")]),
            ValueType::Int | ValueType::Float => 1.into(),
            ValueType::Duration => "1s".into(),
            ValueType::Bool => true.into(),
            ValueType::Map => json!({}),
        };
        (name.clone(), value)
    };
    let mut result = StepResult::ok();
    match &job.kind {
        JobKind::Run { .. } => result.exit = Some(0),
        JobKind::Agent { returns, .. } => {
            result.data = Json::Object(returns.iter().map(sample).collect())
        }
        JobKind::Judge { .. } => result.data = json!({"criteria_met": true, "score": "1/1"}),
        JobKind::Commit(commit) => {
            result.data = json!({"sha": "1".repeat(40), "verified": commit.proof.as_ref().map_or("", |_| "1/1")})
        }
        JobKind::Ask { choices, .. } => {
            let choice = choices
                .iter()
                .find(|choice| Outcome::of_choice(choice) == Outcome::Ok)
                .or(choices.first());
            result.outcome = choice.map_or(Outcome::Ok, |choice| Outcome::of_choice(choice));
            result.data = json!({"choice": choice.map_or("<answer>", String::as_str)});
        }
        JobKind::Each(batch) => {
            result.data = json!({"items": batch.items.iter().map(|item| json!({"item": item.item, "ending": "done", "outputs": {}})).collect::<Vec<_>>()})
        }
        JobKind::Action { .. } | JobKind::Call(_) => {}
    }
    (
        result,
        matches!(job.kind, JobKind::Agent { .. }) && !job.readonly,
    )
}

pub fn play(
    program: &Program,
    context: &Arc<RunContext>,
    start: (&str, JsonMap),
    now: &str,
    world: &mut dyn Simulator,
) -> Played {
    let mut played = Played {
        stop: Stop::Abandoned,
        path: Vec::new(),
        taken: Vec::new(),
    };
    let (mut state, mut input) = (
        MachineState::default(),
        MachineInput::Start {
            workflow: start.0.to_owned(),
            inputs: start.1,
        },
    );
    let (mut tree, mut depth, mut left) = (0, 0, (String::new(), Outcome::Ok));
    for _ in 0..MOST_STEPS {
        let step;
        (state, step) = machine::step(program, context, state, input, now);
        for fact in step.facts {
            match fact {
                Fact::Opened(_) if depth == 0 => {
                    depth = 1;
                    world
                        .caps()
                        .into_iter()
                        .for_each(|(name, max)| state.apply(&Fact::Capped { state: name, max }));
                }
                Fact::Opened(_) => depth += 1,
                Fact::Closed(_) => depth -= 1,
                _ if depth > 1 => {}
                Fact::Entered(entry) => played.path.push(entry.state),
                Fact::Finished { state, result } => {
                    played.path.pop_if(|_| result.outcome == Outcome::Skipped);
                    left = (state, result.outcome);
                }
                Fact::Refused { state, outcome, .. } => left = (state, outcome),
                Fact::Routed { to, guard } => {
                    played
                        .taken
                        .push((left.0.clone(), left.1.clone(), guard, to))
                }
                _ => {}
            }
        }
        input = match step.effect {
            Effect::End => {
                return Played {
                    stop: state
                        .conclusion()
                        .cloned()
                        .map_or(Stop::Abandoned, Stop::Ended),
                    ..played
                };
            }
            Effect::Pause(problem) => {
                return Played {
                    stop: Stop::Paused(problem),
                    ..played
                };
            }
            Effect::Continue => MachineInput::Continue,
            Effect::Observe { .. } => MachineInput::Observed(Observation {
                work: Some(TreeId::new(tree.to_string())),
                ..Observation::default()
            }),
            Effect::Perform(job) => {
                let Some((result, changes)) = world.perform(&SimulatedStep {
                    place: &state.place(),
                    job: &job,
                    context,
                }) else {
                    return played;
                };
                if let JobKind::Action {
                    action: Action::Refuse,
                    arguments,
                } = &job.kind
                    && result.outcome == Outcome::Ok
                {
                    return Played {
                        stop: Stop::Refused(json::to_text(&arguments["reason"])),
                        ..played
                    };
                }
                tree += u64::from(changes);
                MachineInput::Performed(Box::new(StepResult {
                    work: Some(TreeId::new(tree.to_string())),
                    ..result
                }))
            }
        };
    }
    let problem = Error::untyped(format!(
        "it has not ended after {} states",
        played.path.len()
    ))
    .hint("Script a way out, or lower a `max`.");
    Played {
        stop: Stop::Paused(problem),
        ..played
    }
}
