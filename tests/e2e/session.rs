//! Tests of runs whose worker is a live session. The test itself plays the session.

use serde_json::{Value, json};

use crate::harness::{
    APPROVE, CommandOutput, FIX, TestProject, assert_has, assert_lacks, eventually,
};

/// Runs loopcraft with `--in-session`, as the session with this id would.
pub fn in_session(project: &TestProject, session: &str, arguments: &[&str]) -> CommandOutput {
    from_session(project, session, &[arguments, &["--in-session"]].concat())
}

/// Starts `task` in session A.
pub fn start_task(project: &TestProject) {
    in_session(project, "A", &["run", "task", "Fix the app"])
        .exits(0)
        .says("<task>\nFix the app");
}

/// Calls the stop hook with this last message, and returns its reply, or null if it prints nothing.
pub fn stop(project: &TestProject, session: &str, message: &str) -> Value {
    let payload = json!({
        "session_id": session,
        "last_assistant_message": message,
        "stop_hook_active": true,
        "transcript_path": "/nowhere",
        "cwd": "/",
    });
    let ran = project.session_hook("stop", payload);
    if ran.stdout.is_empty() {
        Value::Null
    } else {
        ran.json()
    }
}

/// Calls the hook for a message of the user's, and returns what the model is told.
pub fn user_writes(project: &TestProject, session: &str) -> String {
    let payload = json!({"session_id": session, "prompt": "Something"});
    project.session_hook("prompt", payload).stdout
}

/// Runs a command in the shell of the session with this id, as its model would.
pub fn from_session(project: &TestProject, session: &str, arguments: &[&str]) -> CommandOutput {
    let mut command = project.command(arguments);
    command
        .env("CLAUDE_CODE_SESSION_ID", session)
        .output()
        .unwrap()
        .into()
}

/// Asserts that the hook keeps the session working, with a prompt that contains `with`.
#[track_caller]
pub fn assert_session_continues(response: &Value, with: &str) {
    assert_eq!(response["decision"], "block", "{response}");
    assert_has(response["reason"].as_str().unwrap(), with);
}

/// Asserts that the hook lets the session stop, with a message that contains `telling`.
#[track_caller]
pub fn assert_session_stops(response: &Value, telling: &str) {
    assert!(response.get("decision").is_none(), "{response}");
    assert_has(response["systemMessage"].as_str().unwrap(), telling);
}

#[test]
fn the_stop_hook_carries_a_task_to_its_commit() {
    let project = TestProject::with_failing_gate();
    project
        .write("tests/mine.txt", "0")
        .commit_all()
        .write("tests/mine.txt", "uncommitted");
    project
        .run_task(&["--in-session"])
        .exits(2)
        .says("works only from");
    start_task(&project);
    assert_eq!(project.status()["status"], "waiting");
    project.sh("echo nope > app.txt; git commit -qm Early app.txt");
    assert_session_continues(
        &stop(&project, "A", "All tests pass. Done!"),
        "app says nope",
    );
    project.sh("echo {} > .loop/config.json");
    assert_session_continues(&stop(&project, "A", ""), "protected");
    project.sh(FIX);
    assert_session_stops(&stop(&project, "A", "Fixed."), "done: task");
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.sh("git log -2 --format=%s").as_str()
        ),
        ("app.txt", "Fix the app\nSet up")
    );
    assert_eq!(
        (
            project.prompts("worker").len(),
            project.prompts("judge").len(),
            stop(&project, "A", "")
        ),
        (0, 1, Value::Null)
    );
}

