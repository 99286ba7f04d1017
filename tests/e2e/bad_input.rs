//! Tests that bad input is refused before any agent is called, and that nothing is lost.

use serde_json::json;

use crate::harness::TestProject;

/// Asserts that the command exits 2 with this message, without calling the worker or creating a
/// run.
#[track_caller]
fn assert_refused(project: &TestProject, arguments: &[&str], message: &str) {
    project.run(arguments).exits(2).says(message);
    assert!(project.prompts("worker").is_empty() && !project.exists(".git/loopcraft/runs"));
}

#[test]
fn bad_command_lines_are_refused() {
    let project = TestProject::with_failing_gate();
    assert_refused(
        &project,
        &["run", "task", "x", "--rubirc", "a"],
        "'--rubric'",
    );
    assert_refused(&project, &["run", "task"], "input `task`: it is required");
    assert_refused(
        &project,
        &["run", "task", "  "],
        "input `task`: it is required",
    );
    assert_refused(
        &project,
        &["run", "task", "a", "--task", "b"],
        "given twice",
    );
    assert_refused(
        &project,
        &["run", "task", "--task-file", "nope.md"],
        "cannot read nope.md",
    );
    assert_refused(&project, &["run", "tsak", "x"], "did you mean `task`?");
    assert_refused(&project, &["run"], "needs a workflow");
    assert_refused(
        &project,
        &["run", "task", "x", "--worker", "cluade"],
        "did you mean `claude`?",
    );
    assert_refused(
        &project,
        &["run", "task", "x", "--judge", "codex"],
        "npm install -g @openai/codex",
    );
    assert_refused(
        &project,
        &["run", "task", "x", "--max-time", "soon"],
        "not a duration",
    );
    assert_refused(
        &project,
        &["run", "task", "x", "--test-changes", "forbit"],
        "did you mean `forbid`?",
    );
    assert_refused(&project, &["resume"], "there is no run here yet");
    assert_refused(&project, &["status", "zz"], "there is no run `zz`");
}

#[test]
fn bad_configs_are_refused() {
    let project = TestProject::with_failing_gate();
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
        project.write(".loop/config.json", config).commit_all();
        assert_refused(&project, &["run", "task", "x"], message);
    }
}

#[test]
fn a_config_of_the_original_plugin_works_unchanged() {
    let project = TestProject::with_failing_gate();
    let config = json!({
        "gates": ["sh tests/app.sh"],
        "rubrics": [],
        "maxRetries": 3,
        "base": "main",
        "pr": "x pr",
        "_note": "mine",
        "autonomy": {"commit": true, "mainMerge": false, "maxConsecutiveFails": 2},
        "backlog": {
            "source": "github",
            "list": "x list",
            "get": "x get",
            "report": "x report",
            "writeback": "draft-pr",
            "file": null,
        },
        "tests": {"author": "codex-cli", "codexCmd": "codex exec"},
    });
    project
        .write(
            ".loop/config.json",
            &format!("\u{feff}{config:#}").replace('\n', "\r\n"),
        )
        .commit_all();
    project
        .run_task(&["--worker", "cmd:worker", "--judge", "cmd:judge"])
        .exits(0);
}

#[test]
fn bad_rubrics_are_refused() {
    let project = TestProject::with_failing_gate();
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
        project
            .write(".loop/rubrics/code.md", rubric)
            .commit_config(json!({"rubrics": [{"glob": "*", "rubric": "code"}]}));
        assert_refused(&project, &["run", "task", "x"], message);
    }
}

#[test]
fn a_repository_that_could_not_take_the_commit_is_refused() {
    let task = ["run", "task", "x", "--worker", "cmd:worker"];
    let project = TestProject::empty();
    assert_refused(&project, &task, "not in a git repository");
    project.sh("git init -q");
    assert_refused(&project, &task, "has no commit yet");
    project.write("a.txt", "a").commit_all().write("a.txt", "b");
    assert_refused(&project, &task, "uncommitted changes to a.txt");
    project.commit_all().write(
        project.home().join(".gitconfig"),
        "[user]\nuseConfigOnly = true\n",
    );
    assert_refused(&project, &task, "git config --global user.name");
}

#[test]
fn a_gate_whose_tool_is_missing_costs_no_attempt() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"gates": ["nosuchtool test"]}))
        .run_task(&[])
        .exits(3)
        .says("there is no program `nosuchtool`");
    project
        .agent("nosuchtool", "true")
        .run(&["resume"])
        .exits(0);
    assert_eq!(project.prompts("worker").len(), 1);
}
