//! Tests of the plugin's hook script, called as `hooks.json` calls it.
//!
//! The tests that need a real client are in `real_clis`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{CommandOutput, TestProject, assert_has};

/// Text with everything that a shell, a here-document, JSON or a client's skill template might
/// rewrite or run.
pub const SPECIAL_CHARACTERS: &str = "Don't \"fix\" $HOME, $1, $ARGUMENTS or ${CLAUDE_SESSION_ID}: 100%s & 한글 🙂\n\n\
    \t$(touch ran) `touch ran` !`touch ran` \\n \\\\\" \\u0041 \u{1b}[0m \"prompt\":\"/x\"\n\
    ```sh\ntouch ran\n```\n```!\ntouch ran\n```\nEOF\ntouch ran --no-distill \\";
const EVENTS: [&str; 4] = ["PreCompact", "UserPromptSubmit", "SessionStart", "Stop"];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn manifest(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository().join("plugin").join(path)).unwrap()).unwrap()
}

fn plugin_data_dir(project: &TestProject) -> PathBuf {
    project.home().join("the plugin's data")
}

/// Runs the plugin's hook for this event, asserts that it exits 0, and returns its stdout.
#[track_caller]
fn call_hook(project: &TestProject, event: &str, payload: &Value) -> String {
    let hooks = manifest("hooks/hooks.json");
    project.write(project.out("payload"), &payload.to_string());
    let mut command = project.program("sh");
    command
        .args([
            "-c",
            hooks["hooks"][event][0]["hooks"][0]["command"]
                .as_str()
                .unwrap(),
        ])
        .envs([
            ("CLAUDE_PLUGIN_ROOT", repository().join("plugin")),
            ("CLAUDE_PLUGIN_DATA", plugin_data_dir(project)),
        ])
        .envs(project.env.iter().cloned())
        .stdin(std::fs::File::open(project.out("payload")).unwrap());
    CommandOutput::from(command.output().unwrap())
        .exits(0)
        .stdout
}

fn call_all_hooks(project: &TestProject) -> [String; 4] {
    EVENTS.map(|event| call_hook(project, event, &json!({"prompt": "hello"})))
}

/// Returns the message for the user in a hook's reply, and asserts that the reply blocks nothing.
fn system_message(reply: &str) -> String {
    let reply: Value = serde_json::from_str(reply).unwrap();
    assert_eq!(reply.get("decision"), None);
    reply["systemMessage"].as_str().unwrap().into()
}

/// Returns the arguments that the model is given for this prompt, split as a shell splits them. The
/// path of a file is replaced by the file's text.
fn arguments(prompt: &str) -> Vec<String> {
    let project = TestProject::empty();
    let reply = call_hook(
        &project,
        "UserPromptSubmit",
        &json!({"cwd": "\"prompt\":\"/", "prompt": prompt, "z": "\\"}),
    );
    assert!(!project.exists("ran"));
    let words = reply
        .replace("<loopcraft-arguments>", "")
        .replace("</loopcraft-arguments>", "");
    let words = project.sh(&format!("printf '%s\\n' {words}"));
    words
        .lines()
        .map(|word| {
            if word.starts_with('/') {
                project.read(word)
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
    let project = TestProject::empty();
    project.write_executable(
        &project.bin().join("loopcraft"),
        r#"printf '%s\n' "$* $(cat) a\nb""#,
    );
    let reply = |event: &str| format!("hook {event} {{\"prompt\":\"hello\"}} a\\nb\n");
    assert_eq!(
        call_all_hooks(&project),
        [
            reply("pre-compact"),
            reply("prompt"),
            reply("session-start"),
            reply("stop")
        ]
    );
}

#[test]
fn a_missing_program_is_mentioned_once() {
    let project = TestProject::empty();
    let [compact, prompt, start, stop] = call_all_hooks(&project);
    assert_has(&system_message(&start), "cargo install --locked --path .");
    assert_eq!(
        [compact, prompt, stop, call_all_hooks(&project).concat()].concat(),
        ""
    );
}

#[test]
fn a_failing_program_lets_the_session_stop_and_the_user_is_told() {
    let project = TestProject::empty();
    for (ending, code) in [("exit 2", "exit code 2"), ("kill -9 $$", "exit code 137")] {
        let script = format!("echo '{{\"decision\": \"block\"}}'; {ending}");
        project.write_executable(&project.bin().join("loopcraft"), &script);
        let [compact, _, _, stop] = call_all_hooks(&project);
        assert_has(&system_message(&stop), code);
        assert_eq!(compact, "");
    }
}

#[test]
fn a_plugin_that_was_removed_under_a_session_lets_it_stop() {
    let mut project = TestProject::empty();
    project.env.push((
        "CLAUDE_PLUGIN_ROOT".into(),
        project.out("gone").display().to_string(),
    ));
    assert_eq!(call_all_hooks(&project).concat(), "");
}

#[test]
fn loop_disable_silences_every_hook() {
    let mut project = TestProject::empty();
    project.env.push(("LOOP_DISABLE".into(), "1".into()));
    assert_eq!(call_all_hooks(&project).concat(), "");
    project.write_executable(&project.bin().join("loopcraft"), "echo called");
    assert_eq!(call_all_hooks(&project).concat(), "");
    assert_eq!(
        call_hook(
            &project,
            "UserPromptSubmit",
            &json!({"prompt": "/loopcraft:loop-task Fix it"})
        ),
        ""
    );
    assert!(!plugin_data_dir(&project).exists());
}

#[test]
fn a_skills_text_is_saved_byte_for_byte() {
    for (skill, flag) in [
        ("/loopcraft:loop-task ", "--task-file"),
        ("$loopcraft:distill\n", "--symptom-file"),
        ("/auto-loop ", "--request-file"),
    ] {
        assert_eq!(
            arguments(&format!("{skill}{SPECIAL_CHARACTERS}")),
            [flag, SPECIAL_CHARACTERS]
        );
    }
    let long = SPECIAL_CHARACTERS.repeat(1000);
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

#[test]
fn the_example_in_the_skill_for_new_workflows_passes_the_skills_own_command() {
    let skill = include_str!("../../plugin/skills/new-workflow/SKILL.md");
    let blocks = skill.split("\n```").skip(1).step_by(2);
    let blocks: Vec<&str> = blocks
        .map(|block| block.split_once('\n').unwrap().1)
        .collect();
    let [command, workflow, cases] = blocks[..] else {
        panic!("the skill has a command, a workflow and its cases")
    };
    let project = TestProject::empty();
    project
        .write(".loop/workflows/faster.yaml", workflow)
        .write(".loop/workflows/faster.test.yaml", cases);
    let command = command
        .replace("NAME", "faster")
        .replace("loopcraft ", "\"$LOOPCRAFT\" ");
    assert_has(&project.sh(&command), "0 warnings");
}
