//! The view of `run --dry-run`: what a run would do.

use serde_json::json;

use super::call_bound;
use super::output::{OutputFormat, err, out, out_json};
use crate::engine::DryRun;
use crate::language::definition::{Ending, StateKindName};
use crate::simulate::Stop;
use crate::util::text;

const MAX_ARGUMENTS_SHOWN: usize = 3;
const MAX_ARGUMENT_LENGTH: usize = 100;

pub fn print(dry_run: &DryRun, format: OutputFormat) {
    if let Some(error) = &dry_run.obstacle {
        let error = error.full_text();
        err(format!("warning: a real run would not start: {error}"));
    }
    match format {
        OutputFormat::Text => print_text(dry_run),
        OutputFormat::Json => out_json(&json!({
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
            Some(by) => out(format!("→ {} ({}: {by})", step.state, step.kind)),
            None => out(format!("→ {} ({})", step.state, step.kind)),
        }
        let details = match step.kind {
            StateKindName::Use => first_arguments(&step.text),
            _ => step.text.clone(),
        };
        if !details.trim().is_empty() {
            out(text::indent(details.trim_end(), "    │ "));
        }
    }
    let path = dry_run.path.join(" → ");
    let ending = ending(&dry_run.stop).unwrap_or_else(|| "…".into());
    out(format!("\npath:    {path} → {ending}"));
    let reason = reason(&dry_run.stop);
    if !reason.is_empty() {
        out(text::indent(&reason, "         "));
    }
    out(format!("bound:   {}", call_bound::to_words(&dry_run.bound)));
    out("That is the path if every step goes well. Nothing was run or written.");
}

/// Shortens an action's arguments, which are one to a line, to the first few that have a value.
fn first_arguments(arguments: &str) -> String {
    let mut with_value = arguments
        .lines()
        .filter(|line| !line.ends_with(": ") && !line.ends_with(": []"));
    let mut shown: Vec<String> = with_value
        .by_ref()
        .take(MAX_ARGUMENTS_SHOWN)
        .map(|line| text::clip(line, MAX_ARGUMENT_LENGTH))
        .collect();
    if with_value.next().is_some() {
        shown.push("…".into());
    }
    shown.join("\n")
}

fn ending(stop: &Stop) -> Option<String> {
    let ending = match stop {
        Stop::Ended(result) => result.ending?,
        Stop::Refused(_) => Ending::Failed,
        Stop::Paused(_) | Stop::Abandoned => return None,
    };
    Some(ending.to_string())
}

fn reason(stop: &Stop) -> String {
    match stop {
        Stop::Ended(result) => result.reason.clone(),
        Stop::Refused(reason) => reason.clone(),
        Stop::Paused(error) => format!(
            "the run pauses here, unless real results differ: {}",
            error.message
        ),
        Stop::Abandoned => "it goes on like this, as the real results decide".into(),
    }
}
