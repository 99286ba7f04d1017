//! Tests that an outage of an agent's service costs no attempt, and that budgets are enforced.
//!
//! Here `claude` is a script that prints the events that the real program would print.

use serde_json::{Value, json};

use crate::harness::{FIX, TestProject};

/// Returns a script that prints Claude Code's final event. The keys of `fields` override those of a
/// success.
fn print_result(fields: Value) -> String {
    let mut result = json!({
        "type": "result",
        "subtype": "success",
        "is_error": false,
        "num_turns": 1,
        "result": "ok",
        "total_cost_usd": 0.5,
        "usage": {"input_tokens": 90, "output_tokens": 10},
    });
    result
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    format!("echo '{result}'")
}

fn print_api_error(status: u32) -> String {
    print_result(json!({
        "is_error": true,
        "api_error_status": status,
        "result": format!("API Error: {status}"),
        "total_cost_usd": 0,
    }))
}

/// Returns a script that reports a usage limit, which resets after `seconds`.
fn print_usage_limit(seconds: u32) -> String {
    format!(
        r#"echo "{{\"type\": \"rate_limit_event\", \"rate_limit_info\": {{\"status\": \"rejected\", \"resetsAt\": $(($(date +%s) + {seconds}))}}}}"; {}"#,
        print_api_error(429)
    )
}

/// Installs a `claude` that runs `fault` on its first `faults` calls, and then fixes the app.
fn install_fake_claude(project: &TestProject, faults: u32, fault: &str) {
    project.agent(
        "claude",
        &format!(
            "if [ $CALL -le {faults} ]; then {fault}; else {FIX}; touch $CALL.txt; {}; fi",
            print_result(json!({}))
        ),
    );
}

fn work_visits(project: &TestProject) -> u64 {
    project.status()["visits"]["work"].as_u64().unwrap_or(0)
}

#[test]
fn an_error_reported_with_exit_0_backs_off_then_pauses_and_spends_nothing() {
    let project = TestProject::with_failing_gate();
    install_fake_claude(&project, 4, &print_api_error(500));
    project
        .run_task(&["--worker", "claude"])
        .exits(3)
        .says("API Error: 500")
        .says("waiting until");
    assert_eq!(
        (
            project.prompts("claude").len(),
            project.prompts("judge").len(),
            work_visits(&project)
        ),
        (3, 0, 0)
    );
    project.run(&["resume"]).exits(0);
    assert_eq!(work_visits(&project), 1);
}

#[test]
fn a_failed_login_pauses_at_once_with_the_fix() {
    let project = TestProject::with_failing_gate();
    install_fake_claude(&project, 9, &print_api_error(401));
    project
        .run_task(&["--worker", "claude"])
        .exits(3)
        .says("claude auth login");
    assert_eq!(project.prompts("claude").len(), 1);
    project.run(&["resume", "--worker", "cmd:worker"]).exits(0);
}

#[test]
fn a_denied_tool_stops_the_run_only_if_nothing_was_done() {
    let project = TestProject::with_failing_gate();
    project.agent(
        "claude",
        &format!(
            "[ $CALL = 1 ] || {FIX}; {}",
            print_result(json!({"permission_denials": [{"tool_name": "WebFetch"}]}))
        ),
    );
    project
        .run_task(&["--worker", "claude"])
        .exits(3)
        .says("denied the use of WebFetch");
    project.run(&["resume"]).exits(0);
}

#[test]
fn a_usage_limit_is_waited_out_and_the_same_item_goes_on() {
    let project = TestProject::with_failing_gate();
    project.agent(
        "claude",
        &format!(
            "case $CALL in 2|3) {} ;; *) {FIX}; touch $CALL.txt; {} ;; esac",
            print_usage_limit(2),
            print_result(json!({}))
        ),
    );
    let flow = "states: [{name: all, call: task, each: '{{ range(20) | list }}', \
        with: {task: 'Task {{ item }}'}}]";
    project
        .run_workflow(flow, &["--worker", "claude"])
        .exits(0)
        .says("waiting until");
    assert_eq!(
        (project.commit_count(), project.prompts("claude").len()),
        (20, 22)
    );
    assert_eq!(project.prompts("claude")[1], project.prompts("claude")[3]);
}

#[test]
fn a_long_limit_falls_back_to_the_next_agent_or_pauses() {
    let project = TestProject::with_failing_gate();
    install_fake_claude(&project, 9, &print_usage_limit(100_000));
    project
        .run_task(&["--worker", "claude"])
        .exits(3)
        .says("would pass the run's time budget");
    project
        .commit_config(
            json!({"agents": {"worker": ["codex", "claude", "cmd:worker"], "judge": "cmd:judge"}}),
        )
        .run_task(&[])
        .exits(0)
        .says("the next agent takes over");
    assert_eq!(
        (project.prompts("claude").len(), work_visits(&project)),
        (2, 1)
    );
}

