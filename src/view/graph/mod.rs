//! A workflow as a picture.

mod svg;

use std::fmt::Write;

pub use svg::{STYLE, Trail, svg};

use crate::language::check::{Transition, transitions};
use crate::language::definition::{Ending, Outcome, RouteTarget, State, StateKind, Workflow};
use crate::util::text;

/// Its kind, and what bounds it.
fn caption(state: &State) -> String {
    let what = match &state.kind {
        StateKind::Use { action, .. } => action.value.clone(),
        StateKind::Call { workflow, each, .. } => {
            format!(
                "call {}{}",
                workflow.value,
                if each.is_some() { ", each" } else { "" }
            )
        }
        kind => kind.name().to_string(),
    };
    let max = state.max.as_ref().map(|max| {
        format!(
            ", max {}",
            max.literal()
                .map_or("…".into(), |max| crate::util::json::to_text(&max))
        )
    });
    text::clip(&text::one_line(&what), 34) + &max.unwrap_or_default()
}

/// Empty for the plain way on.
fn label(way: &Transition) -> String {
    match way.guard {
        Some(guard) => format!(
            "{} if {}",
            way.outcomes[0],
            text::clip(&text::one_line(guard), 40)
        ),
        None if way.outcomes[0] == Outcome::Ok => String::new(),
        None => way.label(),
    }
}

fn endings(ways: &[Transition]) -> Vec<Ending> {
    let is_reached = |ending: &Ending| ways.iter().any(|way| way.to == RouteTarget::End(*ending));
    [Ending::Done, Ending::Failed, Ending::Blocked]
        .into_iter()
        .filter(is_reached)
        .collect()
}

/// Ids have a prefix, since a state may be named `end` or `graph`.
pub fn mermaid(workflow: &Workflow) -> String {
    let quoted = |text: &str| {
        text.chars()
            .map(|c| {
                if "\"#<>&`|".contains(c) {
                    format!("#{};", u32::from(c))
                } else {
                    c.into()
                }
            })
            .collect::<String>()
    };
    let (ways, mut chart) = (transitions(workflow), String::from("flowchart TD\n"));
    for state in &workflow.states {
        let _ = writeln!(
            chart,
            "  s_{0}[\"{0}<br>{1}\"]",
            state.name.value,
            quoted(&caption(state))
        );
    }
    endings(&ways)
        .iter()
        .for_each(|ending| chart += &format!("  s_{ending}([{ending}])\n"));
    for way in &ways {
        let label = Some(label(way))
            .filter(|label| !label.is_empty())
            .map(|label| format!("|\"{}\"|", quoted(&label)));
        let _ = writeln!(
            chart,
            "  s_{} -->{} s_{}",
            workflow.states[way.from].name.value,
            label.unwrap_or_default(),
            way.to
        );
    }
    chart
}

pub fn dot(workflow: &Workflow) -> String {
    let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let ways = transitions(workflow);
    let mut graph = format!(
        "digraph \"{}\" {{\n  node [shape=box, style=rounded];\n",
        quoted(&text::one_line(&workflow.name))
    );
    for state in &workflow.states {
        let _ = writeln!(
            graph,
            "  \"{0}\" [label=\"{0}\\n{1}\"];",
            state.name.value,
            quoted(&caption(state))
        );
    }
    endings(&ways)
        .iter()
        .for_each(|ending| graph += &format!("  \"{ending}\" [shape=oval];\n"));
    for way in &ways {
        let _ = writeln!(
            graph,
            "  \"{}\" -> \"{}\" [label=\"{}\"];",
            workflow.states[way.from].name.value,
            way.to,
            quoted(&label(way))
        );
    }
    graph + "}\n"
}