#[test]
fn other_sessions_subagents_and_child_agents_are_untouched() {
    let project = TestProject::with_failing_gate();
    start_task(project.init_vault());
    project.write("app.py", "x").sh(FIX);
    let state = || {
        project
            .sh("cat .git/loopcraft/runs/*/journal.jsonl $HOME/.local/state/loopcraft/sessions/*")
    };
    let before = state();
    for payload in [
        json!({"session_id": "B"}),
        json!({}),
        json!({"session_id": ""}),
        json!({"session_id": "null"}),
        json!({"session_id": null}),
        json!({"session_id": "A", "agent_id": "sub"}),
        json!({"session_id": "A", "hook_event_name": "SubagentStop"}),
    ] {
        assert_eq!(
            project.session_hook("stop", &payload).printed(),
            "",
            "{payload}"
        );
    }
    assert_eq!(
        project.sh("echo '{\"session_id\": \"A\"}' | LOOP_DISABLE=1 \"$LOOPCRAFT\" hook stop"),
        ""
    );
    assert_eq!(state(), before);
}

#[test]
fn two_sessions_need_two_work_trees_and_then_keep_apart() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    in_session(&project, "A", &["run", "task", "More", "--isolated"])
        .exits(2)
        .says("already works for");
    in_session(&project, "B", &["run", "task", "OTHER"])
        .exits(2)
        .says("--worktree");
    let other = in_session(
        &project,
        "B",
        &["run", "task", "OTHER", "--isolated", "--json"],
    )
    .exits(0)
    .json();
    let workdir = other["workdir"].as_str().unwrap();
    assert_has(other["prompt"].as_str().unwrap(), workdir);
    project
        .write("app.txt", "mine")
        .write(format!("{workdir}/app.txt"), "theirs");
    assert_session_continues(&stop(&project, "B", ""), "app says theirs");
    assert_session_continues(&stop(&project, "A", ""), "app says mine");
}

#[test]
fn talking_spends_nothing_and_idle_stops_are_never_done() {
    let project = TestProject::with_failing_gate();
    start_task(project.commit_config(json!({"gates": []})));
    assert_eq!(
        stop(&project, "A", "Hm.\nQUESTION: which app?"),
        Value::Null
    );
    assert_session_continues(&stop(&project, "A", "Done!"), "No file has changed");
    for _ in 0..8 {
        assert_session_stops(&stop(&project, "A", "Done!"), "still waiting");
    }
    assert_eq!(
        (
            &project.status()["status"],
            &project.status()["visits"]["work"]
        ),
        (&json!("waiting"), &json!(1))
    );
    assert_has(
        &project
            .session_hook(
                "session-start",
                json!({"session_id": "A", "source": "compact"}),
            )
            .stdout,
        "<task>\nFix the app",
    );
    project.judge(r#"echo '{"criteria_met": false, "reason": "it is not fine"}'"#);
    assert_session_continues(
        &stop(&project, "A", "UNCHANGED: it is fine"),
        "it is not fine",
    );
    project.judge(crate::harness::APPROVE).sh(FIX);
    assert_session_stops(&stop(&project, "A", ""), "done");
}

#[test]
fn the_user_can_leave_and_a_run_moves_between_session_and_headless() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project
        .write("half.txt", "x")
        .run(&["stop"])
        .exits(0)
        .says("stopped on request");
    assert_session_stops(&stop(&project, "A", ""), "paused");
    assert_eq!(stop(&project, "A", ""), Value::Null);
    project.worker("exit 1").run(&["resume"]).exits(3);
    assert_eq!(
        (stop(&project, "A", ""), project.prompts("worker").len()),
        (Value::Null, 3)
    );
    in_session(&project, "B", &["resume"])
        .exits(0)
        .says("Fix the app");
    project.worker(FIX).run(&["resume"]).exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            stop(&project, "B", "")
        ),
        ("app.txt half.txt", Value::Null)
    );
}

