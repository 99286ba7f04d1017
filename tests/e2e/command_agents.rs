//! Tests of what a `cmd:` agent can say in `$LOOPCRAFT_RESULT`, and of the config's `scratch`.

use serde_json::{Value, json};

use crate::harness::{FIX, TestProject, assert_has};

fn write_result(result: &Value) -> String {
    format!("echo '{result}' > \"$LOOPCRAFT_RESULT\"")
}

/// Returns a project whose worker exits 0 with this result at its first call, and then works.
fn reporting_once(result: &Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "if [ $CALL = 1 ]; then {}; else {FIX}; fi",
        write_result(result)
    ));
    project
}

#[test]
fn the_reply_the_cost_and_the_tokens_count() {
    let project = TestProject::with_failing_gate();
    let verdict = json!({"criteria_met": true, "reason": "fine"});
    let worker =
        write_result(&json!({"reply": "CAVEAT: it is slow", "cost_usd": 0.25, "tokens": 7}));
    project.worker(&format!("{FIX}; echo 'BLOCKED: only a log'; {worker}"));
    project.judge(&write_result(
        &json!({"reply": verdict, "cost_usd": 0.5, "tokens": 3}),
    ));
    let status = project
        .run_task(&["--json", "--max-cost", "5"])
        .exits(0)
        .json();
    assert_eq!(
        (&status["cost_usd"], &status["tokens"]),
        (&json!(0.75), &json!(10))
    );
    assert_has(&project.last_commit_message(), "it is slow");
}

#[test]
fn a_transient_outage_or_a_limit_that_exits_0_costs_no_attempt() {
    for outage in ["transient", "limit"] {
        let project = reporting_once(&json!({"outage": outage}));
        assert_eq!(
            project.run_task(&["--json"]).exits(0).json()["visits"]["work"],
            1
        );
    }
}

#[test]
fn a_missing_login_pauses_the_run() {
    reporting_once(&json!({"outage": "login"}))
        .run_task(&[])
        .exits(3)
        .says("is not logged in");
}

#[test]
fn a_limit_is_waited_out_until_it_resets() {
    for resets in [json!("2100-01-01T00:00:00Z"), json!(4_102_444_800_u64)] {
        reporting_once(&json!({"outage": "limit", "resets": resets}))
            .run_task(&[])
            .exits(3)
            .says("until 2100-01-01");
    }
}

#[test]
fn a_result_that_cannot_be_used_pauses_and_names_the_cause() {
    for (script, cause) in [
        (
            write_result(&json!({"outage": "tired"})),
            "outage: unknown variant `tired`",
        ),
        (
            write_result(&json!({"cost_usd": -1})),
            "`cost_usd` is negative",
        ),
        (
            write_result(&json!({"outage": "limit", "resets": "soon"})),
            "RFC 3339",
        ),
        (write_result(&json!([])), "not a JSON object"),
        ("mkfifo \"$LOOPCRAFT_RESULT\"".into(), "it is not a file"),
    ] {
        TestProject::with_failing_gate()
            .worker(&script)
            .run_task(&[])
            .exits(3)
            .says(cause);
    }
}

#[test]
#[ignore = "needs bubblewrap; .ci/run installs it"]
fn a_judge_in_the_sandbox_can_write_its_result() {
    let project = crate::sandbox::confined(json!({}), json!({}));
    project.judge(&write_result(
        &json!({"reply": {"criteria_met": true, "reason": "fine"}}),
    ));
    project.run_task(&[]).exits(0);
}

#[test]
fn the_wrapper_in_the_manual_reports_a_limit_and_a_cost() {
    let page = include_str!("../../docs/agents.md");
    let (_, rest) = page.split_once("```sh\n#!/bin/sh\n").unwrap();
    let project = TestProject::with_failing_gate();
    project.write_executable(
        &project.bin().join("wrapper"),
        rest.split_once("```").unwrap().0,
    );
    project.agent(
        "aider",
        &format!(
            "if [ $CALL = 1 ]; then echo litellm.RateLimitError; \
             elif [ $CALL = 2 ]; then echo litellm.InternalServerError; \
             else {FIX}; echo litellm.RateLimitError; echo Applied edit to app.txt; echo 'Cost: $0.01 message, $0.25 session.'; fi"
        ),
    );
    let status = project
        .run_task(&["--json", "--worker", "cmd:wrapper"])
        .exits(0)
        .json();
    assert_eq!(
        (&status["visits"]["work"], &status["known_cost_usd"]),
        (&json!(1), &json!(0.25))
    );
}

fn with_scratch() -> TestProject {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"scratch": [".aider*"]}));
    project
}

const LITTER: &str = "echo $CALL >> .aider.chat.md; mkdir -p .aider.tags; touch .aider.tags/db";

#[test]
fn an_agents_litter_stays_out_of_the_commit_and_the_diff() {
    let project = with_scratch();
    project
        .write(".aider.input", "from an earlier run")
        .worker(&format!("{LITTER}; {FIX}"));
    project
        .judge(&format!("{LITTER}; {}", crate::harness::APPROVE))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.last_commit_files(), "app.txt");
    assert!(!project.prompts("judge")[0].contains(".aider") && project.exists(".aider.chat.md"));
}

#[test]
fn litter_alone_is_no_change() {
    let project = with_scratch();
    project
        .write("app.txt", "fixed")
        .commit_all()
        .worker(LITTER)
        .run_task(&[])
        .exits(1);
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_tracked_file_that_scratch_matches_is_still_work() {
    let project = with_scratch();
    project
        .write(".aider.conf.yml", "a")
        .commit_all()
        .worker(&format!("echo b > .aider.conf.yml; {FIX}"));
    project.run_task(&[]).exits(0);
    assert_eq!(project.last_commit_files(), ".aider.conf.yml app.txt");
}

#[test]
fn a_worker_can_give_up_in_a_field_that_it_returns() {
    TestProject::with_failing_gate()
        .worker(r#"echo '{"plan": "BLOCKED: there is no schema"}'"#)
        .run_workflow(
            "states: [{name: a, agent: Plan, returns: {plan: string}}]",
            &[],
        )
        .exits(1)
        .says("gave up: there is no schema");
}

#[test]
fn a_wrapper_cannot_hide_that_its_worker_gave_up() {
    for (printed, reply) in [
        ("BLOCKED: no spec", r#""""#),
        ("", r#"{"status": "BLOCKED: no spec"}"#),
    ] {
        TestProject::with_failing_gate()
            .worker(&format!(
                r#"{FIX}; echo {printed}; echo '{{"reply": {reply}}}' > "$LOOPCRAFT_RESULT""#
            ))
            .run_task(&[])
            .exits(1)
            .says("gave up: no spec");
    }
}

#[test]
fn a_value_in_the_result_that_has_no_effect_is_named() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        r#"{FIX}; echo '{{"cost": 1, "resets": 60}}' > "$LOOPCRAFT_RESULT""#
    ));
    project
        .run_task(&[])
        .exits(0)
        .says("mean nothing to loopcraft: cost")
        .says("not a time to come");
}
