//! Tests of `tests.known_failures`, in a project in which `test_half` fails before any work.

use serde_json::json;

use crate::harness::{APPROVE, assert_has, assert_lacks};
use crate::scripted_suite::{
    APP, BREAK_ADD, GATE, configure, green_project, red_project, reporting,
};

const TRAILER: &str = "Loop-Known-Failures: tests/calc.sh::test_half\n";

#[test]
fn by_default_a_known_failure_fails_the_attempt() {
    let project = red_project(json!({}));
    project.run_task(&[]).exits(1).says("test_half");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn an_allowed_failure_is_named_in_the_commit() {
    let project = red_project(json!({"known_failures": "allow"}));
    project.run_task(&[]).exits(0);
    assert_has(&project.last_commit_message(), TRAILER);
    assert_eq!(project.prompts("judge").len(), 1);
}

#[test]
fn a_failure_that_the_work_fixes_is_not_named() {
    let project = red_project(json!({"known_failures": "allow"}));
    project
        .worker(&format!("echo '{APP}' > app.sh"))
        .run_task(&[])
        .exits(0);
    assert_lacks(&project.last_commit_message(), "Loop-Known-Failures");
}

#[test]
fn a_judge_can_accept_a_known_failure() {
    let project = red_project(json!({"known_failures": "judge"}));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("judge")[0], "test_half");
    assert_eq!(project.prompts("judge").len(), 2);
    assert_has(&project.last_commit_message(), TRAILER);
}

#[test]
fn a_judge_can_refuse_a_known_failure() {
    let project = red_project(json!({"known_failures": "judge"}));
    let refuse = r#"echo '{"criteria_met": false, "reason": "the task is to fix it"}'"#;
    project.judge(&format!(
        "if [ $CALL = 1 ]; then {refuse}; else {APPROVE}; fi"
    ));
    project.run_task(&[]).exits(1).says("the task is to fix it");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_new_failure_is_not_hidden_and_is_listed_first() {
    let project = red_project(json!({"known_failures": "allow"}));
    let ran = project.worker(BREAK_ADD).run_task(&[]).exits(1);
    ran.says("Failing tests (2):\n  - tests/calc.sh::test_add\n      test_add went wrong");
}

#[test]
fn a_later_command_of_the_gate_has_to_pass() {
    let project = red_project(json!({}));
    let gates = json!([reporting(&format!("{GATE} && test ! -f untidy"))]);
    configure(&project, gates, json!({"known_failures": "allow"}));
    project
        .worker("touch untidy")
        .run_task(&[])
        .exits(1)
        .says("untidy` exited 1");
    project
        .worker("mv untidy tidy")
        .run_task(&["--allow-dirty"])
        .exits(0);
}

#[test]
fn a_later_gate_has_to_pass() {
    let project = red_project(json!({}));
    let gates = json!([reporting(GATE), "test ! -f untidy"]);
    configure(&project, gates, json!({"known_failures": "allow"}));
    project
        .worker("touch untidy")
        .run_task(&[])
        .exits(1)
        .says("untidy` exited 1");
}

#[test]
fn a_known_failure_hides_no_vanished_test() {
    let project = red_project(json!({"known_failures": "allow"}));
    let ran = project
        .worker("echo test_add > ignored-tests")
        .run_task(&[]);
    ran.exits(1).says("`test_add` no longer runs");
}

#[test]
fn a_failure_without_a_name_is_never_known() {
    let project = green_project(json!({}));
    configure(
        &project,
        json!(["false"]),
        json!({"known_failures": "allow"}),
    );
    project.run_task(&[]).exits(1).says("already failing");
}

#[test]
fn a_failure_that_is_only_remembered_excuses_nothing() {
    let project = green_project(json!({"known_failures": "allow"}));
    let test = "test_service() {\n  [ ! -f \"$OUT/down\" ] && [ ! -f mistake ]\n}\n";
    project.write("tests/service.sh", test).commit_all();
    project.sh("touch $OUT/down");
    project
        .worker("true")
        .run_task(&[])
        .exits(1)
        .says("test_service");
    project.sh("rm $OUT/down");
    project
        .worker("touch mistake")
        .run_task(&[])
        .exits(1)
        .says("test_service");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_checklist_tasks_own_check_is_never_known() {
    let project = red_project(json!({"known_failures": "allow"}));
    project
        .write("TASKS.md", &format!("- [ ] Fix half | verify: {GATE}\n"))
        .commit_all();
    project.run(&["run", "checklist", "--max-attempts", "1"]);
    assert_eq!(project.prompts("worker").len(), 1);
    assert_lacks(&project.read("TASKS.md"), "[x]");
}