#[test]
fn a_blocked_run_shows_its_last_verdict_and_offers_a_retry() {
    let project = TestProject::with_failing_gate();
    start_task(
        project
            .commit_config(json!({"maxRetries": 0}))
            .judge(r#"echo '{"criteria_met": false, "reason": "NOT-THAT"}'"#),
    );
    project.sh(FIX);
    let told = stop(&project, "A", "");
    assert_session_stops(&told, "NOT-THAT");
    assert_session_stops(&told, "--retry --in-session");
    in_session(&project, "A", &["resume", "--retry"])
        .exits(0)
        .says("NOT-THAT");
    assert_session_stops(
        &stop(&project, "A", "BLOCKED: I cannot"),
        "gave up: I cannot",
    );
}

#[test]
fn gates_that_outlast_the_hook_are_neither_lost_nor_taken_as_passed() {
    let mut project = TestProject::with_failing_gate();
    start_task(project.commit_config(json!({
        "gates": [
            "echo >> $OUT/runs; until [ -e $OUT/go ]; do sleep 0.05; done; sh tests/app.sh",
        ],
        "tests": {"baseline": false},
    })));
    project.write("app.txt", "nope");
    project
        .env
        .push(("LOOPCRAFT_HOOK_WAIT".into(), "50ms".into()));
    assert_session_continues(&stop(&project, "A", ""), "still running");
    project.wait_for("runs");
    assert_eq!(stop(&project, "A", "QUESTION: shall I wait?"), Value::Null);
    assert_session_continues(&stop(&project, "A", ""), "still running");
    project.write(project.out("go"), "");
    project.env.clear();
    eventually("the next prompt", || {
        project.status()["status"] == "waiting"
    });
    let response = stop(&project, "A", "");
    assert_session_continues(&response, "app says nope");
    // The session has not received this prompt yet, so its stop does not count as an idle turn.
    assert_lacks(response["reason"].as_str().unwrap(), "No file has changed");
    assert_eq!(
        (
            project.read(project.out("runs")).as_str(),
            &project.status()["visits"]["work"]
        ),
        ("\n", &json!(2))
    );
}

#[test]
fn an_internal_error_lets_the_session_stop_and_keeps_the_run() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project.sh(FIX);
    // With the backups, the files would be put back.
    for name in ["journal.jsonl", "pinned-1.json"] {
        let file = project.path_in_run(name);
        project.sh("rm -rf .git/loopcraft/runs/*/backup");
        let whole = project.read(&file);
        assert_session_stops(
            &stop(project.write(&file, &format!("{whole}junk\n")), "A", ""),
            "damaged",
        );
        project.write(&file, &whole);
    }
    project.judge(&format!(
        "[ $CALL = 2 ] || kill -9 \"$(cat .git/loopcraft/runs/*/lock)\"; {APPROVE}"
    ));
    assert_session_stops(&stop(&project, "A", ""), "was killed");
    assert_session_stops(&stop(&project, "A", ""), "done");
}

