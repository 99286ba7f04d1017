//! Tests of how gates are run, and of their options.

use serde_json::json;

use crate::harness::{FIX, TestProject, assert_has};
use crate::scripted_suite::{GATE, configure, green_project, reporting};

#[test]
fn a_gate_runs_under_bash() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"gates": ["sh tests/app.sh &> /dev/null"], "maxRetries": 0}));
    project.worker("touch other").run_task(&[]).exits(1);
}

#[test]
fn a_rubrics_command_runs_under_bash() {
    let project = TestProject::with_failing_gate();
    project.write(
        ".loop/rubrics/all.md",
        "1. Fixed\n   - Run: `[[ $(<app.txt) == fixed ]]`\n",
    );
    project.commit_all().run_task(&["--rubric", "all"]).exits(0);
}

#[test]
fn a_pipe_that_hides_the_exit_code_gets_a_warning() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"gates": ["sh tests/app.sh | tail -3"]}));
    project.run_task(&[]).exits(0);
    assert_has(&project.status()["warnings"].to_string(), "pipe");
}

#[test]
fn a_gate_is_told_the_base_and_the_changed_files() {
    let project = TestProject::with_failing_gate();
    let gate = r#"{ echo "$LOOPCRAFT_BASE"; cat "$LOOPCRAFT_CHANGED"; } > "$OUT/told""#;
    project.commit_config(json!({"gates": [gate]}));
    let base = project.sh("git rev-parse HEAD");
    project
        .worker(&format!("{FIX}; touch 'é b'"))
        .run_task(&[])
        .exits(0);
    assert_eq!(
        project.read(project.out("told")),
        format!("{base}\napp.txt\né b\n")
    );
}

#[test]
fn a_gate_that_picks_its_tests_by_the_changes_loses_none() {
    let project = green_project(json!({}));
    let gate = format!(
        "if [ -s \"$LOOPCRAFT_CHANGED\" ]; then echo test_half > ignored-tests; fi; {GATE}; \
         rm -f ignored-tests"
    );
    configure(&project, json!([reporting(&gate)]), json!({}));
    project.run_task(&[]).exits(0).says("tests:   1 passed");
}

fn monorepo() -> TestProject {
    let project = TestProject::with_failing_gate();
    let gates = json!([{"run": "true", "paths": "api/"}, {"run": "false", "paths": ["web/**"]}]);
    project.commit_config(json!({"gates": gates, "maxRetries": 0}));
    project
}

#[test]
fn a_gate_whose_paths_are_untouched_does_not_run() {
    monorepo()
        .worker("mkdir api; touch api/a")
        .run_task(&[])
        .exits(0);
}

#[test]
fn a_gate_whose_paths_are_touched_runs() {
    let ran = monorepo().worker("mkdir web; touch web/a").run_task(&[]);
    ran.exits(1).says("`false` exited 1");
}

#[test]
fn work_that_no_gate_covers_gets_a_warning() {
    monorepo()
        .run_task(&[])
        .exits(0)
        .says("warning: no gate's `paths` match");
}

#[test]
fn retries_get_past_a_flaky_test_and_name_it() {
    let project = green_project(json!({}));
    let test = "test_coin() {\n  ! rm \"$OUT/tails\"\n}\n";
    project.write("tests/coin.sh", test);
    let gate = json!({"run": GATE, "report": "reports/*.xml", "retries": 1});
    configure(&project, json!([gate]), json!({}));
    project
        .worker("touch $OUT/tails new.txt")
        .run_task(&[])
        .exits(0);
    assert_has(
        &project.status()["warnings"].to_string(),
        "tests/coin.sh::test_coin",
    );
}

#[test]
fn retries_are_limited() {
    let project = TestProject::with_failing_gate();
    let gate = json!({"run": "echo >> $OUT/runs; false", "retries": 2});
    project.commit_config(json!({"gates": [gate], "tests": {"baseline": false}, "maxRetries": 0}));
    project.run_task(&[]).exits(1);
    assert_eq!(project.read(project.out("runs")).len(), 3);
}

#[test]
fn a_report_that_is_never_written_pauses_before_any_agent() {
    let project = green_project(json!({}));
    configure(&project, json!([reporting("true")]), json!({}));
    project.run_task(&[]).says("reports/junit.xml");
    assert_eq!(project.status()["status"], "paused");
    assert!(project.prompts("worker").is_empty());
}

#[test]
fn work_that_leaves_a_stale_report_fails() {
    let project = green_project(json!({}));
    configure(
        &project,
        json!([reporting(&format!("test -f off || {GATE}"))]),
        json!({}),
    );
    project
        .worker("touch off")
        .run_task(&[])
        .exits(1)
        .says("exited 0, but");
}

#[test]
fn an_unknown_key_of_a_gate_is_named() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"gates": [{"run": "true", "retry": 1}]}));
    project
        .run_task(&[])
        .exits(2)
        .says("unknown key `retry`")
        .says("retries");
}

#[test]
fn a_file_that_the_commit_would_lack_fails_the_attempt_even_if_test_changes_are_allowed() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"maxRetries": 0, "gates": ["[ -f helper.txt ]"]}));
    project.worker("touch helper.txt; echo helper.txt > .gitignore");
    let ran = project.run_task(&["--test-changes", "allow"]);
    ran.exits(1).says("the gates need helper.txt");
    assert!(project.exists("helper.txt"));
}
