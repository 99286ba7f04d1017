//! Tests of what a user can do and see from a live session. The test itself plays the session.

use serde_json::{Value, json};

use crate::harness::{APPROVE, FIX, HOLD, TestProject, assert_has, assert_lacks, eventually};
use crate::session::{
    assert_session_continues, assert_session_stops, from_session, in_session, start_task, stop,
    user_writes,
};

const PLAN_THEN_ASK: &str = "states:
  - { name: plan, agent: Plan, readonly: true }
  - { name: approve, ask: 'Build it?' }
  - { name: build, agent: BUILD-NOW }
";

/// Runs, in the session's shell, the first command in backticks that starts with `start`.
#[track_caller]
fn obey(project: &TestProject, session: &str, told: &str, start: &str) -> String {
    let command = told
        .split('`')
        .find(|part| part.starts_with(start))
        .expect(told);
    let arguments = command
        .replacen("loopcraft", "", 1)
        .replace("ANSWER", "yes");
    project.sh(&format!(
        "CLAUDE_CODE_SESSION_ID={session} \"$LOOPCRAFT\" {arguments}"
    ))
}

fn session_starts(project: &TestProject, session: &str) -> String {
    let payload = json!({"session_id": session, "source": "clear"});
    project.session_hook("session-start", payload).stdout
}

fn message_of(response: &Value) -> &str {
    response["systemMessage"].as_str().unwrap()
}

/// Starts [`PLAN_THEN_ASK`] in session A.
fn start_plan_then_ask(project: &TestProject) {
    let workflow = project.write_workflow(PLAN_THEN_ASK);
    in_session(project, "A", &["run", &workflow]).exits(0);
}

#[test]
fn work_that_the_user_has_called_off_is_not_checked_or_committed() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project.sh(FIX);
    let told = user_writes(&project, "A");
    for _ in 0..2 {
        assert_session_stops(
            &stop(&project, "A", "OK, I will leave it."),
            "still waiting",
        );
    }
    obey(&project, "A", &told, "loopcraft stop");
    assert_eq!(project.status()["pause_kind"], "stopped");
    assert_eq!(
        (project.commit_count(), project.prompts("judge").len()),
        (0, 0)
    );
    assert_eq!(project.read("app.txt"), "fixed\n");
}

#[test]
fn after_a_message_the_step_ends_when_the_worker_says_so() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    assert_has(&user_writes(&project, "A"), "`FINISHED:`");
    project.write("app.txt", "nope");
    assert_session_continues(&stop(&project, "A", "**FINISHED:** it is"), "app says nope");
    project.sh(FIX);
    assert_session_stops(&stop(&project, "A", "Now it is."), "done");
}

#[test]
fn a_correction_reaches_the_judge() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    let told = user_writes(&project, "A").replace("THEIR WORDS", "--and use TABS");
    obey(&project, "A", &told, "loopcraft say");
    project.sh(FIX);
    assert_session_stops(&stop(&project, "A", "FINISHED:"), "done");
    assert_has(
        &project.prompts("judge")[0],
        "Fix the app\n\n--and use TABS",
    );
}

#[test]
fn looking_at_the_status_uses_no_attempt_and_brings_no_reminder() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    for half_done in ["broken\n", "half"] {
        project.write("app.txt", half_done);
        obey(
            &project,
            "A",
            &user_writes(&project, "A"),
            "loopcraft status",
        );
        assert_session_stops(&stop(&project, "A", "It is at `work`."), "still waiting");
    }
    assert_eq!(project.status()["visits"]["work"], 1);
}

