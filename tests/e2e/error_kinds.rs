//! With `--json`, an error is an object on stdout that has a kind, and a pause has a kind too.

use serde_json::{Value, json};

use crate::backlog::{run_backlog, with_items};
use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks, eventually};

const ASKS: &str = "
states: [{name: a, ask: Go on?, choices: [go, quit], on: {go: done, quit: failed}}]";
const PAUSES: &str = "states: [{name: a, use: pause}]";
const CALLS_AGAIN: &str = "
states: [{name: work, agent: Go, readonly: true, max: 5, on: {ok: work, exhausted: done}}]";

/// Checks that the command failed with one JSON object of this kind on stdout, and returns it.
#[track_caller]
fn assert_error(ran: CommandOutput, kind: &str) -> Value {
    let ran = ran.exits(2);
    assert_eq!(ran.stdout.lines().count(), 1, "{}", ran.printed());
    assert_lacks(&ran.stderr, "\"kind\"");
    let error = ran.json()["error"].clone();
    assert_eq!(error["kind"], kind, "{}", ran.printed());
    assert_has(&ran.stderr, "error");
    error
}

/// Checks the pause's kind in the output of the command that paused, of `status` and of `runs`.
#[track_caller]
fn assert_paused(project: &TestProject, ran: CommandOutput, kind: &str) {
    assert_eq!(ran.exits(3).json()["pause_kind"], kind);
    assert_eq!(project.status()["pause_kind"], kind);
    let runs = project.run(&["runs", "--json"]).json();
    assert_eq!(runs[0]["pause_kind"], kind);
}

#[test]
fn an_error_is_printed_as_json_besides_its_text() {
    let project = TestProject::empty();
    let as_text = project.run(&["status", "zz"]).exits(2);
    assert_eq!(as_text.stdout, "");
    let as_json = project.run(&["status", "zz", "--json"]);
    assert_eq!(as_json.stderr, as_text.stderr);
    assert_eq!(
        assert_error(as_json, "not_found"),
        json!({
            "kind": "not_found",
            "message": "there is no run `zz`",
            "hint": "`loopcraft runs` lists them.",
        })
    );
}

#[test]
fn run_and_resume_give_their_errors_before_and_after_they_parse_their_flags() {
    let project = TestProject::with_failing_gate();
    assert_error(project.run(&["run", "--json"]), "usage");
    assert_error(project.run_task(&["--json", "--exchange", "x"]), "usage");
    let missing_file = ["run", "task", "--task-file", "nope.md", "--json"];
    assert_error(project.run(&missing_file), "not_found");
    assert_error(project.run(&["resume", "--json"]), "not_found");
}

#[test]
fn a_workflow_with_a_mistake_gives_its_first_error() {
    let project = TestProject::empty();
    project.write("bad.yaml", "states: [{name: a, rnu: x}]");
    for command in ["run", "graph"] {
        let error = assert_error(project.run(&[command, "bad.yaml", "--json"]), "workflow");
        assert_has(error["message"].as_str().unwrap(), "bad.yaml:1:");
    }
}

#[test]
fn the_errors_of_the_flag_parser_are_usage_errors() {
    let project = TestProject::with_failing_gate();
    for command in [&["status"][..], &["resume"], &["run", "task", "Go"]] {
        let ran = project.run(&[command, &["--bogus", "--json"]].concat());
        let error = assert_error(ran, "usage");
        assert_eq!(error["message"], "unexpected argument '--bogus' found");
        assert_has(error["hint"].as_str().unwrap(), "--help");
    }
    let help = project.run(&["status", "--json", "--help"]).exits(0);
    assert_lacks(&help.stdout, "\"error\"");
}

#[test]
fn a_secret_in_an_error_is_masked() {
    let mut project = TestProject::empty();
    let secret = "s3cr3t-value";
    project.env.push(("API_TOKEN".into(), secret.into()));
    let error = assert_error(project.run(&["status", secret, "--json"]), "not_found");
    assert_eq!(error["message"], "there is no run `[masked:API_TOKEN]`");
    let error = assert_error(project.run(&["runs", secret, "--json"]), "usage");
    assert_lacks(&error.to_string(), secret);
}

