//! Small pieces of JSON Schema from which the workflow schema is built.

use serde_json::json;

use crate::language::definition::ValueType;
use crate::util::json::{Json, JsonMap};

/// One row of a table of keys: the key, the schema of its value, and its description.
pub type KeyRow<'a> = (&'a str, Json, &'a str);

/// Matches a value of this type, or a template that gives one.
pub fn value_of(value_type: ValueType) -> Json {
    match value_type {
        ValueType::String => json!({"type": ["string", "number", "boolean"]}),
        ValueType::Int => json!({"type": ["integer", "string"]}),
        ValueType::Float | ValueType::Duration => json!({"type": ["number", "string"]}),
        ValueType::Bool => json!({"type": ["boolean", "string"]}),
        ValueType::List => json!({"type": ["array", "string", "number"]}),
        ValueType::Map => json!({"type": ["object", "string"]}),
    }
}

/// Returns the `properties` of an object with these keys.
pub fn properties(keys: Vec<KeyRow>) -> JsonMap {
    let mut properties = JsonMap::new();
    for (key, mut schema, description) in keys {
        schema["description"] = description.into();
        properties.insert(key.to_owned(), schema);
    }
    properties
}

/// Matches an object that has no keys but these.
pub fn closed_object(keys: Vec<KeyRow>) -> Json {
    json!({"type": "object", "properties": properties(keys), "additionalProperties": false})
}

/// Matches an object with any keys, whose values match `values`.
pub fn map_of(values: Json) -> Json {
    json!({"type": "object", "additionalProperties": values})
}

/// Matches one value, or a list of such values.
pub fn one_or_list(one: Json) -> Json {
    json!({"anyOf": [one, {"type": "array", "items": one}]})
}

/// Matches one of these words, or a template.
pub fn word_or_template(words: &[&str]) -> Json {
    json!({"anyOf": [{"enum": words}, {"type": "string", "pattern": "\\{[{%]"}]})
}

/// Matches the `requires` of a state or of a workflow.
pub fn requires() -> Json {
    let any = closed_object(vec![(
        "any",
        one_or_list(json!({"type": "string"})),
        "It holds when any one of these states has passed.",
    )]);
    one_or_list(json!({"anyOf": [{"type": "string"}, any]}))
}

/// Matches the `budget` of a workflow or of an item.
pub fn budget() -> Json {
    closed_object(vec![
        (
            "time",
            value_of(ValueType::Duration),
            "Running time; 8h by default.",
        ),
        ("cost", value_of(ValueType::Float), "In US dollars."),
        (
            "tokens",
            value_of(ValueType::Int),
            "Where agents report them.",
        ),
        (
            "agent_calls",
            value_of(ValueType::Int),
            "Calls of any agent.",
        ),
    ])
}