#[test]
fn the_fields_that_a_step_asks_for_end_it_after_a_message() {
    let project = TestProject::with_failing_gate();
    let flow = "states: [{ name: size, agent: Estimate, returns: { size: int } }]";
    in_session(&project, "A", &["run", &project.write_workflow(flow)]).exits(0);
    user_writes(&project, "A");
    assert_session_stops(&stop(&project, "A", "It is about sizes."), "still waiting");
    assert_session_stops(&stop(&project, "A", r#"{"size": 3}"#), "done");
}

/// Returns a project whose run has paused before its commit, because the user wrote during the verdict.
fn interrupted_during_the_checks() -> TestProject {
    let mut project = TestProject::with_failing_gate();
    start_task(project.judge(&format!("{HOLD}; {APPROVE}")));
    project.sh(FIX);
    project
        .env
        .push(("LOOPCRAFT_HOOK_WAIT".into(), "50ms".into()));
    stop(&project, "A", "Done.");
    project.env.clear();
    project.wait_for("held");
    assert_has(&user_writes(&project, "A"), "checks your work");
    project.write(project.out("go"), "");
    eventually("the run to stop", || {
        project.status()["status"] != "running"
    });
    project
}

#[test]
fn a_message_during_the_checks_holds_the_commit() {
    let project = interrupted_during_the_checks();
    assert_session_stops(
        &stop(&project, "A", "I will leave it."),
        "not committed yet",
    );
    assert_eq!(project.status()["pause_kind"], "user_message");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_held_commit_lands_if_the_worker_says_that_its_work_stands() {
    let project = interrupted_during_the_checks();
    assert_session_stops(&stop(&project, "A", "It is fine.\nFINISHED:"), "done");
    assert_eq!(
        (project.commit_count(), project.prompts("judge").len()),
        (1, 1)
    );
}

#[test]
fn a_held_commit_lands_if_the_user_resumes() {
    let project = interrupted_during_the_checks();
    project.run(&["resume"]).exits(0);
    assert_eq!(project.commit_count(), 1);
}

#[test]
fn a_yes_in_the_chat_answers_the_runs_question() {
    let project = TestProject::with_failing_gate();
    start_plan_then_ask(&project);
    assert_session_stops(&stop(&project, "A", "A plan."), "reply yes or no");
    user_writes(&project, "A");
    assert_eq!(stop(&project, "A", "It would add a file."), Value::Null);
    let told = user_writes(&project, "A");
    assert_has(&told, "Build it?");
    assert_has(
        &obey(&project, "A", &told, "loopcraft answer "),
        "BUILD-NOW",
    );
    assert_session_stops(&stop(project.write("new", ""), "A", "Built."), "done");
}

#[test]
fn continue_in_the_chat_resumes_a_paused_run() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project.run(&["stop"]).exits(0);
    let told = user_writes(&project, "A");
    assert_eq!(user_writes(&project, "A"), "", "a pause is told once");
    assert_has(&obey(&project, "A", &told, "loopcraft resume"), "<task>");
    project.sh(FIX);
    assert_session_stops(&stop(&project, "A", "Done."), "done");
}

#[test]
fn a_new_session_is_offered_the_waiting_run() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project.sh(FIX);
    obey(
        &project,
        "B",
        &session_starts(&project, "B"),
        "loopcraft resume",
    );
    assert_session_stops(&stop(&project, "B", "It is done."), "done");
    assert_eq!(session_starts(&project, "C"), "");
}

#[test]
fn a_run_that_was_stopped_on_purpose_is_not_offered() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project.run(&["stop"]).exits(0);
    assert_eq!(session_starts(&project, "B"), "");
}

#[test]
fn a_new_session_that_answers_the_question_gets_the_next_step() {
    let project = TestProject::with_failing_gate();
    start_plan_then_ask(&project);
    stop(&project, "A", "A plan.");
    obey(
        &project,
        "B",
        &session_starts(&project, "B"),
        "loopcraft answer ",
    );
    assert_session_stops(&stop(project.write("new", ""), "B", "Built."), "done");
}

#[test]
fn the_end_of_a_detached_run_is_told_once_to_the_session_that_started_it() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{HOLD}; {FIX}"));
    from_session(&project, "A", &["run", "task", "Fix the app", "--detach"]).exits(0);
    assert_eq!(
        (user_writes(&project, "A").as_str(), stop(&project, "A", "")),
        ("", Value::Null)
    );
    project.write(project.out("go"), "");
    eventually("the end", || project.status()["status"] == "done");
    assert_eq!(user_writes(&project, "B"), "");
    assert_has(&user_writes(&project, "A"), "done: task");
    assert_session_stops(&stop(&project, "A", ""), "done: task");
    assert_eq!(
        (user_writes(&project, "A").as_str(), stop(&project, "A", "")),
        ("", Value::Null)
    );
}

#[test]
fn a_stop_shows_one_line_with_the_failure_and_the_attempt() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    let response = stop(project.write("app.txt", "nope"), "A", "Done.");
    let line = message_of(&response);
    assert_has(line, "✗ gates: `sh tests/app.sh` exited 2");
    assert!(
        line.ends_with("→ work, attempt 2 of 4") && !line.contains('\n'),
        "{line}"
    );
}

