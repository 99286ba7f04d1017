//! Workflows that a user ejected from version 0.1.0 must work in every later version. Never edit these fixtures.

use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

/// The built-in workflows of version 0.1.0.
pub const RELEASED_WORKFLOWS: [&str; 6] =
    ["backlog", "checklist", "distill", "plan", "task", "tdd"];

/// A project with the files that version 0.1.0 writes when each of its built-ins is ejected.
pub fn project_with_ejected_workflows() -> Sandbox {
    let sandbox = Sandbox::project();
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1.0/workflows");
    let copied = sandbox
        .program("cp")
        .arg("-R")
        .arg(fixtures)
        .arg(".loop/workflows")
        .status()
        .unwrap();
    assert!(copied.success());
    // The engine's own prompts are never ejected.
    sandbox.sh("rm -r .loop/workflows/prompts/engine");
    sandbox.commit_all();
    sandbox
}

#[track_caller]
fn assert_is_ejected_copy(sandbox: &Sandbox, file: &str) {
    assert!(
        Path::new(file).starts_with(sandbox.dir.join(".loop/workflows")),
        "{file} is not the project's copy"
    );
}

/// A file that a project lacks is silently taken from the binary, so this looks at what the latest run has loaded.
#[track_caller]
fn assert_run_loaded_only_ejected_copies(sandbox: &Sandbox) {
    let pinned: Value =
        serde_json::from_str(&sandbox.read(sandbox.run_file("pinned-1.json"))).unwrap();
    let files = pinned["bundle"]["files"].as_object().unwrap();
    assert!(!files.is_empty());
    for file in files.keys() {
        assert_is_ejected_copy(sandbox, file);
    }
}

#[test]
fn the_released_workflows_pass_check() {
    let sandbox = project_with_ejected_workflows();

    let report = sandbox.run(&["check", "--json"]).exits(0).json();

    let files = report["files"].as_array().unwrap();
    assert_eq!(files.len(), RELEASED_WORKFLOWS.len());
    for file in files {
        assert_is_ejected_copy(&sandbox, file.as_str().unwrap());
    }
}

#[test]
fn the_released_cases_pass() {
    let sandbox = project_with_ejected_workflows();

    sandbox
        .run(&["test"])
        .exits(0)
        .says("143 cases passed, 0 failed");

    let report = sandbox.run(&["test", "--json"]).exits(0).json();
    for suite in report["suites"].as_array().unwrap() {
        assert_is_ejected_copy(&sandbox, suite["file"].as_str().unwrap());
    }
}

#[test]
fn the_released_workflows_take_no_file_from_the_binary() {
    let commands: [&[&str]; 6] = [
        &["run", "backlog"],
        &["run", "checklist"],
        &["run", "distill", "It broke"],
        &["run", "plan", "Fix the app"],
        &["run", "task", "Fix the app"],
        &["run", "tdd", "- [ ] It works"],
    ];
    for command in commands {
        let sandbox = project_with_ejected_workflows();
        sandbox.write("app.txt", "fixed\n");
        sandbox.write("TASKS.md", "- [ ] Make a | verify: test -f a\n");
        sandbox.write("BACKLOG.md", "- Make a\n");
        sandbox.vault();
        sandbox.config(json!({"backlog": {"file": "BACKLOG.md"}}));
        // The files are loaded when the run starts, so it may pause at its first agent call.
        sandbox.worker("exit 1").judge("exit 1");

        sandbox.run(command).exits(3);

        assert_run_loaded_only_ejected_copies(&sandbox);
    }
}

#[test]
fn the_released_task_retries_after_a_red_gate_and_commits() {
    let sandbox = project_with_ejected_workflows();
    sandbox.worker("if [ $CALL = 1 ]; then echo nope > app.txt; else echo fixed > app.txt; fi");

    sandbox.run(&["run", "task", "Fix the app"]).exits(0);

    assert_run_loaded_only_ejected_copies(&sandbox);
    assert_has(&sandbox.prompts("worker")[1], "app says nope");
    assert_eq!(sandbox.prompts("judge").len(), 1);
    assert_eq!(sandbox.sh("git log -1 --format=%s"), "Fix the app");
    assert_eq!(sandbox.committed(), "app.txt");
    assert_eq!(sandbox.sh("git show HEAD:app.txt"), "fixed");
    sandbox
        .run(&["audit", "--strict", "HEAD~1.."])
        .exits(0)
        .says("1 verified");
}
