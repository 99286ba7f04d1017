//! Runs whose worker is a live session, played here by the test itself.

use serde_json::{Value, json};

use crate::sandbox::{APPROVE, FIX, Ran, Sandbox, assert_has, assert_lacks, eventually};

fn in_session(sandbox: &Sandbox, session: &str, arguments: &[&str]) -> Ran {
    sandbox
        .command(arguments)
        .arg("--in-session")
        .env("CLAUDE_CODE_SESSION_ID", session)
        .output()
        .unwrap()
        .into()
}

fn begin(sandbox: &Sandbox) {
    in_session(sandbox, "A", &["run", "task", "Fix the app"])
        .exits(0)
        .says("<task>\nFix the app");
}

/// What the hook prints when the session stops with this last message; null for nothing.
fn stop(sandbox: &Sandbox, session: &str, message: &str) -> Value {
    let payload = json!({"session_id": session, "last_assistant_message": message, "stop_hook_active": true, "transcript_path": "/nowhere", "cwd": "/"});
    let ran = sandbox.session_hook("stop", payload);
    if ran.stdout.is_empty() {
        Value::Null
    } else {
        ran.json()
    }
}

#[track_caller]
fn assert_goes_on(response: &Value, with: &str) {
    assert_eq!(response["decision"], "block", "{response}");
    assert_has(response["reason"].as_str().unwrap(), with);
}

#[track_caller]
fn assert_let_go(response: &Value, telling: &str) {
    assert!(response.get("decision").is_none(), "{response}");
    assert_has(response["systemMessage"].as_str().unwrap(), telling);
}

#[test]
fn the_stop_hook_carries_a_task_to_its_commit() {
    let sandbox = Sandbox::project();
    sandbox
        .write("tests/mine.txt", "0")
        .commit_all()
        .write("tests/mine.txt", "uncommitted");
    sandbox
        .task(&["--in-session"])
        .exits(2)
        .says("works only from");
    begin(&sandbox);
    assert_eq!(sandbox.status()["status"], "waiting");
    sandbox.sh("echo nope > app.txt; git commit -qm Early app.txt");
    assert_goes_on(
        &stop(&sandbox, "A", "All tests pass. Done!"),
        "app says nope",
    );
    sandbox.sh("echo {} > .loop/config.json");
    assert_goes_on(&stop(&sandbox, "A", ""), "protected");
    sandbox.sh(FIX);
    assert_let_go(&stop(&sandbox, "A", "Fixed."), "done: task");
    assert_eq!(
        (
            sandbox.committed().as_str(),
            sandbox.sh("git log -2 --format=%s").as_str()
        ),
        ("app.txt", "Fix the app\nSet up")
    );
    assert_eq!(
        (
            sandbox.prompts("worker").len(),
            sandbox.prompts("judge").len(),
            stop(&sandbox, "A", "")
        ),
        (0, 1, Value::Null)
    );
}

#[test]
fn other_sessions_subagents_and_child_agents_are_untouched() {
    let sandbox = Sandbox::project();
    begin(sandbox.vault());
    sandbox.write("app.py", "x").sh(FIX);
    let state = || {
        sandbox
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
            sandbox.session_hook("stop", &payload).all(),
            "",
            "{payload}"
        );
    }
    assert_eq!(
        sandbox.sh("echo '{\"session_id\": \"A\"}' | LOOP_DISABLE=1 \"$LOOPCRAFT\" hook stop"),
        ""
    );
    assert_eq!(state(), before);
}

#[test]
fn two_sessions_need_two_work_trees_and_then_keep_apart() {
    let sandbox = Sandbox::project();
    begin(&sandbox);
    in_session(&sandbox, "A", &["run", "task", "More", "--isolated"])
        .exits(2)
        .says("already works for");
    in_session(&sandbox, "B", &["run", "task", "OTHER"])
        .exits(2)
        .says("--worktree");
    let other = in_session(
        &sandbox,
        "B",
        &["run", "task", "OTHER", "--isolated", "--json"],
    )
    .exits(0)
    .json();
    let workdir = other["workdir"].as_str().unwrap();
    assert_has(other["prompt"].as_str().unwrap(), workdir);
    sandbox
        .write("app.txt", "mine")
        .write(format!("{workdir}/app.txt"), "theirs");
    assert_goes_on(&stop(&sandbox, "B", ""), "app says theirs");
    assert_goes_on(&stop(&sandbox, "A", ""), "app says mine");
}

