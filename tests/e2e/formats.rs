//! Runs stored in format 1 must open whole in every later version. Never regenerate these fixtures.

use std::path::Path;

use serde_json::json;

use crate::sandbox::Sandbox;

fn stored(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)).unwrap()
    {
        let file = file.unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap().replace("@PROJECT@", sandbox.dir.to_str().unwrap());
        sandbox.write(Path::new(".loop/state/runs/stored").join(file.file_name()), &text);
    }
    std::fs::create_dir(sandbox.dir.join(".loop/state/runs/stored/steps")).unwrap();
    sandbox
}

#[test]
fn a_finished_task_can_be_read() {
    let sandbox = stored("finished");
    let status = sandbox.status();
    assert_eq!(
        (&status["status"], &status["visits"]["work"], &status["agent_calls"]),
        (&json!("done"), &json!(2), &json!(4))
    );
    assert_eq!((&status["outputs"]["verified"], &status["commits"][0]), (&json!("3/3"), &status["outputs"]["commit"]));
    sandbox.run(&["logs"]).exits(0).says("✗ verify 2/3");
}

#[test]
fn a_run_that_waits_inside_a_call_can_be_finished() {
    let status = stored("waiting").run(&["answer", "yes", "--json"]).exits(0).json();
    assert_eq!(status["outputs"], json!({"said": "hello, world: 3"}));
}