#[test]
fn a_command_that_fails_without_changing_anything_is_an_outage() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"agentErrors": {"max": 2, "wait": 0}}))
        .worker("echo 'quota exceeded' >&2; exit 1")
        .run_task(&[])
        .exits(3)
        .says("quota exceeded");
    assert_eq!(
        (project.prompts("worker").len(), work_visits(&project)),
        (2, 0)
    );
}

#[test]
fn budgets_pause_the_run_and_hold_across_resumes() {
    let flow = "states: [{name: work, agent: Go, readonly: true, max: 5, on: {ok: work, \
        exhausted: done}}]";
    for (flag, small, large) in [
        ("--max-cost", "1", "9"),
        ("--max-tokens", "200", "9000"),
        ("--max-agent-calls", "2", "9"),
    ] {
        let project = TestProject::with_failing_gate();
        install_fake_claude(&project, 0, "true");
        project
            .run_workflow(flow, &["--worker", "claude", flag, small])
            .exits(3)
            .says(&format!(" {flag} MORE"));
        project.run(&["resume"]).exits(3);
        assert_eq!(project.prompts("claude").len(), 2, "{flag}");
        let status = project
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
    let project = TestProject::empty();
    project
        .agent("slow", "[ -e $OUT/quick ] || sleep 600")
        .run_workflow("budget: {time: 1s}\nstates: [{name: a, run: slow}]", &[])
        .exits(3)
        .says("time budget of 1s");
    let calls = project
        .write(project.out("quick"), "")
        .prompts("slow")
        .len();
    project.run(&["resume"]).exits(3);
    assert_eq!(project.prompts("slow").len(), calls);
    project.run(&["resume", "--max-time", "1h"]).exits(0);
}

#[test]
fn unknown_cost_is_never_counted_as_zero() {
    let project = TestProject::with_failing_gate();
    project
        .run_task(&["--max-cost", "5"])
        .exits(3)
        .says("reports no cost")
        .says("cost budget cannot be enforced");
    assert_eq!(
        project.run(&["resume", "--json"]).exits(0).json()["cost_usd"],
        json!(null)
    );
}

#[test]
fn an_outage_during_the_only_attempt_leaves_that_attempt() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .worker("exit 1")
        .run_task(&[])
        .exits(3)
        .says("No attempt was spent");
    project.worker(FIX).run(&["resume"]).exits(0);
    assert_eq!(project.commit_count(), 1);
}

#[test]
fn a_request_served_as_extra_usage_does_not_make_a_later_error_a_limit() {
    let project = TestProject::with_failing_gate();
    let info = json!({"status": "rejected", "isUsingOverage": true, "resetsAt": 4_102_444_800_u64});
    let event = json!({"type": "rate_limit_event", "rate_limit_info": info});
    install_fake_claude(
        &project,
        1,
        &format!("echo '{event}'; {}", print_api_error(500)),
    );
    project.run_task(&["--worker", "claude"]).exits(0);
}

#[test]
fn a_reset_that_claude_gives_only_as_text_is_waited_for() {
    let project = TestProject::with_failing_gate();
    let text = "You have hit your limit, resets Jan 2, 2100 7pm (Asia/Tokyo)";
    install_fake_claude(
        &project,
        1,
        &print_result(json!({"is_error": true, "result": text})),
    );
    project
        .run_task(&["--worker", "claude"])
        .exits(3)
        .says("until 2100-01-02T10:01");
}

#[test]
fn the_tokens_of_claudes_subagents_count() {
    let project = TestProject::with_failing_gate();
    let by_model = json!({
        "large": {"inputTokens": 90, "outputTokens": 10},
        "small": {"inputTokens": 5000, "cacheReadInputTokens": 90_000},
    });
    install_fake_claude(
        &project,
        1,
        &format!("{FIX}; {}", print_result(json!({"modelUsage": by_model}))),
    );
    project
        .run_task(&["--worker", "claude", "--max-tokens", "1000"])
        .exits(3);
    assert_eq!(project.status()["tokens"], 95_100);
}

#[test]
fn what_only_a_person_can_mend_in_codex_pauses_at_once() {
    for (message, fix) in [
        (
            "The model is not supported when using Codex with a ChatGPT account.",
            "Check the model",
        ),
        ("Your workspace is out of credits.", "Add credit"),
        ("You hit your spend cap.", "Add credit"),
    ] {
        let project = TestProject::with_failing_gate();
        let event = json!({"type": "turn.failed", "error": {"message": message}});
        project.agent("codex", &format!("echo '{event}'"));
        project.run_task(&["--worker", "codex"]).exits(3).says(fix);
        assert_eq!(project.prompts("codex").len(), 1);
    }
}
