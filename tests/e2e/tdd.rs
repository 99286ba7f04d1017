//! The built-in `tdd`.

use serde_json::{Value, json};

use crate::sandbox::{APPROVE, Ran, Sandbox, assert_has};

const REQUEST: &str = "Build it\nAcceptance Criteria:\n    - [ ] a\n    - [ ] b";
pub const RED: &str = "echo \"test -f $it\" > tests/$it.sh";
pub const GREEN: &str = "touch $it";

/// A worker's script for each phase; `$it` is the criterion.
pub fn phases(red: &str, green: &str, refactor: &str) -> String {
    format!(
        "it=$(sed -n '/<criterion>/{{n;p;}}' $PROMPT)\ncase $LOOPCRAFT_STATE in red) {red} ;; green) {green} ;; refactor) {refactor} ;; draft) echo '{{\"criteria\": [\"a\"]}}' ;; esac"
    )
}

pub fn config(extra: Value) -> Value {
    let mut config = json!({"gates": ["for t in tests/*.sh; do sh $t || { echo FAILED $t; exit 1; }; done"], "maxRetries": 1});
    config
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    config
}

fn project(red: &str, green: &str, refactor: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox
        .write("app.txt", "fixed\n")
        .config(config(json!({})))
        .worker(&phases(red, green, refactor));
    sandbox
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    sandbox.run(&[&["run", "tdd"], arguments].concat())
}

fn checkpoint(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(".auto-loop/checkpoint.json")).unwrap()
}

#[test]
fn each_criterion_goes_through_red_green_and_refactor_to_a_commit() {
    let sandbox = project(
        RED,
        &format!("{GREEN}; cp .auto-loop/checkpoint.json $OUT/during"),
        "echo tidy > $it; echo '{\"status\": \"completed\"}' > .auto-loop/checkpoint.json",
    );
    run(&sandbox, &[REQUEST]).exits(0);
    assert_eq!(
        sandbox.sh("git log -2 --format=%s --name-only | tr -s '\\n' ' '; git show HEAD:b"),
        "b b tests/b.sh a a tests/a.sh tidy"
    );
    assert_has(&sandbox.prompts("worker")[1], "FAILED tests/a.sh");
    sandbox
        .run(&["audit", "--strict", "HEAD~2.."])
        .exits(0)
        .says("2 verified");
    sandbox
        .run(&["status"])
        .says("Iteration: 2/20\nStatus: completed\nAcceptance Criteria:\n[x] a\n[x] b");

    let (mut last, during): (Value, Value) = (
        checkpoint(&sandbox),
        serde_json::from_str(&sandbox.read(sandbox.out("during"))).unwrap(),
    );
    assert!(last["started_at"].take().as_str().unwrap().ends_with('Z'));
    let criteria = |second: bool| json!([{"id": 1, "description": "a", "done": true}, {"id": 2, "description": "b", "done": second}]);
    let expected = json!({
        "request": REQUEST, "current_iteration": 2, "max_iterations": 20, "status": "completed", "started_at": null,
        "acceptance_criteria": criteria(true), "last_test_result": "passed", "files_changed": ["a", "tests/a.sh", "b", "tests/b.sh"],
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
    let sandbox = project(
        RED,
        GREEN,
        "[ $it = b ] || \"$LOOPCRAFT\" say --amend -- '- [ ] b'",
    );
    run(&sandbox, &["Build it"]).exits(0).says("[x] a\n[x] b");
    assert_has(&sandbox.prompts("judge")[0], "Build it\n\n- [ ] b");
}

#[test]
fn the_red_test_cannot_be_bent_on_the_way_to_green() {
    let sandbox = project(RED, "echo true > tests/$it.sh", "true");
    run(&sandbox, &[REQUEST])
        .exits(1)
        .says("protected, so the changes to them were undone: tests/a.sh");
    assert_eq!(
        (sandbox.commits(), &checkpoint(&sandbox)["status"]),
        (0, &json!("in_progress"))
    );
    run(&sandbox, &["Another"]).exits(2).says("--force");
    sandbox
        .worker(&phases(RED, GREEN, "true"))
        .run(&["resume", "--retry"])
        .exits(0);
    assert_eq!(sandbox.commits(), 2);

    let inline = project(
        "printf '#[test]\\nfn wanted() {}' > lib.rs",
        "echo 'fn other() {}' > lib.rs",
        "true",
    );
    inline.config(config(json!({"gates": ["! grep -qs wanted lib.rs"]})));
    run(&inline, &[REQUEST])
        .exits(1)
        .says("`wanted` was removed");
}

#[test]
fn a_refactoring_that_breaks_the_gates_is_rolled_back() {
    let sandbox = project(RED, GREEN, "rm $it; echo CLEVER > other");
    run(&sandbox, &["- [ ] a"]).exits(0);
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.exists("other"),
            sandbox.saved("other").contains("CLEVER")
        ),
        ("a tests/a.sh", false, true)
    );
}

