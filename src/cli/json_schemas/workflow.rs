//! The workflow schema. The parser has no types to derive it from, so a test holds these keys against the parser's.

use serde_json::json;
use strum::{EnumMessage, VariantNames};

use crate::language::definition::{Action, StateKindName, ValueType};
use crate::util::json::{Json, JsonMap};

/// A value of this type, or a template that gives one.
fn typed(value_type: ValueType) -> Json {
    match value_type {
        ValueType::String => json!({"type": ["string", "number", "boolean"]}),
        ValueType::Int => json!({"type": ["integer", "string"]}),
        ValueType::Float | ValueType::Duration => json!({"type": ["number", "string"]}),
        ValueType::Bool => json!({"type": ["boolean", "string"]}),
        ValueType::List => json!({"type": ["array", "string", "number"]}),
        ValueType::Map => json!({"type": ["object", "string"]}),
    }
}

fn described(keys: Vec<(&str, Json, &str)>) -> JsonMap {
    let describe = |(key, mut schema, description): (&str, Json, &str)| {
        schema["description"] = description.into();
        (key.to_owned(), schema)
    };
    keys.into_iter().map(describe).collect()
}

fn closed(keys: Vec<(&str, Json, &str)>) -> Json {
    json!({"type": "object", "properties": described(keys), "additionalProperties": false})
}

fn map_of(values: Json) -> Json {
    json!({"type": "object", "additionalProperties": values})
}

fn one_or_list(one: Json) -> Json {
    json!({"anyOf": [one, {"type": "array", "items": one}]})
}

fn or_template(words: &[&str]) -> Json {
    json!({"anyOf": [{"enum": words}, {"type": "string", "pattern": "\\{[{%]"}]})
}

fn requires() -> Json {
    let any = closed(vec![(
        "any",
        one_or_list(json!({"type": "string"})),
        "It holds when any one of these states has passed.",
    )]);
    one_or_list(json!({"anyOf": [{"type": "string"}, any]}))
}

/// The keys that go with a kind, besides those of any state.
pub fn own_keys(kind: StateKindName) -> &'static [&'static str] {
    match kind {
        StateKindName::Run => &["output", "protect", "readonly"],
        StateKindName::Agent => &[
            "role", "returns", "patience", "optional", "protect", "readonly",
        ],
        StateKindName::Judge => &["role", "rubric"],
        StateKindName::Commit => &["trailers", "only"],
        StateKindName::Ask => &["answer", "choices"],
        StateKindName::Call => &[
            "with",
            "each",
            "stop_after",
            "parallel",
            "from",
            "then",
            "tries",
        ],
        StateKindName::Use => &["with"],
        StateKindName::Set => &[],
    }
}

pub const COMMON_KEYS: [&str; 11] = [
    "name", "on", "max", "if", "requires", "timeout", "idle", "env", "once", "label", "expect",
];

