//! Tests of the session hooks, for sessions that are not bound to a run.

use serde_json::json;

use crate::harness::{TestProject, assert_has};

/// Calls the session-start hook, and returns what it prints.
fn start_session(project: &TestProject, session: &str) -> String {
    project
        .session_hook(
            "session-start",
            json!({"session_id": session, "source": "startup"}),
        )
        .stdout
}

/// Calls the stop hook, and returns whether it keeps the session from stopping.
fn is_stop_blocked(project: &TestProject, session: &str) -> bool {
    let printed = project
        .session_hook("stop", json!({"session_id": session}))
        .stdout;
    assert!(
        printed.is_empty() || printed.starts_with(r#"{"decision":"block","reason":"loopcraft: "#),
        "{printed}"
    );
    !printed.is_empty()
}

#[test]
fn every_hook_is_silent_with_no_vault_or_when_disabled() {
    let mut project = TestProject::with_failing_gate();
    for _ in 0..2 {
        project.write("app.txt", "edited");
        for event in ["session-start", "stop", "pre-compact"] {
            assert_eq!(project.session_hook(event, "{}").printed(), "");
        }
        project.write(".loop/memory/STATE.md", "x");
        project.env.push(("LOOP_DISABLE".into(), "1".into()));
    }
}

#[test]
fn a_session_starts_with_the_index_the_hand_off_and_a_count_of_open_failures() {
    let project = TestProject::with_failing_gate();
    project.write(".loop/memory/INDEX.md", "THE INDEX\n").write(
        ".loop/memory/LEDGER.md",
        "| date | symptom | stage | note |\n| d | fail | distilled | |\n\
         | d | x | investigate | |\n",
    );
    let printed = start_session(&project, "../../evil");
    assert!(
        printed.starts_with(
            "<loopcraft-memory>\n## .loop/memory/INDEX.md\nTHE INDEX\n\n## .loop/memory/STATE.md\n\
             (no STATE)\n\nWARNING: 1 unresolved failures"
        ),
        "{printed}"
    );
    assert!(
        printed.ends_with("\n</loopcraft-memory>\n")
            && project.exists(".loop/state/session/....evil.json")
    );
    assert_eq!(
        project
            .session_hook("pre-compact", "{}")
            .says("STATE.md")
            .json()["continue"],
        true
    );
}

#[test]
fn a_large_vault_is_truncated_with_the_hand_off_first() {
    for state in [
        "HAND-OFF\n".to_owned(),
        format!("HAND-OFF\n{}", "😀 line\n".repeat(4000)),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .write(".loop/memory/INDEX.md", &"- [[노트]] a line\n".repeat(3000))
            .write(".loop/memory/STATE.md", &state);
        let printed = start_session(&project, "a");
        assert!(
            printed.encode_utf16().count() < 10_000
                && printed.starts_with("<loopcraft-memory>\n## .loop/memory/STATE.md\nHAND-OFF")
        );
        assert_has(
            &printed,
            "more characters are left out; read .loop/memory/INDEX.md]",
        );
    }
}

#[test]
fn a_session_that_changed_code_is_asked_once_for_a_hand_off() {
    for (before, during, expected) in [
        ("true", "echo x > app.py", true),
        ("true", "echo x > requirements.txt", true),
        ("true", "echo x > CMakeLists.txt", true),
        (
            "true",
            "echo x > app.py; git add -A; git commit -qm Work",
            true,
        ),
        (
            "echo earlier >> .loop/memory/STATE.md",
            "echo x > app.py",
            true,
        ),
        ("true", "echo x > app.py; rm .loop/memory/STATE.md", true),
        ("echo x > app.py", "echo more >> app.py", true),
        ("true", "touch .loop/state/current-task", true),
        (
            "true",
            "echo x > app.py; echo done >> .loop/memory/STATE.md",
            false,
        ),
        (
            "echo x > app.py; echo >> tests/app.sh",
            "git add -A; git commit -qm Earlier",
            false,
        ),
        (
            "true",
            "mkdir docs; touch 한글.md notes.txt docs/a.py",
            false,
        ),
        (
            "mkdir -p .loop/state; touch .loop/state/current-task",
            "true",
            false,
        ),
    ] {
        let project = TestProject::with_failing_gate();
        project.init_vault().sh(before);
        start_session(&project, "a");
        project.sh(during);
        project.session_hook(
            "session-start",
            json!({"session_id": "a", "source": "compact"}),
        );
        assert_eq!(
            project
                .session_hook("stop", json!({"session_id": "a", "stop_hook_active": true}))
                .stdout,
            ""
        );
        assert_eq!(
            (
                is_stop_blocked(&project, "a"),
                is_stop_blocked(&project, "a")
            ),
            (expected, false),
            "{before}; {during}"
        );
    }
}

#[test]
fn a_project_in_a_subfolder_answers_only_for_itself() {
    let mut project = TestProject::with_failing_gate();
    project
        .init_vault()
        .sh("mkdir api; git mv .loop api; git commit -qm Move");
    project.env.push((
        "CLAUDE_PROJECT_DIR".into(),
        project.dir.join("api").display().to_string(),
    ));
    start_session(&project, "a");
    start_session(&project, "b");
    assert!(!is_stop_blocked(project.write("elsewhere.py", "x"), "a"));
    assert!(is_stop_blocked(project.write("api/app.py", "x"), "a"));
    assert!(!is_stop_blocked(
        project.write("api/.loop/memory/STATE.md", "updated"),
        "b"
    ));
}

#[test]
fn bad_input_lets_the_session_stop_and_says_why() {
    let project = TestProject::with_failing_gate();
    let told = project
        .init_vault()
        .session_hook("stop", "not json")
        .says("is not JSON")
        .json();
    assert!(told.get("decision").is_none());
    assert_eq!(
        project
            .session_hook("stop", "{\"session_id\": \"a\"}\n{garbage")
            .printed(),
        ""
    );
}
