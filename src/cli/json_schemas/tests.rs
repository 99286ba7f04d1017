//! Keeps the schema files and the manual in step with the code.
//!
//! `UPDATE_SCHEMAS=1 cargo test schema` writes the files.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::json;
use strum::{VariantArray, VariantNames};

use super::name::SchemaName;
use super::{state, workflow};
use crate::language::definition::{self, Action, DiagnosticCode, StateKindName};
use crate::util::error::ErrorKind;
use crate::util::json::{self, Json, JsonMap};

fn derived<T: JsonSchema>() -> Json {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Visits every object in a schema, except those in conditions and in default values.
fn visit_objects(schema: &mut Json, visit: &mut dyn FnMut(&mut JsonMap)) {
    match schema {
        Json::Object(map) => {
            visit(map);
            for (key, inner) in map {
                if !["if", "then", "default"].contains(&key.as_str()) {
                    visit_objects(inner, visit);
                }
            }
        }
        Json::Array(items) => {
            for item in items {
                visit_objects(item, visit);
            }
        }
        _ => {}
    }
}

/// Lets every closed object have the keys that the config ignores as comments.
fn allow_comment_keys(mut schema: Json) -> Json {
    visit_objects(&mut schema, &mut |object| {
        if object.get("additionalProperties") == Some(&json!(false)) {
            let comments = json!({"^[_$/]": {"description": "A comment."}});
            object.insert("patternProperties".into(), comments);
        }
    });
    schema
}

/// Joins the lines that a doc comment was wrapped into, and keeps its paragraphs apart.
fn unwrap_descriptions(schema: &mut Json) {
    visit_objects(schema, &mut |object| {
        if let Some(Json::String(text)) = object.get_mut("description") {
            let paragraphs: Vec<String> = text
                .split("\n\n")
                .map(|paragraph| paragraph.replace('\n', " "))
                .collect();
            *text = paragraphs.join("\n\n");
        }
    });
}

fn generated(name: SchemaName) -> Json {
    let mut schema = match name {
        SchemaName::Workflow => workflow::schema(),
        SchemaName::Test => derived::<crate::simulate::TestFile>(),
        SchemaName::Config => allow_comment_keys(derived::<crate::config::Config>()),
        SchemaName::Verdict => derived::<crate::steps::verdict::Verdict>(),
        SchemaName::Item => derived::<crate::tasks::backlog::BacklogItem>(),
        SchemaName::Event => derived::<crate::journal::JournalRecord>(),
    };
    unwrap_descriptions(&mut schema);
    let mut file = JsonMap::new();
    file.insert(
        "$schema".into(),
        "http://json-schema.org/draft-07/schema#".into(),
    );
    file.extend(schema.as_object().cloned().unwrap());
    file.insert("title".into(), format!("loopcraft {name}").into());
    file.into()
}

#[test]
fn the_schema_files_are_what_the_code_says() {
    for name in SchemaName::VARIANTS {
        let text = format!("{:#}\n", generated(*name));
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.json"));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&file, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(&file).unwrap() == text,
            "run `UPDATE_SCHEMAS=1 cargo test schema` to rewrite {}",
            file.display()
        );
    }
}

#[test]
fn the_schemas_describe_every_key() {
    for name in SchemaName::VARIANTS {
        // The event schema describes each event as a whole.
        if matches!(name, SchemaName::Event) {
            continue;
        }
        visit_objects(&mut generated(*name), &mut |object| {
            let Some(Json::Object(properties)) = object.get("properties") else {
                return;
            };
            for (key, property) in properties {
                assert!(
                    property.get("description").is_some(),
                    "`{key}` in the {name} schema has no description"
                );
            }
        });
    }
}

#[test]
fn the_event_schema_describes_every_event() {
    visit_objects(&mut generated(SchemaName::Event), &mut |object| {
        if let Some(properties) = object.get("properties")
            && let Some(event) = properties.get("event")
        {
            assert!(
                object.contains_key("description"),
                "{event} has no description"
            );
        }
    });
}

/// Returns the keys that the parser accepts where `yaml` has the key `qqqq`. The parser lists them
/// when it meets a key that is like none of them.
fn parser_keys(yaml: &str) -> BTreeSet<String> {
    let (_, diagnostics) = definition::parse("w.yaml", yaml);
    let unknown_key = diagnostics
        .into_iter()
        .find(|diagnostic| diagnostic.code == DiagnosticCode::UnknownKey)
        .unwrap();
    let keys = unknown_key.hint.strip_prefix("choose from: ").unwrap();
    keys.split(", ").map(str::to_owned).collect()
}

/// Returns the keys of the object at a JSON pointer into the workflow schema.
fn schema_keys(pointer: &str) -> BTreeSet<String> {
    let schema = workflow::schema();
    let properties = schema.pointer(&format!("{pointer}/properties")).unwrap();
    properties.as_object().unwrap().keys().cloned().collect()
}

#[test]
fn the_workflow_schema_has_exactly_the_parsers_keys() {
    for (yaml, pointer) in [
        ("qqqq: 1", ""),
        (
            "inputs: {a: {qqqq: 1}}",
            "/properties/inputs/additionalProperties/anyOf/1",
        ),
        ("defaults: {qqqq: 1}", "/properties/defaults"),
        (
            "defaults: {agent_errors: {qqqq: 1}}",
            "/properties/defaults/properties/agent_errors",
        ),
        ("budget: {qqqq: 1}", "/properties/budget"),
        ("when: {qqqq: 1}", "/properties/when"),
    ] {
        assert_eq!(parser_keys(yaml), schema_keys(pointer), "{yaml}");
    }
}

#[test]
fn the_state_schema_has_exactly_the_parsers_keys() {
    let mut all_keys = BTreeSet::new();
    for kind in StateKindName::VARIANTS {
        let accepted = parser_keys(&format!("states: [{{name: a, {kind}: x, qqqq: 1}}]"));
        let allowed = state::keys_allowed_with(kind).into_iter().map(String::from);
        assert_eq!(accepted, allowed.collect(), "{kind}");
        all_keys.extend(accepted);
    }
    assert_eq!(all_keys, schema_keys("/properties/states/items"));
}

#[test]
fn the_manual_has_a_row_for_every_action() {
    let manual = include_str!("../../../docs/actions.md");
    for action in Action::all() {
        let row = manual
            .lines()
            .find(|row| row.starts_with(&format!("| `{action}` ")))
            .unwrap_or_else(|| panic!("docs/actions.md has no row for `{action}`"));
        let signature = action.signature();
        let arguments = signature.arguments.iter().map(|argument| argument.name);
        let data_fields = signature.data.iter().map(|field| field.name);
        for name in arguments.chain(data_fields) {
            assert!(
                row.contains(&format!("`{name}`")),
                "the row for `{action}` in docs/actions.md lacks `{name}`"
            );
        }
    }
}

#[test]
fn the_manual_has_a_row_for_every_error_kind() {
    let manual = include_str!("../../../docs/commands.md");
    for kind in ErrorKind::VARIANTS {
        let name = json::to_text(&json!(kind));
        assert!(
            manual.contains(&format!("| `{name}` |")),
            "docs/commands.md has no row for `{name}`"
        );
    }
}

#[test]
fn the_manual_has_a_row_for_every_diagnostic_code() {
    let manual = include_str!("../../../docs/check.md");
    for code in DiagnosticCode::VARIANTS {
        assert!(
            manual.contains(&format!("| `{code}` |")),
            "docs/check.md has no row for `{code}`"
        );
    }
}
