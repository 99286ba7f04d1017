//! The plugin's hook script, called as hooks.json calls it. `real_clis` has what needs a real client.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox, assert_has};

/// Whatever a shell, a here-document, JSON or a client's skill template might rewrite or run.
pub const AWKWARD: &str = "Don't \"fix\" $HOME, $1, $ARGUMENTS or ${CLAUDE_SESSION_ID}: 100%s & 한글 🙂\n\n\
    \t$(touch ran) `touch ran` !`touch ran` \\n \\\\\" \\u0041 \u{1b}[0m \"prompt\":\"/x\"\n\
    ```sh\ntouch ran\n```\n```!\ntouch ran\n```\nEOF\ntouch ran --no-distill \\";
const EVENTS: [&str; 4] = ["PreCompact", "UserPromptSubmit", "SessionStart", "Stop"];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn manifest(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository().join("plugin").join(path)).unwrap()).unwrap()
}

fn data(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join("the plugin's data")
}

/// Its stdout. It must exit 0.
#[track_caller]
fn fire(sandbox: &Sandbox, event: &str, payload: &Value) -> String {
    let hooks = manifest("hooks/hooks.json");
    sandbox.write(sandbox.out("payload"), &payload.to_string());
    let mut command = sandbox.program("sh");
    command
        .args([
            "-c",
            hooks["hooks"][event][0]["hooks"][0]["command"]
                .as_str()
                .unwrap(),
        ])
        .envs([
            ("CLAUDE_PLUGIN_ROOT", repository().join("plugin")),
            ("CLAUDE_PLUGIN_DATA", data(sandbox)),
        ])
        .envs(sandbox.env.iter().cloned())
        .stdin(std::fs::File::open(sandbox.out("payload")).unwrap());
    Ran::from(command.output().unwrap()).exits(0).stdout
}

fn fire_all(sandbox: &Sandbox) -> [String; 4] {
    EVENTS.map(|event| fire(sandbox, event, &json!({"prompt": "hello"})))
}

fn message(reply: &str) -> String {
    let reply: Value = serde_json::from_str(reply).unwrap();
    assert_eq!(reply.get("decision"), None);
    reply["systemMessage"].as_str().unwrap().into()
}

/// The arguments that the model is given for this prompt, as a shell splits them, with a file's text for its path.
fn arguments(prompt: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    let reply = fire(
        &sandbox,
        "UserPromptSubmit",
        &json!({"cwd": "\"prompt\":\"/", "prompt": prompt, "z": "\\"}),
    );
    assert!(!sandbox.exists("ran"));
    let words = reply
        .replace("<loopcraft-arguments>", "")
        .replace("</loopcraft-arguments>", "");
    let words = sandbox.sh(&format!("printf '%s\\n' {words}"));
    words
        .lines()
        .map(|word| {
            if word.starts_with('/') {
                sandbox.read(word)
            } else {
                word.into()
            }
        })
        .collect()
}

#[test]
fn the_plugin_has_the_programs_version() {
    assert_eq!(
        manifest(".claude-plugin/plugin.json")["version"],
        env!("CARGO_PKG_VERSION")
    );
}

#[test]
fn each_event_and_its_payload_reach_the_program_and_the_reply_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.executable(
        &sandbox.bin().join("loopcraft"),
        r#"printf '%s\n' "$* $(cat) a\nb""#,
    );
    let reply = |event: &str| format!("hook {event} {{\"prompt\":\"hello\"}} a\\nb\n");
    assert_eq!(
        fire_all(&sandbox),
        [
            reply("pre-compact"),
            String::new(),
            reply("session-start"),
            reply("stop")
        ]
    );
}

#[test]
fn a_missing_program_is_mentioned_once() {
    let sandbox = Sandbox::new();
    let [compact, prompt, start, stop] = fire_all(&sandbox);
    assert_has(&message(&start), "cargo install --locked --path .");
    assert_eq!(
        [compact, prompt, stop, fire_all(&sandbox).concat()].concat(),
        ""
    );
}

#[test]
fn a_failing_program_lets_the_session_stop_and_the_user_is_told() {
    let sandbox = Sandbox::new();
    for (ending, code) in [("exit 2", "exit code 2"), ("kill -9 $$", "exit code 137")] {
        let script = format!("echo '{{\"decision\": \"block\"}}'; {ending}");
        sandbox.executable(&sandbox.bin().join("loopcraft"), &script);
        let [compact, _, _, stop] = fire_all(&sandbox);
        assert_has(&message(&stop), code);
        assert_eq!(compact, "");
    }
}

#[test]
fn a_plugin_that_was_removed_under_a_session_lets_it_stop() {
    let mut sandbox = Sandbox::new();
    sandbox.env.push((
        "CLAUDE_PLUGIN_ROOT".into(),
        sandbox.out("gone").display().to_string(),
    ));
    assert_eq!(fire_all(&sandbox).concat(), "");
}

#[test]
fn loop_disable_silences_every_hook() {
    let mut sandbox = Sandbox::new();
    sandbox.env.push(("LOOP_DISABLE".into(), "1".into()));
    assert_eq!(fire_all(&sandbox).concat(), "");
    sandbox.executable(&sandbox.bin().join("loopcraft"), "echo called");
    assert_eq!(fire_all(&sandbox).concat(), "");
    assert_eq!(
        fire(
            &sandbox,
            "UserPromptSubmit",
            &json!({"prompt": "/loopcraft:loop-task Fix it"})
        ),
        ""
    );
    assert!(!data(&sandbox).exists());
}

#[test]
fn a_skills_text_is_saved_byte_for_byte() {
    for (skill, flag) in [
        ("/loopcraft:loop-task ", "--task-file"),
        ("$loopcraft:distill\n", "--symptom-file"),
        ("/auto-loop ", "--request-file"),
    ] {
        assert_eq!(arguments(&format!("{skill}{AWKWARD}")), [flag, AWKWARD]);
    }
    let long = AWKWARD.repeat(1000);
    assert_eq!(
        arguments(&format!("/loop-task {long}")),
        ["--task-file", &long]
    );
}

#[test]
fn flags_count_before_the_text_or_after_a_quoted_request() {
    for (prompt, expected) in [
        (
            "/loop-task --no-distill \"Fix\"",
            &["--no-distill", "--task-file", "\"Fix\""][..],
        ),
        ("/auto-loop --status", &["--status"]),
        (
            "/auto-loop --force --max-iterations 3 Go",
            &["--force", "--max-iterations", "3", "--request-file", "Go"],
        ),
        (
            "/auto-loop \"Go\n- [ ] a\" --max-iterations=3",
            &["--max-iterations=3", "--request-file", "Go\n- [ ] a"],
        ),
        (
            "/auto-loop Support --force",
            &["--request-file", "Support --force"],
        ),
        ("/auto-loop --forceful", &["--request-file", "--forceful"]),
        (
            "/auto-loop \"push\" --force is broken",
            &["--request-file", "\"push\" --force is broken"],
        ),
    ] {
        assert_eq!(arguments(prompt), expected, "{prompt}");
    }
}

#[test]
fn other_prompts_are_left_alone() {
    for prompt in [
        "Use /loop-task here",
        "/loop-tasks x",
        "/other:loop-task x",
        "/loopcraft:loop x",
        "/loop-task ",
    ] {
        assert_eq!(arguments(prompt), [""; 0], "{prompt}");
    }
}