#[test]
fn a_refusal_in_the_background_reaches_the_command_that_detached() {
    let project = TestProject::empty();
    project.run_workflow(ASKS, &[]).exits(3);
    let in_foreground = project.run(&["answer", "maybe", "--json"]);
    let detached = project.run(&["answer", "maybe", "--json", "--detach"]);
    assert_eq!(detached.stderr, in_foreground.stderr);
    assert_eq!(detached.stdout, in_foreground.stdout);
    assert_error(detached, "usage");

    let retry = project.run(&["resume", "--retry", "--detach", "--json"]);
    let error = assert_error(retry, "usage");
    assert_has(error["message"].as_str().unwrap(), "--retry");

    let answered = project.run(&["answer", "go", "--json", "--detach"]);
    assert_eq!(answered.exits(0).json().get("error"), None);
    eventually("the run to end", || project.status()["status"] == "done");
}

#[test]
fn a_command_that_fails_with_a_result_prints_only_the_result() {
    let project = TestProject::empty();
    project.write("bad.yaml", "states: [{name: a, rnu: x}]");
    let checked = project.run(&["check", "bad.yaml", "--json"]).exits(2);
    assert_eq!(checked.stdout.lines().count(), 1);
    assert_eq!(checked.json()["ok"], false);
}

#[test]
fn hooks_and_adapters_keep_their_protocols() {
    let project = TestProject::empty();
    for words in [["hook", "stop", "--json"], ["adapter", "bogus", "--json"]] {
        assert_eq!(project.run(&words).exits(2).stdout, "");
    }
}

#[test]
fn a_run_has_a_pause_kind_only_while_it_is_paused() {
    let project = TestProject::empty();
    assert_paused(
        &project,
        project.run_workflow(PAUSES, &["--json"]),
        "workflow_pause",
    );
    let done = project.run(&["resume", "--json"]).exits(0).json();
    assert_eq!(done.get("pause_kind"), Some(&Value::Null));
}

#[test]
fn a_stopped_run_says_so() {
    let project = TestProject::empty();
    let flow = "states: [{name: a, run: '\"$LOOPCRAFT\" stop'}, {name: b, run: 'true'}]";
    assert_paused(&project, project.run_workflow(flow, &["--json"]), "stopped");
}

#[test]
fn each_budget_has_its_own_kind_and_names_its_flag() {
    let reply = json!({
        "type": "result",
        "subtype": "success",
        "is_error": false,
        "num_turns": 1,
        "result": "ok",
        "total_cost_usd": 0.5,
        "usage": {"input_tokens": 90, "output_tokens": 10},
    });
    let sleeps = "states: [{name: a, run: sleep 600}]";
    for (flow, flag, limit, kind) in [
        (sleeps, "--max-time", "1s", "time_budget"),
        (CALLS_AGAIN, "--max-cost", "0.5", "cost_budget"),
        (CALLS_AGAIN, "--max-tokens", "100", "token_budget"),
        (CALLS_AGAIN, "--max-agent-calls", "1", "call_budget"),
    ] {
        let project = TestProject::with_failing_gate();
        project.agent("claude", &format!("echo '{reply}'"));
        let ran = project.run_workflow(flow, &["--worker", "claude", flag, limit, "--json"]);
        assert_has(&ran.stderr, &format!(" {flag} MORE"));
        assert_paused(&project, ran, kind);
    }
}

#[test]
fn a_budget_that_is_used_up_inside_an_item_keeps_its_kind() {
    for parallel in ["1", "2"] {
        let project = with_items(&["Make a", "Make b"], json!({}));
        let flags = ["--parallel", parallel, "--max-agent-calls", "2", "--json"];
        let ran = run_backlog(&project, &flags);
        assert_has(&ran.stderr, " --max-agent-calls MORE");
        assert_paused(&project, ran, "call_budget");
    }
}

#[test]
fn a_missing_program_pauses_the_run_with_its_kind() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"gates": ["no-such-program --check"]}));
    assert_paused(&project, project.run_task(&["--json"]), "missing_program");
}
