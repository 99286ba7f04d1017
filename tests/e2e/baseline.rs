//! Tests of running the gates before any work, and of comparing each test's result with that.

use serde_json::json;

use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::scripted_suite::{
    BREAK_ADD, COMMENT, GATE, configure, green_project, red_project, reporting, take_runs,
};

#[track_caller]
fn assert_is_test_change(project: &TestProject, worker: &str, finding: &str) {
    let ran = project.worker(worker).run_task(&[]).exits(1);
    ran.says("the tests it is measured by").says(finding);
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn the_summary_counts_the_tests() {
    let project = green_project(json!({}));
    project.run_task(&[]).exits(0).says("tests:   2 passed");
    assert_eq!(project.status()["tests"], "2 passed");
}

#[test]
fn the_summary_says_when_no_result_could_be_seen() {
    let project = TestProject::with_failing_gate();
    let ran = project.run_task(&[]).exits(0);
    assert_has(
        &ran.stdout,
        "no test results could be seen from `sh tests/app.sh`",
    );
}

#[test]
fn the_user_and_the_worker_hear_what_was_already_failing() {
    let project = red_project(json!({}));
    let ran = project.run_task(&[]).exits(1);
    let (before_work, _) = ran.stderr.split_once("→ work").unwrap();
    assert_has(
        before_work,
        "already failing before any work: tests/calc.sh::test_half",
    );
    assert_has(&ran.stdout, "it was already failing before the work");
    assert_has(&project.prompts("worker")[0], "test_half");
}

#[test]
fn what_the_gates_change_on_the_base_is_undone() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"gates": ["[ -f new.txt ] || { echo x > app.txt; touch litter; }"]}));
    project.worker("cat app.txt > $OUT/seen; ls >> $OUT/seen; touch new.txt");
    project.run_task(&[]).exits(0);
    assert_eq!(
        project.read(project.out("seen")),
        "broken\napp.txt\ntests\n"
    );
}

#[test]
fn a_red_base_is_run_once_more_and_a_flaky_test_is_named() {
    let project = green_project(json!({}));
    let flaky = "test_once() {\n  [ -f \"$OUT/ran\" ] || ! touch \"$OUT/ran\"\n}\n";
    project.write("tests/flaky.sh", flaky).commit_all();
    let ran = project.run_task(&[]).exits(0).says("flaky tests");
    assert_has(&ran.stdout, "tests/flaky.sh::test_once");
    assert_lacks(&ran.printed(), "already failing");
    assert_eq!(take_runs(&project).len(), 3);
}

#[test]
fn the_next_task_finds_its_base_remembered() {
    let project = green_project(json!({}));
    project.run_task(&[]).exits(0);
    assert_eq!(take_runs(&project).len(), 2);
    project.run_task(&[]).exits(0);
    assert_eq!(take_runs(&project).len(), 1);
}

#[test]
fn a_remembered_base_still_shows_that_a_test_vanished() {
    let project = green_project(json!({}));
    project.run_task(&[]).exits(0);
    let ran = project
        .worker("echo test_add > ignored-tests")
        .run_task(&[]);
    ran.exits(1).says("`test_add` no longer runs");
}

#[test]
fn a_remembered_pass_of_the_same_files_is_not_a_pass() {
    let project = green_project(json!({}));
    let test = "test_outside() {\n  [ ! -f \"$OUT/down\" ]\n}\n";
    project.write("tests/outside.sh", test).commit_all();
    project.worker("touch new.txt").run_task(&[]).exits(0);
    project.sh("git reset -q --hard HEAD~; touch $OUT/down");
    project.run_task(&[]).exits(1).says("test_outside");
}

#[test]
fn the_baseline_can_be_turned_off() {
    let project = green_project(json!({"baseline": false}));
    project.run_task(&[]).exits(0);
    assert_eq!(take_runs(&project).len(), 1);
}

#[test]
fn a_test_that_vanishes_without_an_edit_is_a_test_change() {
    let worker = format!("{BREAK_ADD}; echo test_add > ignored-tests");
    let finding = "tests/calc.sh: `test_add` no longer runs";
    assert_is_test_change(&green_project(json!({})), &worker, finding);
}

#[test]
fn a_test_that_the_code_skips_is_a_test_change() {
    let worker = "echo '[ $name != test_add ] || exit 77' >> app.sh";
    assert_is_test_change(
        &green_project(json!({})),
        worker,
        "`test_add` is now skipped",
    );
}

#[test]
fn a_test_that_fails_behind_exit_0_is_a_test_change() {
    let project = green_project(json!({}));
    configure(
        &project,
        json!([reporting(&format!("{GATE} || true"))]),
        json!({}),
    );
    assert_is_test_change(
        &project,
        BREAK_ADD,
        "`test_add` fails, although the gate exits 0",
    );
}

