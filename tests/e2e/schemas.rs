//! Tests that the schemas accept what loopcraft reads and writes, and refuse typical mistakes.

use serde_json::{Value, json};

use crate::backlog::{run_backlog, with_items};
use crate::harness::TestProject;

fn schema(name: &str) -> jsonschema::Validator {
    jsonschema::validator_for(
        &TestProject::empty()
            .run(&["schema", name, "--json"])
            .exits(0)
            .json(),
    )
    .unwrap()
}

#[track_caller]
fn assert_valid(schema: &jsonschema::Validator, value: &Value, what: &str) {
    assert_eq!(
        schema
            .iter_errors(value)
            .map(|error| format!("{}: {error}", error.instance_path()))
            .next(),
        None,
        "{what}"
    );
}

#[test]
fn every_workflow_and_test_file_fits_its_schema() {
    let workflow = schema("workflow");
    let test = schema("test");
    let files = TestProject::empty().sh(&format!(
        "cd '{}'; find \"$PWD/workflows\" \"$PWD/docs\" -name '*.yaml'",
        env!("CARGO_MANIFEST_DIR")
    ));
    assert!(files.lines().count() > 20);
    for file in files.lines() {
        let options = serde_saphyr::options! { strict_booleans: true };
        let value =
            serde_saphyr::from_str_with_options(&std::fs::read_to_string(file).unwrap(), options)
                .unwrap();
        assert_valid(
            if file.ends_with(".test.yaml") {
                &test
            } else {
                &workflow
            },
            &value,
            file,
        );
    }
    for state in [
        json!({"name": "a"}),
        json!({"name": "a", "run": "x", "agent": "x"}),
        json!({"name": "a", "run": "x", "patience": 2}),
        json!({"name": "a", "use": "gate"}),
        json!({"name": "a", "use": "sleep"}),
        json!({"name": "a", "use": "gates", "with": {"comands": []}}),
    ] {
        assert!(!workflow.is_valid(&json!({"states": [state]})), "{state}");
    }
    assert!(!test.is_valid(&json!({"cases": [{"endng": "done"}]})));
}

#[test]
fn what_a_run_reads_and_writes_fits_its_schema() {
    let project = with_items(
        &["Make a", "Break b"],
        json!({"$schema": "x", "budget": {"time": 3600}, "timeouts": {"step": "1h"}}),
    );
    run_backlog(project.init_vault(), &[]).exits(1);
    let event = schema("event");
    let journals = project.sh(&format!(
        "find .git/loopcraft '{}/tests/fixtures' -name journal.jsonl -exec cat {{}} +",
        env!("CARGO_MANIFEST_DIR")
    ));
    for line in journals.lines() {
        assert_valid(&event, &serde_json::from_str(line).unwrap(), line);
    }
    assert!(!event.is_valid(&json!({"seq": 1, "at": "", "event": "routed"})));

    let config = schema("config");
    assert_valid(
        &config,
        &serde_json::from_str(&project.read(".loop/config.json")).unwrap(),
        "the config",
    );
    assert_valid(
        &config,
        &json!({
            "agents": {"judge": ["codex", {"agent": "claude:sonnet", "args": ["-x"]}]},
            "tests": {"_why": 1},
        }),
        "a chain",
    );
    for slip in [
        json!({"gate": []}),
        json!({"gates": "make"}),
        json!({"agents": {"worker": "cluade"}}),
        json!({"backlog": {"writeback": "pr"}}),
    ] {
        assert!(!config.is_valid(&slip), "{slip}");
    }
    let verdict = schema("verdict");
    let item = schema("item");
    assert_valid(
        &verdict,
        &json!({
            "criteria_met": true,
            "reason": "",
            "criteria": [{"id": 1, "verdict": "pass", "evidence": ""}],
        }),
        "a verdict",
    );
    assert_valid(
        &item,
        &json!({"id": 7, "title": "x", "body": null}),
        "an item",
    );
    assert!(!verdict.is_valid(&json!({"reason": ""})) && !item.is_valid(&json!({"id": "7"})));
    project.run(&["schema"]).exits(0).says("workflow\ntest\n");
}
