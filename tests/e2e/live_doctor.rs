//! Tests of `doctor --live`, with scripted agents.

use serde_json::{Value, json};

use crate::acp::install_agent;
use crate::harness::{APPROVE, TestProject, assert_has};

fn live_checks(project: &TestProject, code: i32) -> Vec<Value> {
    let mut report = project
        .run(&["doctor", "--live", "--json"])
        .exits(code)
        .json();
    let mut checks: Vec<Value> = serde_json::from_value(report["checks"].take()).unwrap();
    checks.retain(|check| check.get("live").is_some());
    checks
}

#[test]
fn without_the_flag_no_agent_is_called() {
    let project = TestProject::with_failing_gate();
    project.run(&["doctor"]).exits(0);
    assert!(project.prompts("worker").is_empty() && project.prompts("judge").is_empty());
}

#[test]
fn each_agent_is_called_once_with_the_verdict_schema_and_changes_nothing() {
    let project = TestProject::with_failing_gate();
    let script = format!(
        "touch litter; cp \"$LOOPCRAFT_SCHEMA\" $OUT/schema; {APPROVE}; \
         echo '{{\"cost_usd\": 0.5}}' > \"$LOOPCRAFT_RESULT\""
    );
    project.worker(&script).commit_config(json!({
        "agents": {"worker": "cmd:worker", "judge": ["cmd:judge", "cmd:worker"]},
    }));
    project
        .run(&["doctor", "--live"])
        .exits(0)
        .says("structured output works")
        .says("$0.5000");
    assert_eq!(
        (
            project.prompts("worker").len(),
            project.prompts("judge").len()
        ),
        (1, 1)
    );
    assert_has(&project.read(project.out("schema")), "criteria_met");
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn an_agent_that_gives_no_verdict_is_a_problem() {
    let checks = live_checks(TestProject::with_failing_gate().worker("echo Hello"), 1);
    let worker = checks
        .iter()
        .find(|check| check["name"] == "live cmd:worker")
        .unwrap();
    assert_eq!(
        (
            &worker["live"]["login"],
            &worker["live"]["structured_output"]
        ),
        (&json!(true), &json!(false))
    );
}

#[test]
fn a_login_failure_behind_an_ordinary_end_is_a_problem() {
    let project = TestProject::with_failing_gate();
    install_agent(
        &project,
        "agent",
        "say 'Error: Authentication failed (HTTP 401).'; end",
    )
    .commit_config(json!({"agents": {"worker": "acp:agent"}}));
    let checks = live_checks(&project, 1);
    assert_has(checks[0]["detail"].as_str().unwrap(), "is not logged in");
}
