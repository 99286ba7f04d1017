//! The schema of a workflow file.
//!
//! The parser has no types to derive it from, so it is written by hand, and a test compares its
//! keys with the parser's.

use serde_json::json;
use strum::VariantNames;

use super::parts::{budget, closed_object, map_of, one_or_list, requires, value_of};
use super::state;
use crate::language::definition::ValueType::{self, Bool, Duration, Int, List, String as Text};
use crate::util::json::Json;

pub fn schema() -> Json {
    let mut workflow = closed_object(vec![
        (
            "version",
            json!({"enum": [1, "1"]}),
            "The language's version.",
        ),
        ("name", value_of(Text), "The file's stem by default."),
        ("description", value_of(Text), "Shown by `list`."),
        (
            "inputs",
            map_of(json!({"anyOf": [{"type": ["string", "null"]}, input()]})),
            "Each becomes a flag of `run`: a description, or a map.",
        ),
        (
            "inputs_from",
            value_of(Text),
            "A JSON or YAML file that, if present, supplies inputs.",
        ),
        (
            "defaults",
            defaults(),
            "Run settings that this workflow prefers.",
        ),
        (
            "outputs",
            json!({"type": "object"}),
            "Templates whose values go to the caller at every ending.",
        ),
        (
            "states",
            json!({"type": "array", "minItems": 1, "items": state::schema()}),
            "The first is the start. Each has a name and exactly one kind.",
        ),
        (
            "finally",
            state::state_list(),
            "States that run, in order, at every ending.",
        ),
        (
            "let",
            json!({"type": "object"}),
            "Named expressions, which templates read as `vars.NAME`.",
        ),
        (
            "refuse",
            one_or_list(precondition()),
            "The cases in which the workflow refuses to start.",
        ),
        (
            "requires",
            requires(),
            "The evidence that the ending `done` needs.",
        ),
        ("protect", value_of(List), "Globs that no agent may change."),
        (
            "records",
            value_of(List),
            "Globs of files that the workflow itself keeps.",
        ),
        (
            "scratch",
            value_of(List),
            "Globs of files that are never work.",
        ),
        ("budget", budget(), "Reaching one pauses the run."),
        (
            "when",
            when(),
            "Shell commands for things that happen between states.",
        ),
    ]);
    workflow["required"] = json!(["states"]);
    workflow["description"] =
        "A loopcraft workflow: a flat state machine. `loopcraft check` proves far more \
         than this schema can."
            .into();
    workflow
}

/// Matches the long form of one entry of `inputs`.
fn input() -> Json {
    closed_object(vec![
        ("description", value_of(Text), "Shown by `run NAME --help`."),
        (
            "type",
            json!({"enum": ValueType::VARIANTS}),
            "`string` by default.",
        ),
        ("default", json!({}), "Without one the input is required."),
        ("choices", value_of(List), "The values that it may take."),
        (
            "live",
            json!({"type": "boolean"}),
            "Keep it in a file that is read again before every agent and judge.",
        ),
    ])
}

/// Matches one entry of `refuse`.
fn precondition() -> Json {
    let mut entry = closed_object(vec![
        (
            "if",
            value_of(Text),
            "An expression; if it is true the workflow refuses.",
        ),
        ("reason", value_of(Text), "What the user is told."),
    ]);
    entry["required"] = json!(["if", "reason"]);
    entry
}

/// Matches a workflow's `defaults`.
fn defaults() -> Json {
    closed_object(vec![
        (
            "agents",
            json!({"type": "object"}),
            "By role, an agent or a list to fall back through; used where installed.",
        ),
        (
            "worktree",
            json!({"type": ["boolean", "string"]}),
            "`true` for a fresh worktree, or the name of one.",
        ),
        ("branch", value_of(Text), "The branch of a fresh worktree."),
        (
            "temporary",
            value_of(Bool),
            "A fresh worktree and its branch are removed when the run is done or has failed.",
        ),
        (
            "setup",
            value_of(Bool),
            "With false, `worktree.setup` does not run in the run's worktree.",
        ),
        ("dir", value_of(Text), "The project's folder."),
        ("thinking", value_of(Text), "How hard workers think."),
        (
            "agent_errors",
            closed_object(vec![
                ("max", value_of(Int), "Tries of one agent in one step."),
                (
                    "wait",
                    value_of(Duration),
                    "The wait after one, times their count.",
                ),
            ]),
            "What to do about outages.",
        ),
    ])
}

/// Matches a workflow's `when`.
fn when() -> Json {
    closed_object(vec![
        ("paused", value_of(Text), "When the run pauses."),
        (
            "agent_error",
            value_of(Text),
            "When an agent could not be run.",
        ),
    ])
}
