//! `UPDATE_SCHEMAS=1 cargo test schema` writes the files.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::json;
use strum::{VariantArray, VariantNames};

use super::{Name, workflow};
use crate::language::definition::{self, Action, DiagnosticCode, StateKindName};
use crate::util::json::{Json, JsonMap};

fn derived<T: JsonSchema>() -> Json {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn each_object(schema: &mut Json, visit: &mut dyn FnMut(&mut JsonMap)) {
    match schema {
        Json::Object(map) => {
            visit(map);
            map.iter_mut()
                .filter(|(key, _)| !["if", "then", "default"].contains(&key.as_str()))
                .for_each(|(_, inner)| each_object(inner, visit));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| each_object(item, visit)),
        _ => {}
    }
}

fn generated(name: Name) -> Json {
    let mut schema = match name {
        Name::Workflow => workflow::schema(),
        Name::Test => derived::<crate::simulate::Cases>(),
        Name::Config => derived::<crate::config::Config>(),
        Name::Verdict => derived::<crate::steps::verdict::Verdict>(),
        Name::Item => derived::<crate::tasks::backlog::BacklogItem>(),
        Name::Event => derived::<crate::journal::JournalRecord>(),
    };
    each_object(&mut schema, &mut |object| {
        if matches!(name, Name::Config) && object.get("additionalProperties") == Some(&json!(false))
        {
            object.insert(
                "patternProperties".into(),
                json!({"^[_$/]": {"description": "A comment."}}),
            );
        }
    });
    let mut head = json!({"$schema": "http://json-schema.org/draft-07/schema#"})
        .as_object()
        .cloned()
        .unwrap();
    head.extend(schema.as_object().cloned().unwrap());
    head.insert("title".into(), format!("loopcraft {name}").into());
    head.into()
}

#[test]
fn the_schema_files_are_what_the_code_says_and_describe_every_key() {
    for name in Name::VARIANTS {
        let (mut schema, file) = (
            generated(*name),
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.json")),
        );
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&file, format!("{schema:#}\n")).unwrap();
        }
        assert!(
            std::fs::read_to_string(&file).unwrap() == format!("{schema:#}\n"),
            "run `UPDATE_SCHEMAS=1 cargo test schema` to rewrite {}",
            file.display()
        );
        each_object(&mut schema, &mut |object| {
            let properties = object
                .get("properties")
                .and_then(Json::as_object)
                .cloned()
                .unwrap_or_default();
            if matches!(name, Name::Event) {
                assert!(
                    !properties.contains_key("event") || object.contains_key("description"),
                    "{:?} has no description",
                    properties["event"]
                );
            } else {
                properties.iter().for_each(|(key, property)| {
                    assert!(
                        property.get("description").is_some(),
                        "`{key}` in the {name} schema has no description"
                    )
                });
            }
        });
    }
}

/// The parser lists the keys that it knows when it meets one that is like none of them.
fn parsed_keys(yaml: &str) -> BTreeSet<String> {
    let found = definition::parse("w.yaml", yaml)
        .1
        .into_iter()
        .find(|found| found.code == DiagnosticCode::UnknownKey)
        .unwrap();
    found
        .hint
        .strip_prefix("choose from: ")
        .unwrap()
        .split(", ")
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_workflow_schema_has_exactly_the_parsers_keys() {
    let schema = workflow::schema();
    let keys = |pointer: &str| {
        schema
            .pointer(&format!("{pointer}/properties"))
            .unwrap()
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<BTreeSet<_>>()
    };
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
        assert_eq!(parsed_keys(yaml), keys(pointer), "{yaml}");
    }
    let mut all = BTreeSet::new();
    for kind in StateKindName::VARIANTS {
        let own = [
            &[*kind],
            &workflow::COMMON_KEYS[..],
            workflow::own_keys(kind.parse().unwrap()),
        ]
        .concat();
        let parsed = parsed_keys(&format!("states: [{{name: a, {kind}: x, qqqq: 1}}]"));
        assert_eq!(
            parsed,
            own.into_iter().map(str::to_owned).collect(),
            "{kind}"
        );
        all.extend(parsed);
    }
    assert_eq!(all, keys("/properties/states/items"));
}

#[test]
fn the_manual_has_a_row_for_every_action_and_code() {
    for name in Action::VARIANTS {
        let row = include_str!("../../../docs/actions.md")
            .lines()
            .find(|row| row.starts_with(&format!("| `{name}` ")))
            .unwrap_or_else(|| panic!("{name}"));
        let signature = name.parse::<Action>().unwrap().signature();
        signature
            .arguments()
            .chain(signature.data)
            .for_each(|(key, _)| assert!(row.contains(&format!("`{key}`")), "{name}: {key}"));
    }
    DiagnosticCode::VARIANTS.iter().for_each(|code| {
        assert!(
            include_str!("../../../docs/check.md").contains(&format!("| `{code}` |")),
            "{code}"
        )
    });
}