#[test]
fn a_stop_shows_the_commit_that_landed_and_no_earlier_failure() {
    let project = TestProject::with_failing_gate();
    let tasks = "- [ ] One | verify: test -f a\n- [ ] Two | verify: test -f b\n";
    project
        .write("app.txt", "fixed")
        .write("TASKS.md", tasks)
        .commit_all();
    in_session(&project, "A", &["run", "checklist"]).exits(0);
    stop(project.write("wrong", ""), "A", "");
    let response = stop(project.write("a", ""), "A", "");
    let commit = project.sh("git log -1 --abbrev=10 --format='%h %s'");
    assert_eq!(
        message_of(&response),
        format!("loopcraft: ✓ committed {commit} → work, attempt 1 of 3")
    );
}

#[test]
fn the_end_gives_the_score_the_commit_and_the_notes() {
    let project = TestProject::with_failing_gate();
    start_task(project.init_vault());
    stop(project.write("app.txt", "nope"), "A", "");
    stop(project.write("app.txt", "fixed"), "A", "");
    let lesson = project.sh(&crate::memory::investigation_script(json!({"command": ""})));
    let response = stop(&project, "A", &lesson);
    let commit = project.sh("git log -1 --abbrev=10 --format='%h %s' HEAD^");
    assert_has(
        message_of(&response),
        &format!("commit:  {commit} (verified 1/1)"),
    );
    assert_has(
        message_of(&response),
        "notes:   stale-caches-break-the-build (hypothesis)",
    );
}

/// Calls the stop hook as the plugin does, with `extra` in its payload, after a failed attempt.
fn stop_through_plugin(extra: &str) -> Value {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    let reply = project.write("app.txt", "nope").sh(&format!(
        "echo '{{\"session_id\": \"A\"{extra}}}' | \
         LOOPCRAFT_PLUGIN=1 CLAUDE_PROJECT_DIR=. \"$LOOPCRAFT\" hook stop"
    ));
    serde_json::from_str(&reply).unwrap()
}

#[test]
fn claude_code_gets_the_next_prompt_as_context() {
    let reply = stop_through_plugin("");
    assert_has(
        reply["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap(),
        "app says nope",
    );
    assert_lacks(&reply.to_string(), "\"decision\"");
}

#[test]
fn codex_gets_a_decision_even_inside_claude_codes_shell() {
    assert_session_continues(&stop_through_plugin(r#", "turn_id": "1""#), "app says nope");
}

#[test]
fn stopping_needs_no_agent_on_path() {
    let project = TestProject::with_failing_gate();
    let claude = project.bin().join("claude");
    start_task(
        project
            .write_executable(&claude, "")
            .commit_config(json!({"agents": {}})),
    );
    std::fs::remove_file(claude).unwrap();
    project.run(&["stop"]).exits(0).says("stopped on request");
}

#[test]
fn a_turn_that_began_without_the_prompt_hook_does_not_end_the_step() {
    let project = TestProject::with_failing_gate();
    project.session_hook("prompt", json!({"session_id": "A", "prompt_id": "first"}));
    start_task(&project);
    project.sh(FIX);
    let stop_second_turn = |reply: &str| {
        let payload =
            json!({"session_id": "A", "prompt_id": "second", "last_assistant_message": reply});
        project.session_hook("stop", payload).json()
    };
    assert_session_continues(&stop_second_turn("That is the status."), "still open");
    assert_session_stops(&stop_second_turn("I have not finished."), "still waiting");
    assert_session_stops(&stop_second_turn("FINISHED:"), "done");
}

#[test]
fn a_held_run_that_is_then_stopped_is_not_offered() {
    let project = interrupted_during_the_checks();
    assert_has(
        &session_starts(&project, "B"),
        "It was started for: Fix the app",
    );
    obey(&project, "A", &user_writes(&project, "A"), "loopcraft stop");
    assert_eq!(
        (
            session_starts(&project, "B").as_str(),
            project.commit_count()
        ),
        ("", 0)
    );
}

#[test]
fn stopping_a_run_that_asks_frees_the_session() {
    let project = TestProject::with_failing_gate();
    start_plan_then_ask(&project);
    stop(&project, "A", "A plan.");
    project.run(&["stop"]).exits(0).says("stopped on request");
    start_task(&project);
}

#[test]
fn a_stopped_runs_changes_bring_no_reminder_of_the_hand_off() {
    let project = TestProject::with_failing_gate();
    session_starts(project.init_vault(), "A");
    start_task(&project);
    from_session(project.write("app.py", "half"), "A", &["stop"]).exits(0);
    for _ in 0..2 {
        let reply = project.session_hook("stop", json!({"session_id": "A"}));
        assert_lacks(&reply.stdout, "STATE.md");
    }
}
