//! Faults of an agent's service cost no attempt, and budgets hold. `claude` here is a script that prints its events.

use serde_json::{Value, json};

use crate::sandbox::{FIX, Sandbox};

fn result(fields: Value) -> String {
    let mut result = json!({"type": "result", "subtype": "success", "is_error": false, "num_turns": 1, "result": "ok", "total_cost_usd": 0.5, "usage": {"input_tokens": 90, "output_tokens": 10}});
    result
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    format!("echo '{result}'")
}

fn api_error(status: u32) -> String {
    result(
        json!({"is_error": true, "api_error_status": status, "result": format!("API Error: {status}"), "total_cost_usd": 0}),
    )
}

fn limited_for(seconds: u32) -> String {
    format!(
        r#"echo "{{\"type\": \"rate_limit_event\", \"rate_limit_info\": {{\"status\": \"rejected\", \"resetsAt\": $(($(date +%s) + {seconds}))}}}}"; {}"#,
        api_error(429)
    )
}

/// Its first `faults` calls go wrong.
fn claude(sandbox: &Sandbox, faults: u32, fault: &str) {
    sandbox.agent(
        "claude",
        &format!(
            "if [ $CALL -le {faults} ]; then {fault}; else {FIX}; touch $CALL.txt; {}; fi",
            result(json!({}))
        ),
    );
}

fn work_visits(sandbox: &Sandbox) -> u64 {
    sandbox.status()["visits"]["work"].as_u64().unwrap_or(0)
}

#[test]
fn an_error_reported_with_exit_0_backs_off_then_pauses_and_spends_nothing() {
    let sandbox = Sandbox::project();
    claude(&sandbox, 4, &api_error(500));
    sandbox
        .task(&["--worker", "claude"])
        .exits(3)
        .says("API Error: 500")
        .says("waiting until");
    assert_eq!(
        (
            sandbox.prompts("claude").len(),
            sandbox.prompts("judge").len(),
            work_visits(&sandbox)
        ),
        (3, 0, 0)
    );
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(work_visits(&sandbox), 1);
}

#[test]
fn a_failed_login_pauses_at_once_with_the_fix() {
    let sandbox = Sandbox::project();
    claude(&sandbox, 9, &api_error(401));
    sandbox
        .task(&["--worker", "claude"])
        .exits(3)
        .says("claude auth login");
    assert_eq!(sandbox.prompts("claude").len(), 1);
    sandbox.run(&["resume", "--worker", "cmd:worker"]).exits(0);
}

#[test]
fn a_denied_tool_stops_the_run_only_if_nothing_was_done() {
    let sandbox = Sandbox::project();
    sandbox.agent(
        "claude",
        &format!(
            "[ $CALL = 1 ] || {FIX}; {}",
            result(json!({"permission_denials": [{"tool_name": "WebFetch"}]}))
        ),
    );
    sandbox
        .task(&["--worker", "claude"])
        .exits(3)
        .says("denied the use of WebFetch");
    sandbox.run(&["resume"]).exits(0);
}

#[test]
fn a_usage_limit_is_waited_out_and_the_same_item_goes_on() {
    let sandbox = Sandbox::project();
    sandbox.agent(
        "claude",
        &format!(
            "case $CALL in 2|3) {} ;; *) {FIX}; touch $CALL.txt; {} ;; esac",
            limited_for(2),
            result(json!({}))
        ),
    );
    let flow = "states: [{name: all, call: task, each: '{{ range(20) | list }}', with: {task: 'Task {{ item }}'}}]";
    sandbox
        .flow(flow, &["--worker", "claude"])
        .exits(0)
        .says("waiting until");
    assert_eq!(
        (sandbox.commits(), sandbox.prompts("claude").len()),
        (20, 22)
    );
    assert_eq!(sandbox.prompts("claude")[1], sandbox.prompts("claude")[3]);
}

#[test]
fn a_long_limit_takes_the_next_agent_or_pauses() {
    let sandbox = Sandbox::project();
    claude(&sandbox, 9, &limited_for(100_000));
    sandbox
        .task(&["--worker", "claude"])
        .exits(3)
        .says("would pass the run's time budget");
    sandbox
        .config(
            json!({"agents": {"worker": ["codex", "claude", "cmd:worker"], "judge": "cmd:judge"}}),
        )
        .task(&[])
        .exits(0)
        .says("the next agent takes over");
    assert_eq!(
        (sandbox.prompts("claude").len(), work_visits(&sandbox)),
        (2, 1)
    );
}

#[test]
fn a_command_that_fails_without_changing_anything_is_an_outage() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"agentErrors": {"max": 2, "wait": 0}}))
        .worker("echo 'quota exceeded' >&2; exit 1")
        .task(&[])
        .exits(3)
        .says("quota exceeded");
    assert_eq!(
        (sandbox.prompts("worker").len(), work_visits(&sandbox)),
        (2, 0)
    );
}

#[test]
fn budgets_pause_the_run_and_hold_across_resumes() {
    let flow = "states: [{name: work, agent: Go, readonly: true, max: 5, on: {ok: work, exhausted: done}}]";
    for (flag, small, large) in [
        ("--max-cost", "1", "9"),
        ("--max-tokens", "200", "9000"),
        ("--max-agent-calls", "2", "9"),
    ] {
        let sandbox = Sandbox::project();
        claude(&sandbox, 0, "true");
        sandbox
            .flow(flow, &["--worker", "claude", flag, small])
            .exits(3)
            .says(&format!(" {flag} MORE"));
        sandbox.run(&["resume"]).exits(3);
        assert_eq!(sandbox.prompts("claude").len(), 2, "{flag}");
        let status = sandbox
            .run(&["resume", flag, large, "--json"])
            .exits(0)
            .json();
        assert_eq!(
            (
                &status["cost_usd"],
                &status["tokens"],
                &status["agent_calls"]
            ),
            (&json!(2.5), &json!(500), &json!(5))
        );
    }
}

#[test]
fn the_time_budget_cuts_a_step_short_without_failing_it() {
    let sandbox = Sandbox::new();
    sandbox
        .agent("slow", "[ -e $OUT/quick ] || sleep 600")
        .flow("budget: {time: 1s}\nstates: [{name: a, run: slow}]", &[])
        .exits(3)
        .says("time budget of 1s");
    let calls = sandbox
        .write(sandbox.out("quick"), "")
        .prompts("slow")
        .len();
    sandbox.run(&["resume"]).exits(3);
    assert_eq!(sandbox.prompts("slow").len(), calls);
    sandbox.run(&["resume", "--max-time", "1h"]).exits(0);
}

#[test]
fn unknown_cost_is_never_counted_as_zero() {
    let sandbox = Sandbox::project();
    sandbox
        .task(&["--max-cost", "5"])
        .exits(3)
        .says("reports no cost")
        .says("cost budget cannot be kept");
    assert_eq!(
        sandbox.run(&["resume", "--json"]).exits(0).json()["cost_usd"],
        json!(null)
    );
}

#[test]
fn an_outage_during_the_only_attempt_leaves_that_attempt() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"maxRetries": 0}))
        .worker("exit 1")
        .task(&[])
        .exits(3)
        .says("No attempt was spent");
    sandbox.worker(FIX).run(&["resume"]).exits(0);
    assert_eq!(sandbox.commits(), 1);
}
