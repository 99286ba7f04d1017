//! What a run would do.

use serde_json::json;

use super::{out, out_json};
use crate::engine::DryRun;
use crate::language::check::CallBound;
use crate::language::definition::StateKindName;
use crate::simulate::Stop;
use crate::util::json::Json;
use crate::util::text;

pub fn bound_in_words(bound: &CallBound) -> String {
    match bound.as_number() {
        Some(0) => "no agent call".into(),
        Some(1) => "at most 1 agent call".into(),
        _ => format!("at most {bound} agent calls"),
    }
}

/// A number, or else the formula.
pub fn bound_as_json(bound: &CallBound) -> Json {
    bound
        .as_number()
        .map_or_else(|| bound.to_string().into(), Json::from)
}

pub fn print(
    DryRun {
        steps,
        path,
        stop,
        bound,
        obstacle,
    }: &DryRun,
    as_json: bool,
) {
    let (ending, reason) = match stop {
        Stop::Ended(conclusion) => (
            conclusion.ending.map(|ending| ending.to_string()),
            conclusion.reason.clone(),
        ),
        Stop::Refused(reason) => (Some("failed".into()), reason.clone()),
        Stop::Paused(problem) => (
            None,
            format!(
                "the run pauses here, unless real results differ: {}",
                problem.message
            ),
        ),
        Stop::Abandoned => (
            None,
            "it goes on like this, as the real results decide".into(),
        ),
    };
    if let Some(problem) = obstacle {
        super::err(format!(
            "warning: a real run would not start: {}",
            problem.full_text()
        ));
    }
    if as_json {
        return out_json(
            &json!({"path": path, "steps": steps, "ending": ending, "reason": reason, "agent_calls": bound_as_json(bound)}),
        );
    }
    for step in steps {
        out(format!(
            "→ {} ({}{}{})",
            step.state,
            step.kind,
            if step.by.is_empty() { "" } else { ": " },
            step.by
        ));
        let shown = match step.kind {
            StateKindName::Use => {
                let lines: Vec<&str> = step
                    .text
                    .lines()
                    .filter(|line| !line.ends_with(": ") && !line.ends_with(": []"))
                    .collect();
                lines
                    .iter()
                    .take(3)
                    .chain((lines.len() > 3).then_some(&"…"))
                    .map(|line| text::clip(line, 100) + "\n")
                    .collect()
            }
            _ => step.text.clone(),
        };
        if !shown.trim().is_empty() {
            out(text::indent(shown.trim_end(), "    │ "));
        }
    }
    out(format!(
        "\npath:    {} → {}",
        path.join(" → "),
        ending.as_deref().unwrap_or("…")
    ));
    if !reason.is_empty() {
        out(text::indent(&reason, "         "));
    }
    out(format!(
        "bound:   {}\nThat is the way if every step goes well. Nothing was run or written.",
        bound_in_words(bound)
    ));
}
