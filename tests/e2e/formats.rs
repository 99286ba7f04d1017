//! Tests that runs, configs and vaults stored in format 1 can still be read in full.
//!
//! Never regenerate their fixtures: every later version must accept them as they are.

use std::path::Path;

use serde_json::json;

use crate::harness::{TestProject, assert_has};

/// Creates a project that holds a copy of this run from the fixtures.
fn with_stored_run(name: &str) -> TestProject {
    let project = TestProject::empty();
    for file in std::fs::read_dir(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures/format-1")
            .join(name),
    )
    .unwrap()
    {
        let file = file.unwrap();
        let text = std::fs::read_to_string(file.path())
            .unwrap()
            .replace("@PROJECT@", project.dir.to_str().unwrap());
        project.write(
            Path::new(".loop/state/runs/stored").join(file.file_name()),
            &text,
        );
    }
    std::fs::create_dir(project.dir.join(".loop/state/runs/stored/steps")).unwrap();
    project
}

#[test]
fn a_finished_task_can_be_read() {
    let project = with_stored_run("finished");
    let status = project.status();
    assert_eq!(
        (
            &status["status"],
            &status["visits"]["work"],
            &status["agent_calls"]
        ),
        (&json!("done"), &json!(2), &json!(4))
    );
    assert_eq!(
        (&status["outputs"]["verified"], &status["commits"][0]),
        (&json!("3/3"), &status["outputs"]["commit"])
    );
    project.run(&["logs"]).exits(0).says("✗ verify 2/3");
    assert_has(
        &project.read(project.run(&["report"]).exits(0).stdout.trim_end()),
        "attempt 2 of 4",
    );
}

#[test]
fn a_run_that_waits_inside_a_call_can_be_finished() {
    let status = with_stored_run("waiting")
        .run(&["answer", "yes", "--json"])
        .exits(0)
        .json();
    assert_eq!(status["outputs"], json!({"said": "hello, world: 3"}));
}

#[test]
fn a_config_a_rubric_and_a_vault_keep_their_meaning() {
    let project = TestProject::with_failing_gate();
    project.sh(&format!(
        "cp -R '{}/tests/fixtures/format-1/project/.' .loop",
        env!("CARGO_MANIFEST_DIR")
    ));
    let seen = project
        .run_workflow(
            "outputs: {config: '{{ config }}'}\nstates: [{name: a, set: {}}]",
            &["--json"],
        )
        .exits(0)
        .json();
    let stored: serde_json::Value =
        serde_json::from_str(&project.read(".loop/config.json")).unwrap();
    for (key, value) in stored
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| !["_comment", "agents"].contains(&key.as_str()))
    {
        let seen = &seen["outputs"]["config"][key];
        // A map may have gained keys since.
        match value.as_object() {
            Some(map) => map
                .iter()
                .for_each(|(inner, value)| assert_eq!(&seen[inner], value, "{key}.{inner}")),
            None => assert_eq!(seen, value, "{key}"),
        }
    }
    assert_eq!(
        project
            .run(&["memory", "search", "cache", "--json"])
            .exits(0)
            .json()[0]["verified"],
        true
    );
    project
        .run(&["memory", "check"])
        .exits(1)
        .says("The build hangs")
        .says("1 problem");
    project.judge(r#"echo '{"criteria_met": true, "reason": "", "criteria": [{"id": 1, "verdict": "pass", "evidence": "seen"}]}'"#);
    project
        .commit_all()
        .run_task(&[])
        .exits(0)
        .says("fix: Fix the app");
    assert_has(&project.prompts("worker")[0], "Clear the cache before");
    assert_has(&project.prompts("judge")[0], "It is fixed");
    assert_has(
        &project.read(".loop/memory/STATE.md"),
        "- The cache, by hand\n- Fix the app: verified 1/1",
    );
}
