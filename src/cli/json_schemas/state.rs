//! The schema of one state of a workflow.

use serde_json::json;
use strum::VariantNames;

use super::parts::{
    KeyRow, budget, closed_object, map_of, one_or_list, properties, requires, value_of,
    word_or_template,
};
use crate::language::definition::ValueType::{self, Bool, Duration, Int, List, String as Text};
use crate::language::definition::{Action, PassesNeeded, StateKindName};
use crate::util::json::Json;

pub fn schema() -> Json {
    let mut keys = vec![(
        "name",
        identifier(),
        "Names it in routes, `requires` and templates.",
    )];
    keys.extend(kind_keys());
    keys.extend(common_keys());
    keys.extend(kind_specific_keys());

    let kinds = StateKindName::VARIANTS.iter().copied();
    let kind_rules = kinds.clone().map(rule_for_kind);
    let action_rules = Action::all().into_iter().map(rule_for_action);
    let mut state = closed_object(keys);
    state["required"] = json!(["name"]);
    state["anyOf"] = kinds.map(|kind| json!({"required": [kind]})).collect();
    state["allOf"] = kind_rules.chain(action_rules).collect();
    state
}

/// Returns every key that a state may have, given the key that names its kind.
pub fn keys_allowed_with(kind: &str) -> Vec<&str> {
    let specific: &[&str] = match kind.parse().unwrap() {
        StateKindName::Run => &["output", "protect", "readonly", "sandbox"],
        StateKindName::Agent => &[
            "role", "returns", "patience", "optional", "consult", "protect", "readonly",
        ],
        StateKindName::Judge => &["role", "rubric", "since", "commits", "returns"],
        StateKindName::Together => &["need"],
        StateKindName::Commit => &["trailers", "only", "defer"],
        StateKindName::Ask => &["answer", "choices"],
        StateKindName::Call => &[
            "with",
            "each",
            "stop_after",
            "parallel",
            "from",
            "then",
            "queue",
            "while",
            "every",
            "tries",
            "after",
            "first",
            "keep",
            "budget",
            "agents",
        ],
        StateKindName::Use => &["with"],
        StateKindName::Set => &[],
    };
    let mut keys = vec![kind, "name"];
    keys.extend(common_keys().into_iter().map(|(key, ..)| key));
    keys.extend(specific);
    keys
}

/// Returns the rule that limits a state of one kind to its own keys.
fn rule_for_kind(kind: &str) -> Json {
    json!({
        "if": {"required": [kind]},
        "then": {"propertyNames": {"enum": keys_allowed_with(kind)}},
    })
}

/// Returns the rule for the `with` of a state that uses `action`.
fn rule_for_action(action: Action) -> Json {
    let mut with = closed_object(Vec::new());
    let mut required_arguments = Vec::new();
    for argument in action.signature().arguments {
        let mut schema = value_of(argument.value_type);
        schema["description"] =
            format!("For `{action}`: {}.", argument.value_type.description()).into();
        with["properties"][argument.name] = schema;
        if argument.is_required {
            required_arguments.push(argument.name);
        }
    }
    with["required"] = json!(required_arguments);
    let required_keys = if required_arguments.is_empty() {
        json!([])
    } else {
        json!(["with"])
    };
    json!({
        "if": {"required": ["use"], "properties": {"use": {"const": action.name()}}},
        "then": {"required": required_keys, "properties": {"with": with}},
    })
}

fn action_names() -> Json {
    let names: Vec<Json> = Action::all()
        .into_iter()
        .map(|action| json!({"const": action.name(), "description": action.signature().summary}))
        .collect();
    json!({"anyOf": names})
}

/// Matches a list of states, by the schema that `states` has for its items.
pub fn state_list() -> Json {
    json!({"type": "array", "minItems": 1, "items": {"$ref": "#/properties/states/items"}})
}

/// Matches the shape of a returned field: a type, a list of one shape, or a map of shapes.
fn field_shape() -> Json {
    let nested =
        json!({"$ref": "#/properties/states/items/properties/returns/additionalProperties"});
    json!({"anyOf": [
        {"enum": ValueType::VARIANTS},
        {"enum": Vec::from_iter(ValueType::VARIANTS.iter().map(|name| format!("{name}?")))},
        {"type": "array", "minItems": 1, "maxItems": 1, "items": nested},
        map_of(nested),
    ]})
}

fn identifier() -> Json {
    json!({"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"})
}

/// Matches the `on` of a state.
fn routes_by_outcome() -> Json {
    let target = json!({"type": "string", "examples": ["done", "failed", "blocked"]});
    let route = closed_object(vec![
        (
            "if",
            value_of(Text),
            "Take this route only if the expression is true.",
        ),
        ("to", target.clone(), "A state, or an ending."),
    ]);
    let routes = one_or_list(json!({"anyOf": [target, route]}));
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
            "The agent gave up or ran out of `patience`, or a called workflow was blocked. \
             Default: `blocked`.",
        ),
        (
            "error",
            "It could not be carried out. Default: the nearest caller that routes it, or a pause.",
        ),
    ];
    let keys = outcomes.map(|(outcome, description)| (outcome, routes.clone(), description));
    let mut on = map_of(routes);
    on["properties"] = properties(keys.into()).into();
    on
}

