//! Mistakes are refused before any agent is paid, and nothing is lost.

use serde_json::json;

use crate::sandbox::Sandbox;

#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &[&str], message: &str) {
    sandbox.run(arguments).exits(2).says(message);
    assert!(sandbox.prompts("worker").is_empty() && !sandbox.exists(".git/loopcraft/runs"));
}

#[test]
fn bad_command_lines() {
    let sandbox = Sandbox::project();
    assert_refused(
        &sandbox,
        &["run", "task", "x", "--rubirc", "a"],
        "'--rubric'",
    );
    assert_refused(&sandbox, &["run", "task"], "input `task`: it is required");
    assert_refused(
        &sandbox,
        &["run", "task", "  "],
        "input `task`: it is required",
    );
    assert_refused(
        &sandbox,
        &["run", "task", "a", "--task", "b"],
        "given twice",
    );
    assert_refused(
        &sandbox,
        &["run", "task", "--task-file", "nope.md"],
        "cannot read nope.md",
    );
    assert_refused(&sandbox, &["run", "tsak", "x"], "did you mean `task`?");
    assert_refused(&sandbox, &["run"], "needs a workflow");
    assert_refused(
        &sandbox,
        &["run", "task", "x", "--worker", "cluade"],
        "did you mean `claude`?",
    );
    assert_refused(
        &sandbox,
        &["run", "task", "x", "--judge", "codex"],
        "npm install -g @openai/codex",
    );
    assert_refused(
        &sandbox,
        &["run", "task", "x", "--max-time", "soon"],
        "not a duration",
    );
    assert_refused(
        &sandbox,
        &["run", "task", "x", "--test-changes", "forbit"],
        "did you mean `forbid`?",
    );
    assert_refused(&sandbox, &["resume"], "there is no run here yet");
    assert_refused(&sandbox, &["status", "zz"], "there is no run `zz`");
}

#[test]
fn bad_configs() {
    let sandbox = Sandbox::project();
    for (config, message) in [
        (
            "{\n\"maxRetrys\": 3}",
            "config.json:2: unknown key `maxRetrys`\nhint: did you mean `maxRetries`?",
        ),
        (
            r#"{"autonomy": {"comit": false}}"#,
            "did you mean `commit`?",
        ),
        (r#"{"gates": "make test"}"#, "expected a list"),
        (r#"{"gates": ["a"], "gates": []}"#, "`gates` is repeated"),
        (r#"{"gates": [],}"#, "config.json:1:14"),
        (
            r#"{"tests": {"changes": "jugde"}}"#,
            "did you mean `judge`?",
        ),
        (
            r#"{"commit": {"message": "{{ subjet }}"}}"#,
            "did you mean `subject`?",
        ),
        (
            r#"{"rubrics": [{"glob": "*", "rubric": "gone"}]}"#,
            "there is no rubric `gone`",
        ),
        (
            r#"{"model": "x", "max_loops": 3, "prompt": "y"}"#,
            "seems to belong to another tool",
        ),
        ("", "config.json is empty"),
        ("{}", "no agent is installed"),
    ] {
        sandbox.write(".loop/config.json", config).commit_all();
        assert_refused(&sandbox, &["run", "task", "x"], message);
    }
}

#[test]
fn a_config_of_the_original_plugin_works_unchanged() {
    let sandbox = Sandbox::project();
    let config = json!({
        "gates": ["sh tests/app.sh"], "rubrics": [], "maxRetries": 3, "base": "main", "pr": "x pr", "_note": "mine",
        "autonomy": {"commit": true, "mainMerge": false, "maxConsecutiveFails": 2},
        "backlog": {"source": "github", "list": "x list", "get": "x get", "report": "x report", "writeback": "draft-pr", "file": null},
        "tests": {"author": "codex-cli", "codexCmd": "codex exec"},
    });
    sandbox
        .write(
            ".loop/config.json",
            &format!("\u{feff}{config:#}").replace('\n', "\r\n"),
        )
        .commit_all();
    sandbox
        .task(&["--worker", "cmd:worker", "--judge", "cmd:judge"])
        .exits(0);
}

#[test]
fn bad_rubrics() {
    let sandbox = Sandbox::project();
    for (rubric, message) in [
        ("Be good.", "has no criteria"),
        ("---\ngates: [a\n---\n1. A", "code.md:2"),
        (
            "---\nmaxRetries: 1\n---\n1. A",
            "did you mean `max_retries`?",
        ),
        ("---\nname: x\n1. A", "never closed"),
        ("1. A\n   - Run:", "has no command"),
        (
            "## Criteria\n1. A\n## More\n2. B\n   _Run_: `a` and `b`",
            "more than one",
        ),
    ] {
        sandbox
            .write(".loop/rubrics/code.md", rubric)
            .config(json!({"rubrics": [{"glob": "*", "rubric": "code"}]}));
        assert_refused(&sandbox, &["run", "task", "x"], message);
    }
}

#[test]
fn repositories_that_could_not_take_the_commit() {
    let task = ["run", "task", "x", "--worker", "cmd:worker"];
    let sandbox = Sandbox::new();
    assert_refused(&sandbox, &task, "not in a git repository");
    sandbox.sh("git init -q");
    assert_refused(&sandbox, &task, "has no commit yet");
    sandbox.write("a.txt", "a").commit_all().write("a.txt", "b");
    assert_refused(&sandbox, &task, "uncommitted changes to a.txt");
    sandbox.commit_all().write(
        sandbox.home().join(".gitconfig"),
        "[user]\nuseConfigOnly = true\n",
    );
    assert_refused(&sandbox, &task, "git config --global user.name");
}

#[test]
fn a_gate_whose_tool_is_missing_costs_no_attempt() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"gates": ["nosuchtool test"]}))
        .task(&[])
        .exits(3)
        .says("there is no program `nosuchtool`");
    sandbox
        .agent("nosuchtool", "true")
        .run(&["resume"])
        .exits(0);
    assert_eq!(sandbox.prompts("worker").len(), 1);
}
