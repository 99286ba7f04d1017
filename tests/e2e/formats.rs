//! Runs, configs and vaults stored in format 1 must open whole in every later version. Never regenerate these fixtures.

use std::path::Path;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has};

fn stored(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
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
            .replace("@PROJECT@", sandbox.dir.to_str().unwrap());
        sandbox.write(
            Path::new(".loop/state/runs/stored").join(file.file_name()),
            &text,
        );
    }
    std::fs::create_dir(sandbox.dir.join(".loop/state/runs/stored/steps")).unwrap();
    sandbox
}

#[test]
fn a_finished_task_can_be_read() {
    let sandbox = stored("finished");
    let status = sandbox.status();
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
    sandbox.run(&["logs"]).exits(0).says("✗ verify 2/3");
    assert_has(
        &sandbox.read(sandbox.run(&["report"]).exits(0).stdout.trim_end()),
        "attempt 2 of 4",
    );
}

#[test]
fn a_run_that_waits_inside_a_call_can_be_finished() {
    let status = stored("waiting")
        .run(&["answer", "yes", "--json"])
        .exits(0)
        .json();
    assert_eq!(status["outputs"], json!({"said": "hello, world: 3"}));
}

#[test]
fn a_config_a_rubric_and_a_vault_keep_their_meaning() {
    let sandbox = Sandbox::project();
    sandbox.sh(&format!(
        "cp -R '{}/tests/fixtures/format-1/project/.' .loop",
        env!("CARGO_MANIFEST_DIR")
    ));
    let seen = sandbox
        .flow(
            "outputs: {config: '{{ config }}'}\nstates: [{name: a, set: {}}]",
            &["--json"],
        )
        .exits(0)
        .json();
    let stored: serde_json::Value =
        serde_json::from_str(&sandbox.read(".loop/config.json")).unwrap();
    for (key, value) in stored
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| !["_comment", "agents"].contains(&key.as_str()))
    {
        assert_eq!(&seen["outputs"]["config"][key], value, "{key}");
    }
    assert_eq!(
        sandbox
            .run(&["memory", "search", "cache", "--json"])
            .exits(0)
            .json()[0]["verified"],
        true
    );
    sandbox
        .run(&["memory", "check"])
        .exits(1)
        .says("The build hangs")
        .says("1 problem");
    sandbox.judge(r#"echo '{"criteria_met": true, "reason": "", "criteria": [{"id": 1, "verdict": "pass", "evidence": "seen"}]}'"#);
    sandbox
        .commit_all()
        .task(&[])
        .exits(0)
        .says("fix: Fix the app");
    assert_has(&sandbox.prompts("worker")[0], "Clear the cache before");
    assert_has(&sandbox.prompts("judge")[0], "It is fixed");
    assert_has(
        &sandbox.read(".loop/memory/STATE.md"),
        "- The cache, by hand\n- Fix the app: verified 1/1",
    );
}
