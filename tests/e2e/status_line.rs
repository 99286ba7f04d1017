//! Tests of `status --line`, and of `status` with an Auto-Loop checkpoint.

use serde_json::json;

use crate::harness::{TestProject, assert_lacks};
use crate::session::{start_task, stop};

fn line(project: &TestProject) -> String {
    project.run(&["status", "--line"]).exits(0).printed()
}

fn write_checkpoint(project: &TestProject) -> &TestProject {
    let checkpoint = json!({
        "request": "Calc",
        "current_iteration": 5,
        "status": "in_progress",
        "acceptance_criteria": [{"description": "add", "done": true}, {"description": "divide"}],
    });
    project.write(".auto-loop/checkpoint.json", &checkpoint.to_string())
}

#[test]
fn the_line_follows_a_run_to_its_end() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    stop(project.write("app.txt", "nope"), "A", "");
    assert_eq!(
        line(&project),
        "task: with the session · work, attempt 2 of 4\n"
    );
    stop(project.write("app.txt", "fixed"), "A", "");
    assert_eq!(line(&project), "task: done · 1 commit\n");
}

#[test]
fn the_line_says_when_a_run_needs_an_answer() {
    let project = TestProject::empty();
    project
        .run_workflow("states: [{name: sure, ask: Sure?}]", &[])
        .exits(3);
    assert_eq!(line(&project), "flow: needs your answer · sure\n");
}

#[test]
fn with_no_run_there_is_no_line_and_no_error() {
    assert_eq!(line(&TestProject::empty()), "");
}

#[test]
fn status_shows_an_auto_loop_checkpoint() {
    write_checkpoint(&TestProject::empty())
        .run(&["status"])
        .exits(0)
        .says("Iteration: 5/20\nStatus: in_progress\nAcceptance Criteria:\n[x] add\n[ ] divide");
}

#[test]
fn an_unfinished_checkpoint_is_shown_beside_another_run() {
    let project = TestProject::with_failing_gate();
    project.run_task(&[]).exits(0);
    write_checkpoint(&project)
        .run(&["status"])
        .says("Iteration: 5/20")
        .says("done: task");
}

#[test]
fn the_checkpoint_of_the_latest_run_is_not_shown_twice() {
    let project = TestProject::with_failing_gate();
    project
        .write("app.txt", "fixed")
        .commit_all()
        .worker("echo 'BLOCKED: no'");
    project.run(&["run", "tdd", "- [ ] a"]).exits(1);
    assert_lacks(
        &project.run(&["status"]).says("Iteration: 1/20").stdout,
        "checkpoint.json",
    );
}