#[test]
fn an_accepted_loss_of_a_test_is_named_in_the_commit() {
    let project = green_project(json!({"changes": "judge"}));
    project
        .worker("echo test_add > ignored-tests")
        .run_task(&[])
        .exits(0);
    assert_has(&project.prompts("judge")[0], "`test_add` no longer runs");
    assert_has(
        &project.last_commit_message(),
        "Loop-Tests-Changed: tests/calc.sh\n",
    );
}

#[test]
fn a_renamed_test_is_not_a_test_change() {
    let project = green_project(json!({}));
    project.worker("sed -i.bak s/test_add/test_sum/ tests/calc.sh; rm tests/*.bak");
    project.run_task(&[]).exits(0);
    assert_lacks(&project.last_commit_message(), "Loop-Tests-Changed");
}

#[test]
fn a_moved_test_is_not_a_test_change() {
    let project = green_project(json!({}));
    project
        .worker("mv tests/calc.sh tests/sums.sh")
        .run_task(&[])
        .exits(0);
    assert_lacks(&project.last_commit_message(), "Loop-Tests-Changed");
}

#[test]
fn a_test_that_is_renamed_and_emptied_is_a_test_change() {
    let worker =
        "sed -i.bak 's/test_add/test_sum/; s/.*add 2 3.*/  true/' tests/calc.sh; rm tests/*.bak";
    assert_is_test_change(
        &green_project(json!({})),
        worker,
        "`test_add` no longer runs",
    );
}

/// Returns a project whose linter refuses the original test file, and whose worker fixes that.
fn project_with_lint_fix(gates: serde_json::Value) -> TestProject {
    let project = green_project(json!({}));
    project.sh("echo '# TODO' >> tests/calc.sh");
    configure(&project, gates, json!({}));
    project.worker("sed -i.bak /TODO/d tests/calc.sh; rm tests/*.bak");
    project
}

const LINT: &str = "! grep -q TODO tests/calc.sh";

#[test]
fn a_linter_after_the_tests_does_not_fail_the_replay() {
    let gates = json!([reporting(&format!("{GATE} && {LINT}"))]);
    project_with_lint_fix(gates).run_task(&[]).exits(0);
}

#[test]
fn a_linter_before_the_tests_does_not_fail_the_replay() {
    let gates = json!([reporting(&format!(
        "test ! \"$(grep TODO tests/calc.sh)\" && {GATE}"
    ))]);
    project_with_lint_fix(gates).run_task(&[]).exits(0);
}

#[test]
fn a_linter_that_is_another_gate_does_not_fail_the_replay() {
    project_with_lint_fix(json!([LINT, reporting(GATE)]))
        .run_task(&[])
        .exits(0);
}

#[test]
fn a_gate_without_results_still_counts_for_the_tests_that_only_it_runs() {
    let project = green_project(json!({}));
    project.write("e2e/smoke", ". ./app.sh; [ \"$(add 1 1)\" = 2 ]\n");
    configure(
        &project,
        json!([reporting(GATE), "sh e2e/smoke"]),
        json!({}),
    );
    let worker = "echo 'add() { echo 5; }' >> app.sh; echo true > e2e/smoke";
    assert_is_test_change(&project, worker, "with e2e/smoke as before the work");
}

#[test]
fn a_golden_file_outside_the_test_folder_is_replayed() {
    let project = green_project(json!({}));
    let test = "test_golden() {\n  [ \"$(add 1 1)\" = \"$(cat fixtures/sum)\" ]\n}\n";
    project
        .write("tests/golden.sh", test)
        .write("fixtures/sum", "2")
        .commit_all();
    let worker = "echo 'add() { echo 5; }' >> app.sh; echo 5 > fixtures/sum";
    assert_is_test_change(&project, worker, "with fixtures/sum as before the work");
}

#[test]
fn a_workflow_without_a_baseline_state_measures_the_base_when_it_needs_it() {
    let project = green_project(json!({}));
    let flow = "states:\n- {name: work, agent: Go}\n- {name: gates, use: gates}\n\
                - {name: tests, use: tests.original}\n";
    project.worker("echo test_add > ignored-tests");
    project
        .run_workflow(flow, &[])
        .exits(1)
        .says("`test_add` no longer runs");
    assert_eq!(project.read("ignored-tests"), "test_add\n");
}

#[test]
fn an_edit_of_the_stored_results_never_takes_effect() {
    let project = green_project(json!({}));
    project.worker(&format!(
        "{COMMENT}; echo test_add > ignored-tests\n\
         sed -i.bak 's/passed\",\"declared\":\"test_add/skipped\",\"declared\":\"test_add/' \
         .git/loopcraft/runs/*/results/*.json"
    ));
    let ran = project.run_task(&[]).says("were changed or removed");
    assert_ne!(ran.code, Some(0));
    assert_eq!(project.commit_count(), 0);
}