#[test]
fn talking_spends_nothing_and_idle_stops_are_never_done() {
    let sandbox = Sandbox::project();
    begin(sandbox.config(json!({"gates": []})));
    assert_eq!(
        stop(&sandbox, "A", "Hm.\nQUESTION: which app?"),
        Value::Null
    );
    assert_goes_on(&stop(&sandbox, "A", "Done!"), "No file has changed");
    for _ in 0..8 {
        assert_let_go(&stop(&sandbox, "A", "Done!"), "still waiting");
    }
    assert_eq!(
        (
            &sandbox.status()["status"],
            &sandbox.status()["visits"]["work"]
        ),
        (&json!("waiting"), &json!(1))
    );
    assert_has(
        &sandbox
            .session_hook(
                "session-start",
                json!({"session_id": "A", "source": "compact"}),
            )
            .stdout,
        "<task>\nFix the app",
    );
    assert_goes_on(
        &stop(&sandbox, "A", "UNCHANGED: it is fine"),
        "no file was changed",
    );
    sandbox.sh(FIX);
    assert_let_go(&stop(&sandbox, "A", ""), "done");
}

#[test]
fn the_user_can_get_out_and_a_run_moves_between_session_and_headless() {
    let sandbox = Sandbox::project();
    begin(&sandbox);
    sandbox
        .write("half.txt", "x")
        .run(&["stop"])
        .exits(0)
        .says("stopped on request");
    assert_let_go(&stop(&sandbox, "A", ""), "paused");
    assert_eq!(stop(&sandbox, "A", ""), Value::Null);
    sandbox.worker("exit 1").run(&["resume"]).exits(3);
    assert_eq!(
        (stop(&sandbox, "A", ""), sandbox.prompts("worker").len()),
        (Value::Null, 3)
    );
    in_session(&sandbox, "B", &["resume"])
        .exits(0)
        .says("Fix the app");
    sandbox.worker(FIX).run(&["resume"]).exits(0);
    assert_eq!(
        (sandbox.committed().as_str(), stop(&sandbox, "B", "")),
        ("app.txt half.txt", Value::Null)
    );
}

