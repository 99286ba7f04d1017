//! Tests of the built-in `tdd`.

use serde_json::{Value, json};

use crate::harness::{APPROVE, CommandOutput, TestProject, assert_has};

const REQUEST: &str = "Build it\nAcceptance Criteria:\n    - [ ] a\n    - [ ] b";
/// A script for the red phase, which writes a test that fails until the file `$it` exists.
pub const RED: &str = "echo \"test -f $it\" > tests/$it.sh";
/// A script for the green phase, which makes the test of [`RED`] pass.
pub const GREEN: &str = "touch $it";

/// Returns a worker script that runs one of these scripts in each phase. In them, `$it` is the
/// criterion.
pub fn phases(red: &str, green: &str, refactor: &str) -> String {
    format!(
        "it=$(sed -n '/<criterion>/{{n;p;}}' $PROMPT)\n\
         case $LOOPCRAFT_STATE in red) {red} ;; green) {green} ;; refactor) {refactor} ;; \
         draft) echo '{{\"criteria\": [\"a\"]}}' ;; esac"
    )
}

/// Returns a config whose gate runs every test in `tests/`. The keys of `extra` override it.
pub fn config(extra: Value) -> Value {
    let mut config = json!({
        "gates": ["for t in tests/*.sh; do sh $t || { echo FAILED $t; exit 1; }; done"],
        "maxRetries": 1,
    });
    config
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    config
}

fn tdd_project(red: &str, green: &str, refactor: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write("app.txt", "fixed\n")
        .commit_config(config(json!({})))
        .worker(&phases(red, green, refactor));
    project
}

fn run_tdd(project: &TestProject, arguments: &[&str]) -> CommandOutput {
    project.run(&[&["run", "tdd"], arguments].concat())
}

fn checkpoint(project: &TestProject) -> Value {
    serde_json::from_str(&project.read(".auto-loop/checkpoint.json")).unwrap()
}

#[test]
fn each_criterion_goes_through_red_green_and_refactor_to_a_commit() {
    let project = tdd_project(
        RED,
        &format!("{GREEN}; cp .auto-loop/checkpoint.json $OUT/during"),
        "echo tidy > $it; echo '{\"status\": \"completed\"}' > .auto-loop/checkpoint.json",
    );
    run_tdd(&project, &[REQUEST]).exits(0);
    assert_eq!(
        project.sh("git log -2 --format=%s --name-only | tr -s '\\n' ' '; git show HEAD:b"),
        "b b tests/b.sh a a tests/a.sh tidy"
    );
    assert_has(&project.prompts("worker")[1], "FAILED tests/a.sh");
    project
        .run(&["audit", "--strict", "HEAD~2.."])
        .exits(0)
        .says("2 verified");
    project
        .run(&["status"])
        .says("Iteration: 2/20\nStatus: completed\nAcceptance Criteria:\n[x] a\n[x] b");

    let (mut last, during): (Value, Value) = (
        checkpoint(&project),
        serde_json::from_str(&project.read(project.out("during"))).unwrap(),
    );
    assert!(last["started_at"].take().as_str().unwrap().ends_with('Z'));
    let criteria = |second: bool| {
        json!([
            {"id": 1, "description": "a", "done": true},
            {"id": 2, "description": "b", "done": second},
        ])
    };
    let expected = json!({
        "request": REQUEST,
        "current_iteration": 2,
        "max_iterations": 20,
        "status": "completed",
        "started_at": null,
        "acceptance_criteria": criteria(true),
        "last_test_result": "passed",
        "files_changed": ["a", "tests/a.sh", "b", "tests/b.sh"],
    });
    assert_eq!(last, expected);
    assert_eq!(
        (
            &during["status"],
            &during["current_iteration"],
            &during["acceptance_criteria"]
        ),
        (&json!("in_progress"), &json!(2), &criteria(false))
    );
}

#[test]
fn with_no_criteria_an_agent_drafts_them_and_an_amendment_adds_one() {
    let project = tdd_project(
        RED,
        GREEN,
        "[ $it = b ] || \"$LOOPCRAFT\" say --amend -- '- [ ] b'",
    );
    run_tdd(&project, &["Build it"])
        .exits(0)
        .says("[x] a\n[x] b");
    assert_has(&project.prompts("judge")[0], "Build it\n\n- [ ] b");
}

#[test]
fn the_red_test_cannot_be_weakened_on_the_way_to_green() {
    let project = tdd_project(RED, "echo true > tests/$it.sh", "true");
    run_tdd(&project, &[REQUEST])
        .exits(1)
        .says("protected, so the changes to them were undone: tests/a.sh");
    assert_eq!(
        (project.commit_count(), &checkpoint(&project)["status"]),
        (0, &json!("in_progress"))
    );
    run_tdd(&project, &["Another"]).exits(2).says("--force");
    project
        .worker(&phases(RED, GREEN, "true"))
        .run(&["resume", "--retry"])
        .exits(0);
    assert_eq!(project.commit_count(), 2);

    let inline = tdd_project(
        "printf '#[test]\\nfn wanted() {}' > lib.rs",
        "echo 'fn other() {}' > lib.rs",
        "true",
    );
    inline.commit_config(config(json!({"gates": ["! grep -qs wanted lib.rs"]})));
    run_tdd(&inline, &[REQUEST])
        .exits(1)
        .says("`wanted` was removed");
}

