//! The view of `run --dry-run`: what a run would do.

use serde_json::json;

use super::call_bound;
use super::output::{OutputFormat, eprint, print, print_json};
use crate::engine::DryRun;
use crate::language::definition::{Ending, StateKindName};
use crate::simulate::SimulationEnd;
use crate::util::text;

const MAX_ARGUMENTS_SHOWN: usize = 3;
const MAX_ARGUMENT_LENGTH: usize = 100;

pub fn show(dry_run: &DryRun, format: OutputFormat) {
    if let Some(error) = &dry_run.obstacle {
        let error = error.full_text();
        eprint(format!("warning: a real run would not start: {error}"));
    }
    match format {
        OutputFormat::Text => print_text(dry_run),
        OutputFormat::Json => print_json(&json!({
            "path": dry_run.path,
            "steps": dry_run.steps,
            "ending": ending(&dry_run.stop),
            "reason": reason(&dry_run.stop),
            "agent_calls": call_bound::to_json(&dry_run.bound),
        })),
    }
}

fn print_text(dry_run: &DryRun) {
    for step in &dry_run.steps {
        match &step.by {
            Some(by) => print(format!("→ {} ({}: {by})", step.state, step.kind)),
            None => print(format!("→ {} ({})", step.state, step.kind)),
        }
        let details = match step.kind {
            StateKindName::Use => first_arguments(&step.text),
            _ => step.text.clone(),
        };
        if !details.trim().is_empty() {
            print(text::indent(details.trim_end(), "    │ "));
        }
    }
    let path = dry_run.path.join(" → ");
    let ending = ending(&dry_run.stop).unwrap_or_else(|| "…".into());
    print(format!("\npath:    {path} → {ending}"));
    let reason = reason(&dry_run.stop);
    if !reason.is_empty() {
        print(text::indent(&reason, "         "));
    }
    print(format!("bound:   {}", call_bound::to_words(&dry_run.bound)));
    print("That is the path if every step goes well. Nothing was run or written.");
}

/// Shortens an action's arguments, which are one to a line, to the first few that have a value.
fn first_arguments(arguments: &str) -> String {
    let mut with_value = arguments
        .lines()
        .filter(|line| !line.ends_with(": ") && !line.ends_with(": []"));
    let mut shown: Vec<String> = with_value
        .by_ref()
        .take(MAX_ARGUMENTS_SHOWN)
        .map(|line| text::truncate(line, MAX_ARGUMENT_LENGTH))
        .collect();
    if with_value.next().is_some() {
        shown.push("…".into());
    }
    shown.join("\n")
}

fn ending(stop: &SimulationEnd) -> Option<String> {
    let ending = match stop {
        SimulationEnd::Ended(result) => result.ending?,
        SimulationEnd::Refused(_) => Ending::Failed,
        SimulationEnd::Paused(_) | SimulationEnd::Unfinished => return None,
    };
    Some(ending.to_string())
}

fn reason(stop: &SimulationEnd) -> String {
    match stop {
        SimulationEnd::Ended(result) => result.reason.clone(),
        SimulationEnd::Refused(reason) => reason.clone(),
        SimulationEnd::Paused(error) => format!(
            "the run pauses here, unless real results differ: {}",
            error.message
        ),
        SimulationEnd::Unfinished => "it goes on like this, as the real results decide".into(),
    }
}
