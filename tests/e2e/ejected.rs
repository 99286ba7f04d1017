//! Tests that workflows ejected from version 0.1.0 still work. Never edit their fixtures.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{TestProject, assert_has};

/// The built-in workflows of version 0.1.0.
pub const RELEASED_WORKFLOWS: [&str; 6] =
    ["backlog", "checklist", "distill", "plan", "task", "tdd"];

/// Creates a project with the files that version 0.1.0 writes when each of its built-ins is
/// ejected.
pub fn project_with_ejected_workflows() -> TestProject {
    let project = TestProject::with_failing_gate();
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1.0/workflows");
    let copied = project
        .program("cp")
        .arg("-R")
        .arg(fixtures)
        .arg(".loop/workflows")
        .status()
        .unwrap();
    assert!(copied.success());
    // The engine's own prompts are never ejected.
    project.sh("rm -r .loop/workflows/prompts/engine");
    project.commit_all();
    project
}

#[track_caller]
fn assert_is_ejected_copy(project: &TestProject, file: &str) {
    assert!(
        Path::new(file).starts_with(project.dir.join(".loop/workflows")),
        "{file} is not the project's copy"
    );
}

/// Looks at the files that the latest run loaded, because a file that a project lacks is silently
/// taken from the binary.
#[track_caller]
fn assert_run_loaded_only_ejected_copies(project: &TestProject) {
    let pinned: Value =
        serde_json::from_str(&project.read(project.path_in_run("pinned-1.json"))).unwrap();
    let files = pinned["bundle"]["files"].as_object().unwrap();
    assert!(!files.is_empty());
    for file in files.keys() {
        assert_is_ejected_copy(project, file);
    }
}

#[test]
fn the_released_workflows_pass_check() {
    let project = project_with_ejected_workflows();

    let report = project.run(&["check", "--json"]).exits(0).json();

    let files = report["files"].as_array().unwrap();
    assert_eq!(files.len(), RELEASED_WORKFLOWS.len());
    for file in files {
        assert_is_ejected_copy(&project, file.as_str().unwrap());
    }
}

#[test]
fn the_released_cases_pass() {
    let project = project_with_ejected_workflows();

    project
        .run(&["test"])
        .exits(0)
        .says("143 cases passed, 0 failed");

    let report = project.run(&["test", "--json"]).exits(0).json();
    for suite in report["suites"].as_array().unwrap() {
        assert_is_ejected_copy(&project, suite["file"].as_str().unwrap());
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
        let project = project_with_ejected_workflows();
        project.write("app.txt", "fixed\n");
        project.write("TASKS.md", "- [ ] Make a | verify: test -f a\n");
        project.write("BACKLOG.md", "- Make a\n");
        project.init_vault();
        project.commit_config(json!({"backlog": {"file": "BACKLOG.md"}}));
        // The files are loaded when the run starts, so it may pause at its first agent call.
        project.worker("exit 1").judge("exit 1");

        project.run(command).exits(3);

        assert_run_loaded_only_ejected_copies(&project);
    }
}

#[test]
fn the_released_task_retries_after_a_red_gate_and_commits() {
    let project = project_with_ejected_workflows();
    project.worker("if [ $CALL = 1 ]; then echo nope > app.txt; else echo fixed > app.txt; fi");

    project.run(&["run", "task", "Fix the app"]).exits(0);

    assert_run_loaded_only_ejected_copies(&project);
    assert_has(&project.prompts("worker")[1], "app says nope");
    assert_eq!(project.prompts("judge").len(), 1);
    assert_eq!(project.sh("git log -1 --format=%s"), "Fix the app");
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_eq!(project.sh("git show HEAD:app.txt"), "fixed");
    project
        .run(&["audit", "--strict", "HEAD~1.."])
        .exits(0)
        .says("1 verified");
}
