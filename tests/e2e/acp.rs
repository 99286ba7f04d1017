//! Tests of agents that speak the Agent Client Protocol. Here the agent is a shell script; the tests
//! with real ones are in `real_clis`.

use serde_json::{Value, json};

use crate::harness::{
    FIX, HOLD, RunningProcess, TestProject, assert_has, assert_lacks, eventually,
};

/// Opens a session, and leaves the prompt's id in `$id`. Every line from the client is kept in
/// `$OUT/received`.
const OPEN_SESSION: &str = r#"
take() { read -r line || exit; printf '%s\n' "$line" >> "$OUT/received"; }
request() { take; id=$(printf %s "$line" | sed 's/^{"id":\([0-9]*\).*/\1/'); }
result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
fail() { printf '{"jsonrpc":"2.0","id":%s,"error":%s}\n' "$id" "$1"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":%s}}\n' "$1"; }
say() { update "{\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}}"; }
tool() { update "{\"sessionUpdate\":\"tool_call\",\"toolCallId\":\"t\",\"title\":\"$1\"}"; }
end() { result "{\"stopReason\":\"${2:-end_turn}\"${1:+,\"usage\":{\"totalTokens\":$1,\"inputTokens\":0,\"outputTokens\":0\}}}"; }
echo >> "$OUT/starts"; START=$(($(wc -l < "$OUT/starts")))
request; result "{\"protocolVersion\":1,\"agentInfo\":{\"name\":\"${NAME:-fake}\",\"version\":\"1\"}}"
request; result '{"sessionId":"s"}'
request
"#;
/// Asks for permission for a tool of the kind `$kind`, with the client's own request id.
const ASK: &str = r#"printf '{"jsonrpc":"2.0","id":%s,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t","kind":"%s"},"options":[{"optionId":"ever","name":"","kind":"allow_always"},{"optionId":"once","name":"","kind":"allow_once"},{"optionId":"never","name":"","kind":"reject_once"}]}}\n' "$id" "$kind"; take"#;
const VERDICT: &str = r#"say '{\"criteria_met\": true, '; say '\"reason\": \"fine\"}'"#;

/// Installs `name` as an ACP agent that runs `turn` for the prompt, and then waits to be ended.
pub fn install_agent<'a>(project: &'a TestProject, name: &str, turn: &str) -> &'a TestProject {
    let script = format!("{OPEN_SESSION}\n{turn}\ncat >> \"$OUT/received\"");
    project.write_executable(&project.bin().join(name), &script)
}

fn with_worker(turn: &str, mut config: Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    config["agents"] = json!({"worker": "acp:agent", "judge": "cmd:judge"});
    install_agent(&project, "agent", turn).commit_config(config);
    project
}

/// Returns a project whose worker does `fault` at its first start, and its work at any later one.
fn failing_once(fault: &str) -> TestProject {
    let turn = format!("if [ $START = 1 ]; then {fault}; else {FIX}; say Done; end 5; fi");
    with_worker(&turn, json!({"timeouts": {"idle": "2s"}}))
}

fn received(project: &TestProject) -> String {
    project.read(project.out("received"))
}

#[track_caller]
fn assert_done_in_one_attempt(project: &TestProject) {
    let status = project.status();
    assert_eq!(
        (&status["status"], &status["visits"]["work"]),
        (&json!("done"), &json!(1))
    );
}

#[test]
fn an_agent_works_and_judges_to_a_verified_commit() {
    let project = with_worker(
        &format!("tool 'Edit app.txt'; {FIX}; say Done; end 70"),
        json!({}),
    );
    install_agent(&project, "grader", &format!("{VERDICT}; end 30"));
    let status = project
        .run_task(&["--judge", "acp:grader", "--json"])
        .exits(0)
        .json();
    assert_has(&project.last_commit_message(), "Loop-Verified: 1/1");
    assert_eq!(
        (&status["tokens"], &status["cost_usd"]),
        (&json!(100), &Value::Null)
    );
    assert_has(&received(&project), "<task>\\nFix the app");
}

/// Runs one agent step, and returns the run's status. Its output `reply` is the agent's reply.
fn run_one_step(turn: &str) -> Value {
    let flow = "outputs: {reply: '{{ states.a.output }}'}\nstates: [{name: a, agent: Go}]";
    with_worker(turn, json!({}))
        .run_workflow(flow, &["--json"])
        .json()
}

#[test]
fn the_reply_is_the_last_message_without_notices() {
    let turn = "say 'Let me look'; tool Look; say 'Info: Retrying the request'; say 'It is '; \
                say 'Warning: The model is old'; say done; end 5";
    assert_eq!(run_one_step(turn)["outputs"]["reply"], "It is done");
}