#[test]
fn a_custom_workflow_may_ask_return_data_and_spawn_other_roles() {
    let project = TestProject::with_failing_gate();
    let flow = r#"
outputs: { size: "{{ states.size.data.size }}" }
states:
  - { name: size, agent: Estimate, readonly: true, returns: { size: int } }
  - { name: sure, ask: "Go on?" }
  - { name: other, agent: Prepare, role: helper }
  - { name: work, agent: Build }
  - { name: test, use: gates }
"#;
    in_session(
        project.init_vault().agent("helper", "true"),
        "A",
        &[
            "run",
            &project.write_workflow(flow),
            "--helper-provider",
            "cmd:helper",
        ],
    )
    .exits(0);
    assert_session_continues(&stop(&project, "A", "Large."), "holds no JSON");
    assert_session_stops(&stop(&project, "A", r#"{"size": 3}"#), "Go on?");
    project.run(&["answer", "yes"]).exits(0);
    assert_session_continues(&stop(&project, "A", ""), "Build");
    project.sh(&format!(
        "{FIX}; echo MINE >> .loop/memory/STATE.md; echo FORGED >> .loop/memory/INDEX.md"
    ));
    assert_session_stops(&stop(&project, "A", ""), "done");
    assert_eq!(
        (
            &project.status()["outputs"]["size"],
            project.prompts("helper").len()
        ),
        (&json!(3), 1)
    );
    assert_eq!(
        project.sh("git status --porcelain"),
        " M .loop/memory/STATE.md\n M app.txt"
    );
}

#[test]
fn every_built_in_runs_in_a_session() {
    let lesson = crate::memory::investigation_script(json!({"command": ""}));
    let scripts: [(&[&str], &[&str]); 4] = [
        (&["checklist"], &["touch a", "touch b"]),
        (&["plan", "Mend it"], &["touch a"]),
        (
            &["tdd", "- [ ] a"],
            &["echo 'test -f a' > tests/a.sh", "touch a", "true"],
        ),
        (&["distill", "It broke"], &[&lesson]),
    ];
    for (arguments, turns) in scripts {
        let project = TestProject::with_failing_gate();
        project
            .write("app.txt", "fixed")
            .write(
                "TASKS.md",
                "- [ ] A | verify: test -f a\n- [ ] B | verify: test -f b\n",
            )
            .init_vault()
            .commit_config(crate::tdd::config(json!({})));
        in_session(&project, "A", &[&["run"], arguments].concat()).exits(0);
        let responses: Vec<Value> = turns
            .iter()
            .map(|turn| stop(&project, "A", &project.sh(turn)))
            .collect();
        for response in &responses[..turns.len() - 1] {
            assert_session_continues(response, "Your assignment");
        }
        assert_session_stops(&responses[turns.len() - 1], "done: ");
        assert!(project.prompts("worker").is_empty());
    }
}

#[test]
fn what_the_user_does_once_the_session_has_been_let_go_is_kept() {
    let project = TestProject::with_failing_gate();
    start_task(project.init_vault());
    project.sh(FIX);
    assert_eq!(stop(&project, "A", "QUESTION: like this?"), Value::Null);
    project
        .write(".loop/memory/notes/mine.md", "by hand")
        .sh("touch other.py; git add other.py; git commit -qm Mine");
    assert_session_stops(&stop(&project, "A", ""), "nothing shows who changed it");
    in_session(&project, "A", &["resume"]).exits(0);
    project.run(&["say", "ALSO-THIS"]).exits(0);
    assert_session_continues(&stop(&project, "A", ""), "ALSO-THIS");
    assert_session_stops(&stop(&project, "A", ""), "done");
    assert_eq!(
        project.sh(
            "git log -2 --format=%s --name-only HEAD^ | tr -s '\\n' ' '; \
             cat .loop/memory/notes/mine.md"
        ),
        "Fix the app app.txt Mine other.py by hand"
    );
}

#[test]
fn a_session_that_will_not_distill_does_not_hold_the_task_open() {
    let project = TestProject::with_failing_gate();
    start_task(project.init_vault());
    assert_session_continues(
        &stop(project.write("app.txt", "nope"), "A", ""),
        "app says nope",
    );
    assert_session_continues(
        &stop(project.write("app.txt", "fixed"), "A", ""),
        "Find the cause",
    );
    assert_session_continues(
        &stop(project.write("scribble", "SCRIBBLE"), "A", "ok"),
        "could not be used",
    );
    assert_session_continues(&stop(&project, "A", "ok"), "could not be used");
    let told = stop(&project, "A", "ok");
    assert_session_stops(&told, "done: task");
    assert_session_stops(&told, "scribble were undone; they are saved in refs/");
}

#[test]
fn a_session_is_let_go_while_its_run_waits_out_an_outage() {
    let mut project = TestProject::with_failing_gate();
    start_task(
        project
            .commit_config(json!({"agentErrors": {"wait": "2m"}}))
            .judge("exit 1"),
    );
    project.sh(FIX);
    project
        .env
        .push(("LOOPCRAFT_HOOK_WAIT".into(), "50ms".into()));
    stop(&project, "A", "");
    eventually("the wait to begin", || {
        project.status()["reason"]
            .to_string()
            .contains("waiting until")
    });
    let told = stop(&project, "A", "");
    project.run(&["stop", "--now"]).exits(0);
    assert_session_stops(&told, "It goes on by itself");
}

#[test]
fn a_session_is_not_held_by_a_run_that_has_moved_to_another() {
    let project = TestProject::with_failing_gate();
    start_task(&project);
    project.run(&["stop"]).exits(0);
    in_session(&project, "B", &["resume"]).exits(0);
    assert_eq!(stop(&project, "A", ""), Value::Null);
}