#[test]
fn a_blocked_run_shows_its_last_verdict_and_offers_a_retry() {
    let sandbox = Sandbox::project();
    begin(
        sandbox
            .config(json!({"maxRetries": 0}))
            .judge(r#"echo '{"criteria_met": false, "reason": "NOT-THAT"}'"#),
    );
    sandbox.sh(FIX);
    let told = stop(&sandbox, "A", "");
    assert_let_go(&told, "NOT-THAT");
    assert_let_go(&told, "--retry --in-session");
    in_session(&sandbox, "A", &["resume", "--retry"])
        .exits(0)
        .says("NOT-THAT");
    assert_let_go(
        &stop(&sandbox, "A", "BLOCKED: I cannot"),
        "gave up: I cannot",
    );
}

#[test]
fn gates_that_outlast_the_hook_are_neither_lost_nor_taken_as_passed() {
    let mut sandbox = Sandbox::project();
    begin(
        sandbox.config(
            json!({"gates": ["echo >> $OUT/runs; until [ -e $OUT/go ]; do sleep 0.05; done; sh tests/app.sh"]}),
        ),
    );
    sandbox.write("app.txt", "nope");
    sandbox
        .env
        .push(("LOOPCRAFT_HOOK_WAIT".into(), "50ms".into()));
    assert_goes_on(&stop(&sandbox, "A", ""), "still running");
    sandbox.wait_for("runs");
    assert_eq!(stop(&sandbox, "A", "QUESTION: shall I wait?"), Value::Null);
    assert_goes_on(&stop(&sandbox, "A", ""), "still running");
    sandbox.write(sandbox.out("go"), "");
    sandbox.env.clear();
    eventually("the next prompt", || {
        sandbox.status()["status"] == "waiting"
    });
    let response = stop(&sandbox, "A", "");
    assert_goes_on(&response, "app says nope");
    // The session has not had this prompt yet, so its stop is no idle turn.
    assert_lacks(response["reason"].as_str().unwrap(), "No file has changed");
    assert_eq!(
        (
            sandbox.read(sandbox.out("runs")).as_str(),
            &sandbox.status()["visits"]["work"]
        ),
        ("\n", &json!(2))
    );
}

#[test]
fn an_internal_error_lets_the_session_stop_and_keeps_the_run() {
    let sandbox = Sandbox::project();
    begin(&sandbox);
    sandbox.sh(FIX);
    for name in ["journal.jsonl", "pinned-1.json"] {
        let file = sandbox.run_file(name);
        let whole = sandbox.read(&file);
        assert_let_go(
            &stop(sandbox.write(&file, &format!("{whole}junk\n")), "A", ""),
            "damaged",
        );
        sandbox.write(&file, &whole);
    }
    sandbox.judge(&format!(
        "[ $CALL = 2 ] || kill -9 \"$(cat .git/loopcraft/runs/*/lock)\"; {APPROVE}"
    ));
    assert_let_go(&stop(&sandbox, "A", ""), "was killed");
    assert_let_go(&stop(&sandbox, "A", ""), "done");
}

#[test]
fn a_custom_workflow_may_ask_return_data_and_spawn_other_roles() {
    let sandbox = Sandbox::project();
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
        sandbox.vault().agent("helper", "true"),
        "A",
        &[
            "run",
            &sandbox.flow_file(flow),
            "--helper-provider",
            "cmd:helper",
        ],
    )
    .exits(0);
    assert_goes_on(&stop(&sandbox, "A", "Large."), "holds no JSON");
    assert_let_go(&stop(&sandbox, "A", r#"{"size": 3}"#), "Go on?");
    sandbox.run(&["answer", "yes"]).exits(0);
    assert_goes_on(&stop(&sandbox, "A", ""), "Build");
    sandbox.sh(&format!(
        "{FIX}; echo MINE >> .loop/memory/STATE.md; echo FORGED >> .loop/memory/INDEX.md"
    ));
    assert_let_go(&stop(&sandbox, "A", ""), "done");
    assert_eq!(
        (
            &sandbox.status()["outputs"]["size"],
            sandbox.prompts("helper").len()
        ),
        (&json!(3), 1)
    );
    assert_eq!(
        sandbox.sh("git status --porcelain"),
        " M .loop/memory/STATE.md\n M app.txt"
    );
}

#[test]
fn every_built_in_runs_in_a_session() {
    let lesson = crate::memory::investigating(json!({}));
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
        let sandbox = Sandbox::project();
        sandbox
            .write("app.txt", "fixed")
            .write(
                "TASKS.md",
                "- [ ] A | verify: test -f a\n- [ ] B | verify: test -f b\n",
            )
            .vault()
            .config(crate::tdd::config(json!({})));
        in_session(&sandbox, "A", &[&["run"], arguments].concat()).exits(0);
        let responses: Vec<Value> = turns
            .iter()
            .map(|turn| stop(&sandbox, "A", &sandbox.sh(turn)))
            .collect();
        responses[..turns.len() - 1]
            .iter()
            .for_each(|response| assert_goes_on(response, "Your assignment"));
        assert_let_go(&responses[turns.len() - 1], "done: ");
        assert!(sandbox.prompts("worker").is_empty());
    }
}

#[test]
fn what_the_user_does_once_the_session_has_been_let_go_is_kept() {
    let sandbox = Sandbox::project();
    begin(sandbox.vault());
    sandbox.sh(FIX);
    assert_eq!(stop(&sandbox, "A", "QUESTION: like this?"), Value::Null);
    sandbox
        .write(".loop/memory/notes/mine.md", "by hand")
        .sh("touch other.py; git add other.py; git commit -qm Mine");
    assert_let_go(&stop(&sandbox, "A", ""), "nothing shows who changed it");
    in_session(&sandbox, "A", &["resume"]).exits(0);
    sandbox.run(&["say", "ALSO-THIS"]).exits(0);
    assert_goes_on(&stop(&sandbox, "A", ""), "ALSO-THIS");
    assert_let_go(&stop(&sandbox, "A", ""), "done");
    assert_eq!(
        sandbox.sh("git log -2 --format=%s --name-only HEAD^ | tr -s '\\n' ' '; cat .loop/memory/notes/mine.md"),
        "Fix the app app.txt Mine other.py by hand"
    );
}

#[test]
fn a_session_that_will_not_distill_does_not_hold_the_task_open() {
    let sandbox = Sandbox::project();
    begin(sandbox.vault());
    assert_goes_on(
        &stop(sandbox.write("app.txt", "nope"), "A", ""),
        "app says nope",
    );
    assert_goes_on(
        &stop(sandbox.write("app.txt", "fixed"), "A", ""),
        "Find the cause",
    );
    assert_goes_on(
        &stop(sandbox.write("scribble", "SCRIBBLE"), "A", "ok"),
        "could not be used",
    );
    assert_goes_on(&stop(&sandbox, "A", "ok"), "could not be used");
    let told = stop(&sandbox, "A", "ok");
    assert_let_go(&told, "done: task");
    assert_let_go(&told, "was undone; it is saved in refs/");
}

#[test]
fn a_session_is_let_go_while_its_run_waits_out_an_outage() {
    let mut sandbox = Sandbox::project();
    begin(
        sandbox
            .config(json!({"agentErrors": {"wait": "2m"}}))
            .judge("exit 1"),
    );
    sandbox.sh(FIX);
    sandbox
        .env
        .push(("LOOPCRAFT_HOOK_WAIT".into(), "50ms".into()));
    stop(&sandbox, "A", "");
    eventually("the wait to begin", || {
        sandbox.status()["reason"]
            .to_string()
            .contains("waiting until")
    });
    let told = stop(&sandbox, "A", "");
    sandbox.run(&["stop", "--now"]).exits(0);
    assert_let_go(&told, "It goes on by itself");
}

#[test]
fn a_session_is_not_held_by_a_run_that_has_moved_to_another() {
    let sandbox = Sandbox::project();
    begin(&sandbox);
    sandbox.run(&["stop"]).exits(0);
    in_session(&sandbox, "B", &["resume"]).exits(0);
    assert_eq!(stop(&sandbox, "A", ""), Value::Null);
}