#[test]
fn only_figures_that_can_be_trusted_are_reported() {
    let cost = |amount: f64, currency: &str| {
        let cost = json!({"amount": amount, "currency": currency});
        format!(
            "update '{}'",
            json!({"sessionUpdate": "usage_update", "used": 9, "size": 99, "cost": cost})
        )
    };
    for (turn, expected) in [
        (
            format!("{}; {}; end 7", cost(0.25, "USD"), cost(0.5, "USD")),
            json!([0.5, 7]),
        ),
        (format!("{}; end 0", cost(0.0, "USD")), json!([null, null])),
        (format!("{}; end", cost(0.5, "EUR")), json!([null, null])),
    ] {
        let status = run_one_step(&format!("say Done; {turn}"));
        assert_eq!(
            json!([status["cost_usd"], status["tokens"]]),
            expected,
            "{turn}"
        );
    }
}

#[test]
fn permission_is_given_once_by_kind_and_the_summary_says_so() {
    let project = with_worker(
        &format!("kind=execute; {ASK}; {FIX}; say Done; end 5"),
        json!({}),
    );
    project.run_task(&[]).exits(0);
    assert_has(&received(&project), r#""optionId":"once""#);
    assert_has(
        &project.warnings(),
        "asked whether it may run commands, and loopcraft said yes",
    );
}

#[test]
fn a_judge_is_refused_an_edit() {
    let project = TestProject::with_failing_gate();
    install_agent(
        &project,
        "grader",
        &format!("kind=edit; {ASK}; {VERDICT}; end 5"),
    );
    project.run_task(&["--judge", "acp:grader"]).exits(0);
    assert_has(&received(&project), r#""optionId":"never""#);
}

#[test]
fn a_banner_and_unknown_messages_do_no_harm() {
    let noise = r#"echo Welcome; echo '{"jsonrpc":"2.0","method":"x/news"}'
        update '{"sessionUpdate":"novel"}'; echo '{"jsonrpc":"2.0","id":"q","method":"x/ask"}'; take"#;
    let project = with_worker(&format!("{noise}; {FIX}; say Done; end 5"), json!({}));
    project.run_task(&[]).exits(0);
    assert_has(&received(&project), r#"{"id":"q","error":{"code":-32601"#);
}

#[test]
fn a_large_prompt_reaches_an_agent_that_talks_before_it_reads() {
    let project = TestProject::with_failing_gate();
    let chatter = "for n in $(seq 3000); do update '{}'; done; request";
    let script = format!(
        "{}{chatter}; say Done; end 5",
        OPEN_SESSION.strip_suffix("request\n").unwrap()
    );
    project.write_executable(&project.bin().join("agent"), &script);
    let flow = "states: [{name: a, agent: \"{{ 'x' * 300000 }}END\"}]";
    project
        .run_workflow(flow, &["--worker", "acp:agent"])
        .exits(0);
    assert_has(&received(&project), "xEND");
}

#[test]
fn a_login_failure_pauses_and_costs_no_attempt_however_it_is_reported() {
    for fault in [
        r#"fail '{"code":-32000,"message":"No"}'"#,
        r#"fail '{"code":401,"message":"No"}'"#,
        r#"fail '{"code":-32603,"message":"Internal error","data":{"details":"401 no"}}'"#,
        "say 'Info: Retrying the request'; say 'Error: Authentication failed (HTTP 401).'; end",
        "tool Edit; echo half > app.txt; say 'Error: Authentication failed (HTTP 401).'; end 5",
        "say 'Not logged in. Please run /login'; end",
    ] {
        let project = failing_once(fault);
        project.run_task(&[]).exits(3).says("is not logged in");
        project.run(&["resume"]).exits(0);
        assert_done_in_one_attempt(&project);
    }
}

#[test]
fn a_rate_limit_goes_to_the_next_agent_however_it_is_reported() {
    for fault in [
        r#"fail '{"code":-32603,"message":"No","data":{"errorKind":"rate_limit"}}'"#,
        "say 'Error: 429 Slow down'; end",
        "say 'exceeded retry limit, last status: 429 Too Many Requests'; end",
    ] {
        let project = failing_once(fault);
        project
            .run_task(&["--worker=acp:agent", "--worker=cmd:worker"])
            .exits(0);
        assert_done_in_one_attempt(&project);
        assert_eq!(project.prompts("worker").len(), 1, "{fault}");
    }
}

#[test]
fn an_outage_is_tried_again_and_costs_no_attempt() {
    let marked = json!({
        "sessionUpdate": "session_info_update",
        "_meta": {"codex": {"threadStatus": {"type": "systemError"}}},
    });
    for fault in [
        "end",
        "kill -9 $$",
        "sleep 600",
        "say 'Let me see'; sleep 600",
        &format!("tool Look; update '{marked}'; say 'It broke'; end"),
    ] {
        let project = failing_once(fault);
        project.run_task(&[]).exits(0);
        assert_done_in_one_attempt(&project);
    }
}

#[test]
fn a_reply_about_logins_and_limits_is_no_outage() {
    for turn in [
        "say 'It now answers 401, or 429 past the rate limit'; end 5",
        "tool Edit; say 'It now answers 401'; end",
    ] {
        assert_eq!(run_one_step(turn)["status"], "done", "{turn}");
    }
}

#[test]
fn a_refusal_is_giving_up() {
    assert_eq!(run_one_step("end 5 refusal")["status"], "blocked");
}

#[test]
fn a_tool_that_hangs_uses_the_attempt_and_is_cancelled() {
    let project = failing_once("tool Wait; take; end 5 cancelled");
    project.run_task(&[]).exits(0).says("stopped as idle");
    assert_has(&received(&project), "session/cancel");
    assert_eq!(project.status()["visits"]["work"], 2);
}

#[test]
fn stop_now_cancels_the_turn_and_later_requests_for_permission() {
    let project = with_worker(
        &format!("touch $OUT/held; take; kind=execute; {ASK}; end 5 cancelled"),
        json!({}),
    );
    let running = project.spawn_held_task(&[]);
    project.run(&["stop", "--now"]).exits(0);
    running.wait().exits(3);
    assert_has(&received(&project), "session/cancel");
    assert_has(&received(&project), r#"{"outcome":"cancelled"}"#);
}

#[test]
fn a_program_that_does_not_speak_the_protocol_gives_a_clear_error() {
    for (command, cause) in [
        (
            "yes rubbish",
            "not the Agent Client Protocol; it printed: rubbish",
        ),
        ("head -c 40000000 /dev/zero", "a line of more than 16 MiB"),
        (
            "echo Usage",
            "ended before it had spoken the protocol; it printed: Usage",
        ),
        ("sleep 600", "did not open a session within 2s"),
        ("no-such-agent", "Check the command and PATH"),
        (
            r#"read a; echo '{"id":1,"result":{"protocolVersion":2}}'; cat"#,
            "speaks version 2",
        ),
    ] {
        let project = failing_once("true");
        let status = project
            .run_task(&["--json", "--worker", &format!("acp:{command}")])
            .exits(3)
            .says(cause)
            .json();
        assert_eq!(status["agent_calls"], 1, "{command}");
    }
}

#[test]
fn a_flood_gives_a_clear_error() {
    for (flood, cause) in [
        (
            "yes \"$(say $(printf %09000d 0))\"",
            "a reply of more than 4 MiB",
        ),
        (r#"yes '{"id":1,"method":"x/ask"}'"#, "more requests"),
    ] {
        with_worker(flood, json!({"agentErrors": {"max": 1}}))
            .run_task(&[])
            .exits(3)
            .says(cause);
    }
}

#[test]
fn a_model_that_the_agent_refuses_pauses_the_run() {
    let project = with_worker(r#"fail '{"code":-32602,"message":"No"}'"#, json!({}));
    project
        .run_task(&["--worker-model", "odd"])
        .exits(3)
        .says("Check the model's name");
    assert_has(&received(&project), r#""modelId":"odd""#);
}

#[test]
fn the_log_shows_what_the_agent_is_doing() {
    let project = with_worker(
        &format!("tool 'Edit app.txt'; {HOLD}; {FIX}; say Done; end 5"),
        json!({}),
    );
    let running = project.spawn_held_task(&[]);
    let followed = project.out("followed");
    let mut follow = project.command(&["logs", "-f"]);
    follow.stdout(std::fs::File::create(&followed).unwrap());
    let _follower = RunningProcess(Some(follow.spawn().unwrap()));
    eventually("the activity", || {
        project.read(&followed).contains("│ Edit app.txt")
    });
    assert_lacks(&project.read(&followed), "jsonrpc");
    project.release(running).exits(0);
}

#[test]
fn a_worker_that_tidies_up_after_giving_up_has_given_up() {
    let turn = format!("{FIX}; say 'BLOCKED: no spec'; tool 'Update to-dos'; say Updated; end 5");
    with_worker(&turn, json!({}))
        .run_task(&[])
        .exits(1)
        .says("gave up: no spec");
}

#[test]
fn a_turn_that_was_cut_short_is_named_in_the_summary() {
    let project = with_worker(&format!("{FIX}; say 'I will'; end 5 max_tokens"), json!({}));
    project.run_task(&[]).exits(0);
    assert_has(&project.warnings(), "cut short");
}