#[test]
fn a_criterion_that_already_holds_is_not_forced_red_but_needs_the_judge() {
    let sandbox = project(RED, "touch $OUT/green", "true");
    run(sandbox.write("a", "").commit_all(), &["- [ ] a"]).exits(0);
    assert_eq!(
        (sandbox.committed().as_str(), sandbox.out("green").exists()),
        ("tests/a.sh", false)
    );

    let sandbox = project("echo \"true $CALL\" > tests/$it.sh", GREEN, "true");
    run(
        sandbox
            .judge("echo \"{\\\"criteria_met\\\": false, \\\"reason\\\": \\\"vacuous $CALL\\\"}\""),
        &["- [ ] a"],
    )
    .exits(1)
    .says("`red` has used its 2 attempts");
    assert_eq!(sandbox.commits(), 0);
}

#[test]
fn red_gates_at_the_start_pause_and_nothing_need_be_committed() {
    let sandbox = project(RED, GREEN, "true");
    sandbox
        .write("app.txt", "broken")
        .config(config(json!({"autonomy": {"commit": false}})));
    run(&sandbox, &[REQUEST])
        .exits(3)
        .says("red before any work");
    assert!(sandbox.prompts("worker").is_empty());
    sandbox
        .write("app.txt", "fixed")
        .commit_all()
        .run(&["resume"])
        .exits(0);
    assert_eq!(
        (sandbox.commits(), sandbox.exists("a"), sandbox.exists("b")),
        (0, true, true)
    );
}

#[test]
fn the_stop_file_pauses_after_the_iteration_and_the_cap_blocks() {
    let sandbox = project(RED, GREEN, "[ $it != a ] || touch .auto-loop/stop");
    run(
        &sandbox,
        &[&format!("{REQUEST}\n- [ ] c"), "--max-iterations", "2"],
    )
    .exits(3)
    .says("[x] a\n[ ] b");
    assert_eq!(
        (sandbox.commits(), sandbox.exists(".auto-loop/stop")),
        (1, false)
    );
    sandbox.run(&["resume"]).exits(1);
    assert_eq!(
        (sandbox.commits(), &checkpoint(&sandbox)["status"]),
        (2, &json!("max_iterations_reached"))
    );
    sandbox.run(&["resume", "--retry"]).exits(0).says("[x] c");
}

#[test]
fn a_checkpoint_of_the_original_is_taken_over_and_its_claims_are_checked() {
    let sandbox = project(RED, GREEN, "true");
    run(&sandbox, &[]).exits(2).says("no request");
    sandbox.write(
        ".auto-loop/checkpoint.json",
        r#"{"request": "x", "acceptance_criteria": [{"description": "a"}, {"text": "b"}]}"#,
    );
    run(&sandbox, &[]).exits(2).says("no `description`");
    let criteria =
        ["a", "b", "c"].map(|name| json!({"id": 1, "description": name, "done": name != "c"}));
    let old = json!({"request": "OLD-REQUEST", "mine": [1], "status": "completed", "started_at": "2026-01-01T00:00:00Z", "acceptance_criteria": criteria});
    sandbox
        .write("a", "")
        .commit_all()
        .write(".auto-loop/checkpoint.json", &old.to_string());
    sandbox.judge(&format!("if [ -f \"$(sed -n '/<criterion>/{{n;p;}}' $PROMPT)\" ]; then {APPROVE}; else echo '{{\"criteria_met\": false, \"reason\": \"missing\"}}'; fi"));
    run(&sandbox, &[]).exits(0);
    assert_eq!(
        (
            sandbox.sh("git log -2 --format=%s").as_str(),
            sandbox.prompts("worker").len()
        ),
        ("c\nb", 6)
    );
    assert_has(&sandbox.prompts("worker")[0], "OLD-REQUEST");
    assert_eq!(checkpoint(&sandbox)["mine"], old["mine"]);
    assert_eq!(
        (
            &checkpoint(&sandbox)["request"],
            &checkpoint(&sandbox)["started_at"]
        ),
        (&old["request"], &old["started_at"])
    );
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_run_makes_the_same_commits() {
    let sandbox = project(RED, GREEN, "echo tidy > $it");
    assert!(sandbox.run_killed_throughout(&["run", "tdd", REQUEST], 0) > 20);
    assert_eq!(
        sandbox
            .sh("git log --grep=Loop-Verified --format=%s --name-only | tr -s '\\n' ' '; cat a b"),
        "b b tests/b.sh a a tests/a.sh tidy\ntidy"
    );
}
