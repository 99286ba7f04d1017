//! Tests that a command which a model wrote does not run past a live session's permissions.

use serde_json::{Value, json};

use crate::harness::{TestProject, assert_has};
use crate::memory::investigation_script;
use crate::session::{assert_session_stops, from_session, in_session, stop, user_writes};

const COMMAND: &str = "touch $OUT/ran";
const NOTE: &str = ".loop/memory/notes/stale-caches-break-the-build.md";

/// Runs `distill` in session A up to its command, and returns the Stop hook's reply.
fn propose_command(project: &TestProject) -> Value {
    in_session(project.init_vault(), "A", &["run", "distill", "It broke"]).exits(0);
    let lesson = project.sh(&investigation_script(json!({"command": COMMAND})));
    stop(project, "A", &lesson)
}

/// Runs a workflow in session A, whose first step returns [`COMMAND`] and whose next are `states`.
fn run_after_proposal(project: &TestProject, states: &str) -> Value {
    let flow = format!(
        "states:\n  - {{ name: plan, agent: Plan, returns: {{ command: string }} }}\n{states}"
    );
    in_session(project, "A", &["run", &project.write_workflow(&flow)]).exits(0);
    stop(project, "A", &json!({"command": COMMAND}).to_string())
}

#[test]
fn the_command_runs_once_the_user_has_said_yes() {
    let project = TestProject::with_failing_gate();
    assert_session_stops(&propose_command(&project), COMMAND);
    assert!(!project.out("ran").exists());
    assert_has(&user_writes(&project, "A"), "loopcraft answer");
    from_session(&project, "A", &["answer", "yes"]).exits(0);
    assert!(project.out("ran").exists());
    assert_has(&project.read(NOTE), "verified: true");
}

#[test]
fn a_no_keeps_the_note_as_a_hypothesis() {
    let project = TestProject::with_failing_gate();
    propose_command(&project);
    project.run(&["answer", "no"]).exits(0);
    assert!(!project.out("ran").exists());
    assert_has(&project.read(NOTE), "verified: false");
}

#[test]
fn the_model_cannot_say_yes_for_the_user() {
    let project = TestProject::with_failing_gate();
    in_session(project.init_vault(), "A", &["run", "distill", "It broke"]).exits(0);
    user_writes(&project, "A");
    stop(
        &project,
        "A",
        &project.sh(&investigation_script(json!({"command": COMMAND}))),
    );
    from_session(&project, "A", &["answer", "yes"])
        .exits(2)
        .says("only the user");
    assert!(!project.out("ran").exists());
}

#[test]
fn leaving_the_session_does_not_skip_the_question() {
    let project = TestProject::with_failing_gate();
    propose_command(&project);
    from_session(&project, "A", &["resume"])
        .exits(3)
        .says(COMMAND);
    assert!(!project.out("ran").exists());
}

#[test]
fn any_workflow_asks_however_the_command_reaches_its_step() {
    for states in [
        "  - { name: keep, set: { it: '{{ states.plan.data.command }}' } }\n  \
         - { name: go, run: 'cd . && {{ vars.it | shell }}' }",
        "  - { name: go, run: [sh, -c, '{{ states.plan.data.command }}'] }",
        "  - { name: go, use: gates, with: { commands: '{{ states.plan.data.command }}' } }",
        "  - { name: go, run: '{{ states.plan.data.command | shell }}', once: true }",
    ] {
        let project = TestProject::with_failing_gate();
        assert_session_stops(&run_after_proposal(&project, states), "May loopcraft run");
        assert!(!project.out("ran").exists(), "{states}");
        project.run(&["answer", "yes"]).exits(0);
        assert!(project.out("ran").exists(), "{states}");
    }
}

#[test]
fn a_yes_holds_for_one_step() {
    let project = TestProject::with_failing_gate();
    let run = "run: '{{ states.plan.data.command | shell }}'";
    run_after_proposal(
        &project,
        &format!("  - {{ name: a, {run} }}\n  - {{ name: b, {run} }}"),
    );
    project
        .run(&["answer", "yes"])
        .exits(3)
        .says("waiting at `b`");
}

#[test]
fn a_no_that_the_workflow_does_not_route_pauses_the_run() {
    let project = TestProject::with_failing_gate();
    run_after_proposal(
        &project,
        "  - { name: go, run: '{{ states.plan.data.command | shell }}' }",
    );
    project.run(&["answer", "no"]).exits(3);
    assert_eq!(project.status()["pause_kind"], "no_consent");
}

#[test]
fn a_models_text_as_a_word_and_the_users_own_command_need_no_consent() {
    let project = TestProject::with_failing_gate();
    let states = "  - { name: a, run: 'echo {{ states.plan.data.command }}' }\n  \
                  - { name: b, run: \"{{ 'true' | shell }}\" }";
    assert_session_stops(&run_after_proposal(&project, states), "done");
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn in_the_sandbox_the_command_runs_unasked() {
    let project = crate::sandbox::confined(json!({}), json!({}));
    assert_session_stops(&propose_command(&project), "(verified)");
    assert!(project.out("ran").exists());
}

#[test]
fn a_headless_run_that_a_session_starts_keeps_its_note_as_a_hypothesis() {
    let project = TestProject::with_failing_gate();
    project
        .init_vault()
        .worker(&investigation_script(json!({"command": COMMAND})));
    from_session(&project, "A", &["run", "distill", "It broke"])
        .exits(0)
        .says("was not run");
    assert!(!project.out("ran").exists());
    assert_has(&project.read(NOTE), "verified: false");
}
