//! Failures of the API, as each CLI reports them.

use serde_json::json;

use super::cli::{Cli, Retries, for_each_cli};
use super::server::Turn;
use crate::sandbox::assert_has;

for_each_cli!(a_refused_login_pauses_at_once);
fn a_refused_login_pauses_at_once(cli: Cli) {
    let (sandbox, server) = cli.project(Retries::AsShipped);
    let (fix, most_requests) = match cli {
        Cli::Claude => ("claude auth login", 3),
        Cli::Codex => ("codex login", 6),
        Cli::Gemini => ("GEMINI_API_KEY", 1),
    };
    server.script([Turn::Status(401)]);
    let status = sandbox.task(&["--json"]).exits(3).says(fix).json();
    assert_eq!(status["agent_calls"], 1);
    assert!(
        (1..=most_requests).contains(&server.requests().len()),
        "{} requests",
        server.requests().len()
    );

    server.script(cli.fix_and_approve());
    assert_eq!(
        sandbox.run(&["resume", "--json"]).exits(0).json()["visits"]["work"],
        1
    );
}

for_each_cli!(an_unknown_model_or_argument_pauses_at_once);
fn an_unknown_model_or_argument_pauses_at_once(cli: Cli) {
    for (flag, fix) in [
        ("--worker-model=no-such-model", "Check the model"),
        ("--worker-arg=--no-such", "extra arguments"),
    ] {
        let (sandbox, server) = cli.project(Retries::Off);
        server.script([Turn::Status(404)]);
        assert_eq!(
            sandbox.task(&["--json", flag]).exits(3).says(fix).json()["agent_calls"],
            1
        );
    }
}

for_each_cli!(a_server_error_is_waited_out);
fn a_server_error_is_waited_out(cli: Cli) {
    let (sandbox, server) = cli.project(Retries::Off);
    server.script([vec![Turn::Status(500)], cli.fix_and_approve()].concat());
    let status = sandbox.task(&["--json"]).exits(0).json();
    assert_eq!(
        (
            &status["agent_calls"],
            &status["visits"]["work"],
            sandbox.commits()
        ),
        (&json!(3), &json!(1), 1)
    );
    assert_has(
        &sandbox.read(sandbox.run_file("journal.jsonl")),
        "backing_off",
    );
}

for_each_cli!(a_usage_limit_takes_the_next_agent_or_waits_for_the_reset: claude = Claude, codex = Codex);
fn a_usage_limit_takes_the_next_agent_or_waits_for_the_reset(cli: Cli) {
    let (mut sandbox, server) = cli.project(Retries::AsShipped);
    // Claude Code knows usage limits only on a subscription.
    for (name, _) in sandbox
        .env
        .iter_mut()
        .filter(|(name, _)| name == "ANTHROPIC_API_KEY")
    {
        *name = "CLAUDE_CODE_OAUTH_TOKEN".into();
    }
    server.script([Turn::UsageLimit]);
    // The wait for the reset is too long for this budget, which shows that its time was read.
    sandbox
        .task(&["--max-time", "30m"])
        .exits(3)
        .says("would pass the run's time budget");
    assert_eq!(server.requests().len(), 1);

    let chain = [
        "resume",
        "--json",
        "--worker",
        &cli.spec(),
        "--worker",
        "cmd:worker",
        "--judge",
        "cmd:judge",
    ];
    let status = sandbox
        .run(&chain)
        .exits(0)
        .says("the next agent takes over")
        .json();
    assert_eq!(
        (server.requests().len(), sandbox.prompts("worker").len()),
        (2, 1)
    );
    assert_eq!(
        (&status["visits"]["work"], sandbox.commits()),
        (&json!(1), 1)
    );
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claude_pauses_on_a_denied_tool_and_the_advice_works() {
    let (sandbox, server) = Cli::Claude.project(Retries::Off);
    let outside = sandbox.out("note.txt");
    let write = Cli::Claude.create(outside.to_str().unwrap(), "a note");
    let advice = "--worker-arg=--allowedTools=Write";
    server.script([write.clone(), Turn::say("I may not.")]);
    sandbox
        .task(&[])
        .exits(3)
        .says("denied the use of Write")
        .says(advice);
    assert!(!outside.exists());

    // `git config` needs the worker's own permission for Bash, which the advice must add to.
    let shell = Cli::Claude.shell("git config --file \"$OUT/shell\" ran.too yes");
    server.script([vec![write, shell], Cli::Claude.fix_and_approve()].concat());
    assert_eq!(
        sandbox.run(&["resume", "--json", advice]).exits(0).json()["visits"]["work"],
        1
    );
    assert!(outside.exists() && sandbox.out("shell").exists());
}