fn state() -> Json {
    use ValueType::{Bool, Duration, Int, List, String as Text};
    let name = json!({"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"});
    let target = json!({"type": "string", "examples": ["done", "failed", "blocked"]});
    let route = closed(vec![
        (
            "if",
            typed(Text),
            "Take this route only if the expression is true.",
        ),
        ("to", target.clone(), "A state, or an ending."),
    ]);
    let routes = one_or_list(json!({"anyOf": [target, route]}));
    let mut on = map_of(routes.clone());
    let outcomes = [
        ("ok", "It went well. Default: the next state."),
        (
            "fail",
            "Default: `failed`; an agent with `max` tries again.",
        ),
        ("skipped", "Its `if` was false. Default: as `ok`."),
        (
            "stale",
            "The work has changed since its `requires` passed. Default: as `fail`.",
        ),
        ("exhausted", "Its `max` is used up. Default: `blocked`."),
        (
            "blocked",
            "The agent gave up or ran out of `patience`, or a called workflow was blocked. Default: `blocked`.",
        ),
        (
            "error",
            "It could not be carried out. Default: the nearest caller that routes it, or a pause.",
        ),
    ];
    on["properties"] = described(
        outcomes
            .map(|(outcome, description)| (outcome, routes.clone(), description))
            .into(),
    )
    .into();
    let actions: Vec<Action> = Action::VARIANTS
        .iter()
        .filter_map(|name| name.parse().ok())
        .collect();
    let uses: Vec<Json> = actions
        .iter()
        .map(|action| json!({"const": action.to_string(), "description": action.get_documentation()}))
        .collect();
    let mut state = closed(vec![
        (
            "name",
            name.clone(),
            "Names it in routes, `requires` and templates.",
        ),
        (
            "run",
            one_or_list(typed(Text)),
            "A shell command, or a list as argv. It is `ok` if it exits 0.",
        ),
        ("agent", typed(Text), "A prompt to an agent that may edit."),
        (
            "judge",
            typed(Text),
            "A question to a fresh, isolated agent, which sees the diff.",
        ),
        ("commit", typed(Text), "Commits the work with this message."),
        ("ask", typed(Text), "A question to a person."),
        (
            "call",
            json!({"type": "string"}),
            "Another workflow, by name or as ./file.",
        ),
        ("use", json!({"anyOf": uses}), "A built-in action."),
        ("set", json!({"type": "object"}), "Assigns `vars`."),
        ("on", on, "Where each outcome leads."),
        (
            "max",
            typed(Int),
            "How often it may be entered. Every cycle needs one.",
        ),
        (
            "if",
            typed(Text),
            "An expression; if it is false the state is `skipped`.",
        ),
        (
            "requires",
            requires(),
            "States that must have passed on exactly the present work.",
        ),
        (
            "timeout",
            typed(Duration),
            "For each process that it starts, such as 10m.",
        ),
        (
            "idle",
            typed(Duration),
            "How long such a process may print nothing.",
        ),
        ("env", map_of(typed(Text)), "Variables for its processes."),
        (
            "once",
            typed(Bool),
            "If it is interrupted, a person decides whether it runs again.",
        ),
        (
            "label",
            typed(Text),
            "Its name on screen; an empty one hides it.",
        ),
        (
            "expect",
            or_template(&["ok", "fail"]),
            "`fail` swaps `ok` and `fail`.",
        ),
        (
            "output",
            or_template(&["text", "json"]),
            "`json` parses stdout into `data`.",
        ),
        ("protect", typed(List), "Globs that it may not change."),
        ("readonly", typed(Bool), "Undo whatever it changes."),
        (
            "role",
            name,
            "Chooses the agent; `worker` or `judge` by default.",
        ),
        (
            "returns",
            map_of(json!({"enum": ValueType::VARIANTS})),
            "The fields that the agent must answer with, and their types.",
        ),
        (
            "patience",
            typed(Int),
            "Block after this many visits in a row with no progress.",
        ),
        (
            "optional",
            json!({"type": "boolean"}),
            "A live session may change nothing.",
        ),
        (
            "rubric",
            typed(List),
            "The names of the rubrics to grade by.",
        ),
        (
            "trailers",
            map_of(typed(Text)),
            "Trailers of the commit, besides the engine's.",
        ),
        (
            "only",
            json!({"enum": ["work", "vault"]}),
            "What to commit.",
        ),
        (
            "answer",
            json!({"enum": ["choice", "text"]}),
            "`text` takes any answer.",
        ),
        (
            "choices",
            typed(List),
            "Its outcomes; `yes` is `ok` and `no` is `fail`.",
        ),
        (
            "with",
            json!({"type": "object"}),
            "The inputs of the workflow, or the arguments of the action.",
        ),
        ("each", typed(List), "Call it once for each `item`."),
        (
            "stop_after",
            typed(Int),
            "Start no new item after this many in a row were not done.",
        ),
        (
            "parallel",
            typed(Int),
            "Run this many items at once, each in a worktree of its own.",
        ),
        (
            "from",
            typed(Text),
            "The commit that those worktrees start from.",
        ),
        (
            "then",
            json!({"type": "string"}),
            "A workflow that runs here after each item, one at a time.",
        ),
        (
            "tries",
            typed(Int),
            "How often an item may run in all, if its `then` ends `failed`.",
        ),
    ]);
    let of_kind = |kind: &&str| {
        let keys = [&[*kind], &COMMON_KEYS[..], own_keys(kind.parse().unwrap())].concat();
        json!({"if": {"required": [kind]}, "then": {"propertyNames": {"enum": keys}}})
    };
    let of_action = |action: &Action| {
        let signature = action.signature();
        let nouns: Vec<String> = signature
            .arguments()
            .map(|(_, value_type)| format!("For `{action}`: {}.", value_type.noun()))
            .collect();
        let mut with = closed(
            signature
                .arguments()
                .zip(&nouns)
                .map(|((name, value_type), noun)| (*name, typed(*value_type), noun.as_str()))
                .collect(),
        );
        with["required"] = signature.required.iter().map(|(name, _)| *name).collect();
        let needed = if signature.required.is_empty() {
            json!([])
        } else {
            json!(["with"])
        };
        json!({"if": {"required": ["use"], "properties": {"use": {"const": action.to_string()}}}, "then": {"required": needed, "properties": {"with": with}}})
    };
    state["required"] = json!(["name"]);
    state["anyOf"] = StateKindName::VARIANTS
        .iter()
        .map(|kind| json!({"required": [kind]}))
        .collect();
    state["allOf"] = StateKindName::VARIANTS
        .iter()
        .map(of_kind)
        .chain(actions.iter().map(of_action))
        .collect();
    state
}