/// Returns the keys that name a state's kind. A state has exactly one of them.
fn kind_keys() -> Vec<KeyRow<'static>> {
    vec![
        (
            "run",
            one_or_list(value_of(Text)),
            "A shell command, or a list as argv. It is `ok` if it exits 0.",
        ),
        (
            "agent",
            value_of(Text),
            "A prompt to an agent that may edit.",
        ),
        (
            "judge",
            value_of(Text),
            "A question to a fresh, isolated agent, which sees the diff.",
        ),
        (
            "commit",
            value_of(Text),
            "Commits the work with this message.",
        ),
        ("ask", value_of(Text), "A question to a person."),
        (
            "call",
            json!({"type": "string"}),
            "Another workflow, by name or as ./file.",
        ),
        ("use", action_names(), "A built-in action."),
        ("set", json!({"type": "object"}), "Assigns `vars`."),
        (
            "together",
            state_list(),
            "Judges and read-only commands that run at once on the same work.",
        ),
    ]
}

/// Returns the keys that a state of any kind may have, besides `name`.
fn common_keys() -> Vec<KeyRow<'static>> {
    vec![
        ("on", routes_by_outcome(), "Where each outcome leads."),
        (
            "max",
            value_of(Int),
            "How often it may be entered. Every cycle needs one.",
        ),
        (
            "if",
            value_of(Text),
            "An expression; if it is false the state is `skipped`.",
        ),
        (
            "requires",
            requires(),
            "States that must have passed on exactly the present work.",
        ),
        (
            "timeout",
            value_of(Duration),
            "For each process that it starts, such as 10m.",
        ),
        (
            "idle",
            value_of(Duration),
            "How long such a process may print nothing.",
        ),
        (
            "env",
            map_of(value_of(Text)),
            "Variables for its processes.",
        ),
        (
            "once",
            value_of(Bool),
            "If it is interrupted, a person decides whether it runs again.",
        ),
        (
            "label",
            value_of(Text),
            "Its name on screen; an empty one hides it.",
        ),
        (
            "expect",
            word_or_template(&["ok", "fail"]),
            "`fail` swaps `ok` and `fail`.",
        ),
    ]
}

/// Returns the keys that only some kinds of state may have.
fn kind_specific_keys() -> Vec<KeyRow<'static>> {
    vec![
        (
            "output",
            word_or_template(&["text", "json"]),
            "`json` parses stdout into `data`.",
        ),
        (
            "sandbox",
            json!({"type": "boolean"}),
            "With `false`, the command runs outside the run's sandbox.",
        ),
        ("protect", value_of(List), "Globs that it may not change."),
        ("readonly", value_of(Bool), "Undo whatever it changes."),
        (
            "role",
            json!({"type": "string"}),
            "Chooses the agent; `worker` or `judge` by default. It may be a template.",
        ),
        (
            "returns",
            map_of(field_shape()),
            "The fields that the agent or the judge must answer with, and their types.",
        ),
        (
            "patience",
            value_of(Int),
            "Block after this many visits in a row with no progress.",
        ),
        (
            "optional",
            json!({"type": "boolean"}),
            "A live session may change nothing.",
        ),
        (
            "consult",
            value_of(List),
            "The texts for which the agent gets the vault's notes.",
        ),
        (
            "rubric",
            value_of(List),
            "The names of the rubrics to grade by.",
        ),
        (
            "trailers",
            map_of(value_of(Text)),
            "Trailers of the commit, besides the engine's.",
        ),
        (
            "only",
            json!({"enum": ["work", "vault"]}),
            "What to commit.",
        ),
        (
            "defer",
            json!({"type": "boolean"}),
            "Commit the vault once, when the run ends.",
        ),
        (
            "answer",
            json!({"enum": ["choice", "text"]}),
            "`text` takes any answer.",
        ),
        (
            "choices",
            value_of(List),
            "Its outcomes; `yes` is `ok` and `no` is `fail`.",
        ),
        (
            "with",
            json!({"type": "object"}),
            "The inputs of the workflow, or the arguments of the action.",
        ),
        ("each", value_of(List), "Call it once for each `item`."),
        (
            "stop_after",
            value_of(Int),
            "Start no new item after this many in a row were not done.",
        ),
        (
            "parallel",
            value_of(Int),
            "Run this many items at once, each in a worktree of its own.",
        ),
        (
            "from",
            value_of(Text),
            "The commit that those worktrees start from.",
        ),
        (
            "then",
            json!({"type": "string"}),
            "A workflow that runs here after each item, one at a time.",
        ),
        (
            "queue",
            json!({"type": "string"}),
            "A workflow that tries each item's work on top of the items that are ahead of it.",
        ),
        (
            "while",
            json!({"type": "string"}),
            "A workflow that runs again and again for each running item. If it fails, the item is cancelled.",
        ),
        (
            "every",
            value_of(Duration),
            "The time between two runs of `while`.",
        ),
        (
            "tries",
            value_of(Int),
            "How often an item may run in all, if its `then` ends `failed`.",
        ),
        (
            "after",
            value_of(List),
            "The ids of the items that must be done before this `item` starts.",
        ),
        (
            "first",
            value_of(Bool),
            "The first item that is done cancels the others.",
        ),
        (
            "keep",
            json!({"type": "boolean"}),
            "A later state deals with the items' work.",
        ),
        (
            "budget",
            budget(),
            "The limits of each item. One that reaches a limit ends `blocked`.",
        ),
        (
            "agents",
            map_of(value_of(Text)),
            "By role, the agent that plays it in the called workflow.",
        ),
        (
            "since",
            value_of(Text),
            "The judge is shown everything since this commit.",
        ),
        (
            "commits",
            value_of(List),
            "The judge is shown these commits in place of the work.",
        ),
        (
            "need",
            json!({"enum": PassesNeeded::VARIANTS}),
            "How many of them must pass; `all` by default.",
        ),
    ]
}