#[test]
fn a_refactoring_that_breaks_the_gates_is_rolled_back() {
    let project = tdd_project(RED, GREEN, "rm $it; echo CLEVER > other");
    run_tdd(&project, &["- [ ] a"]).exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.exists("other"),
            project.saved_versions("other").contains("CLEVER")
        ),
        ("a tests/a.sh", false, true)
    );
}

#[test]
fn a_criterion_that_already_holds_is_not_forced_red_but_needs_the_judge() {
    let project = tdd_project(RED, "touch $OUT/green", "true");
    run_tdd(project.write("a", "").commit_all(), &["- [ ] a"]).exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.out("green").exists()
        ),
        ("tests/a.sh", false)
    );

    let project = tdd_project("echo \"true $CALL\" > tests/$it.sh", GREEN, "true");
    run_tdd(
        project
            .judge("echo \"{\\\"criteria_met\\\": false, \\\"reason\\\": \\\"vacuous $CALL\\\"}\""),
        &["- [ ] a"],
    )
    .exits(1)
    .says("`red` has used its 2 attempts");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn red_gates_at_the_start_pause_and_nothing_need_be_committed() {
    let project = tdd_project(RED, GREEN, "true");
    project
        .write("app.txt", "broken")
        .commit_config(config(json!({"autonomy": {"commit": false}})));
    run_tdd(&project, &[REQUEST])
        .exits(3)
        .says("red before any work");
    assert!(project.prompts("worker").is_empty());
    project
        .write("app.txt", "fixed")
        .commit_all()
        .run(&["resume"])
        .exits(0);
    assert_eq!(
        (
            project.commit_count(),
            project.exists("a"),
            project.exists("b")
        ),
        (0, true, true)
    );
}

#[test]
fn the_stop_file_pauses_after_the_iteration_and_the_cap_blocks() {
    let project = tdd_project(RED, GREEN, "[ $it != a ] || touch .auto-loop/stop");
    run_tdd(
        &project,
        &[&format!("{REQUEST}\n- [ ] c"), "--max-iterations", "2"],
    )
    .exits(3)
    .says("[x] a\n[ ] b");
    assert_eq!(
        (project.commit_count(), project.exists(".auto-loop/stop")),
        (1, false)
    );
    project.run(&["resume"]).exits(1);
    assert_eq!(
        (project.commit_count(), &checkpoint(&project)["status"]),
        (2, &json!("max_iterations_reached"))
    );
    project.run(&["resume", "--retry"]).exits(0).says("[x] c");
}

#[test]
fn a_checkpoint_of_the_original_tool_is_taken_over_and_its_claims_are_checked() {
    let project = tdd_project(RED, GREEN, "true");
    run_tdd(&project, &[]).exits(2).says("no request");
    project.write(
        ".auto-loop/checkpoint.json",
        r#"{"request": "x", "acceptance_criteria": [{"description": "a"}, {"text": "b"}]}"#,
    );
    run_tdd(&project, &[]).exits(2).says("no `description`");
    let criteria =
        ["a", "b", "c"].map(|name| json!({"id": 1, "description": name, "done": name != "c"}));
    let old = json!({
        "request": "OLD-REQUEST",
        "mine": [1],
        "status": "completed",
        "started_at": "2026-01-01T00:00:00Z",
        "acceptance_criteria": criteria,
    });
    project
        .write("a", "")
        .commit_all()
        .write(".auto-loop/checkpoint.json", &old.to_string());
    project.judge(&format!(
        "if [ -f \"$(sed -n '/<criterion>/{{n;p;}}' $PROMPT)\" ]; then {APPROVE}; \
         else echo '{{\"criteria_met\": false, \"reason\": \"missing\"}}'; fi"
    ));
    run_tdd(&project, &[]).exits(0);
    assert_eq!(
        (
            project.sh("git log -2 --format=%s").as_str(),
            project.prompts("worker").len()
        ),
        ("c\nb", 6)
    );
    assert_has(&project.prompts("worker")[0], "OLD-REQUEST");
    assert_eq!(checkpoint(&project)["mine"], old["mine"]);
    assert_eq!(
        (
            &checkpoint(&project)["request"],
            &checkpoint(&project)["started_at"]
        ),
        (&old["request"], &old["started_at"])
    );
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_makes_the_same_commits() {
    let project = tdd_project(RED, GREEN, "echo tidy > $it");
    assert!(project.run_killed_throughout(&["run", "tdd", REQUEST], 0) > 20);
    assert_eq!(
        project
            .sh("git log --grep=Loop-Verified --format=%s --name-only | tr -s '\\n' ' '; cat a b"),
        "b b tests/b.sh a a tests/a.sh tidy\ntidy"
    );
}

#[test]
fn a_stop_file_from_before_the_run_does_not_pause_it() {
    let project = tdd_project(RED, GREEN, "true");
    run_tdd(project.write(".auto-loop/stop", ""), &["- [ ] a"]).exits(0);
}

#[test]
fn a_forged_checkpoint_does_not_outlive_its_step() {
    let forge = r#"echo '{"status": "completed"}' > .auto-loop/checkpoint.json"#;
    let project = tdd_project(
        &format!("{RED}; {forge}"),
        &format!("cp .auto-loop/checkpoint.json $OUT/next; {forge}; echo 'BLOCKED: no'"),
        "true",
    );
    run_tdd(&project, &["- [ ] a"])
        .exits(1)
        .says("so it was put back");
    assert_has(&project.read(project.out("next")), "in_progress");
    assert_eq!(checkpoint(&project)["status"], "in_progress");
}