pub fn schema() -> Json {
    use ValueType::{Duration, Float, Int, List, String as Text};
    let input = closed(vec![
        ("description", typed(Text), "Shown by `run NAME --help`."),
        (
            "type",
            json!({"enum": ValueType::VARIANTS}),
            "`string` by default.",
        ),
        ("default", json!({}), "Without one the input is required."),
        ("choices", typed(List), "The values that it may take."),
        (
            "live",
            json!({"type": "boolean"}),
            "Keep it in a file that is read again before every agent and judge.",
        ),
    ]);
    let defaults = closed(vec![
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
        ("branch", typed(Text), "The branch of a fresh worktree."),
        ("dir", typed(Text), "The project's folder."),
        ("thinking", typed(Text), "How hard workers think."),
        (
            "agent_errors",
            closed(vec![
                ("max", typed(Int), "Tries of one agent in one step."),
                (
                    "wait",
                    typed(Duration),
                    "The wait after one, times their count.",
                ),
            ]),
            "What to do about outages.",
        ),
    ]);
    let budget = closed(vec![
        ("time", typed(Duration), "Running time; 8h by default."),
        ("cost", typed(Float), "In US dollars."),
        ("tokens", typed(Int), "Where agents report them."),
        ("agent_calls", typed(Int), "Calls of any agent."),
    ]);
    let when = closed(vec![
        ("paused", typed(Text), "When the run pauses."),
        (
            "agent_error",
            typed(Text),
            "When an agent could not be run.",
        ),
    ]);
    let mut workflow = closed(vec![
        (
            "version",
            json!({"enum": [1, "1"]}),
            "The language's version.",
        ),
        ("name", typed(Text), "The file's stem by default."),
        ("description", typed(Text), "Shown by `list`."),
        (
            "inputs",
            map_of(json!({"anyOf": [{"type": ["string", "null"]}, input]})),
            "Each becomes a flag of `run`: a description, or a map.",
        ),
        (
            "inputs_from",
            typed(Text),
            "A JSON or YAML file that, if present, supplies inputs.",
        ),
        (
            "defaults",
            defaults,
            "Run settings that this workflow prefers.",
        ),
        (
            "outputs",
            json!({"type": "object"}),
            "Templates whose values go to the caller at every ending.",
        ),
        (
            "states",
            json!({"type": "array", "minItems": 1, "items": state()}),
            "The first is the start. Each has a name and exactly one kind.",
        ),
        (
            "requires",
            requires(),
            "The evidence that the ending `done` needs.",
        ),
        ("protect", typed(List), "Globs that no agent may change."),
        (
            "records",
            typed(List),
            "Globs of files that the workflow itself keeps.",
        ),
        (
            "scratch",
            typed(List),
            "Globs of files that are never work.",
        ),
        ("budget", budget, "Reaching one pauses the run."),
        (
            "when",
            when,
            "Shell commands for things that happen between states.",
        ),
    ]);
    workflow["required"] = json!(["states"]);
    workflow["description"] =
        "A loopcraft workflow: a flat state machine. `loopcraft check` proves far more than this schema can.".into();
    workflow
}
