//! A workflow in the formats that other programs read: Mermaid, DOT and JSON.

use serde_json::json;

use super::labels::{state_caption, transition_label};
use crate::language::check::{Transition, transitions};
use crate::language::definition::{Ending, RouteTarget, Workflow};
use crate::util::json::Json;
use crate::util::text;

pub fn mermaid(workflow: &Workflow) -> String {
    // Each id has the prefix `s_`, since a state may be named like a keyword: `end` or `graph`.
    let transitions = transitions(workflow);
    let mut chart = String::from("flowchart TD\n");
    for state in &workflow.states {
        let name = &state.name.value;
        let caption = escape_mermaid(&state_caption(state));
        chart += &format!("  s_{name}[\"{name}<br>{caption}\"]\n");
    }
    for ending in reached_endings(&transitions) {
        chart += &format!("  s_{ending}([{ending}])\n");
    }
    for transition in &transitions {
        let from = &workflow.states[transition.from].name.value;
        let arrow = match transition_label(transition) {
            Some(label) => format!("-->|\"{}\"|", escape_mermaid(&label)),
            None => "-->".into(),
        };
        chart += &format!("  s_{from} {arrow} s_{}\n", transition.to);
    }
    chart
}

fn escape_mermaid(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\"#<>&`|".contains(character) {
            escaped += &format!("#{};", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

pub fn dot(workflow: &Workflow) -> String {
    let transitions = transitions(workflow);
    let title = escape_dot(&text::one_line(&workflow.name));
    let mut graph = format!("digraph \"{title}\" {{\n  node [shape=box, style=rounded];\n");
    for state in &workflow.states {
        let name = &state.name.value;
        let caption = escape_dot(&state_caption(state));
        graph += &format!("  \"{name}\" [label=\"{name}\\n{caption}\"];\n");
    }
    for ending in reached_endings(&transitions) {
        graph += &format!("  \"{ending}\" [shape=oval];\n");
    }
    for transition in &transitions {
        let from = &workflow.states[transition.from].name.value;
        let to = &transition.to;
        let label = escape_dot(&transition_label(transition).unwrap_or_default());
        graph += &format!("  \"{from}\" -> \"{to}\" [label=\"{label}\"];\n");
    }
    graph + "}\n"
}

fn escape_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Returns what `graph --json` prints.
pub fn json(workflow: &Workflow) -> Json {
    let states: Vec<Json> = workflow
        .states
        .iter()
        .map(|state| {
            let mut entry = json!({"name": state.name.value, "kind": state.kind.name()});
            if let members @ [_, ..] = state.kind.members() {
                entry["members"] = members
                    .iter()
                    .map(|member| member.name.value.as_str())
                    .collect();
            }
            if state.is_final {
                entry["finally"] = true.into();
            }
            entry
        })
        .collect();
    let transitions: Vec<Json> = transitions(workflow)
        .iter()
        .map(|transition| {
            json!({
                "from": workflow.states[transition.from].name.value,
                "outcomes": transition.outcomes,
                "if": transition.guard,
                "to": transition.to,
            })
        })
        .collect();
    json!({"name": workflow.name, "states": states, "transitions": transitions})
}

fn reached_endings(transitions: &[Transition]) -> Vec<Ending> {
    let is_reached = |ending: &Ending| {
        let target = RouteTarget::End(*ending);
        transitions.iter().any(|transition| transition.to == target)
    };
    [Ending::Done, Ending::Failed, Ending::Blocked]
        .into_iter()
        .filter(is_reached)
        .collect()
}
