//! Tests of API failures, as each CLI reports them.

use serde_json::json;

use super::cli::{Cli, Retries, for_each_cli};
use super::server::Turn;
use crate::harness::assert_has;

for_each_cli!(a_refused_login_pauses_at_once);
fn a_refused_login_pauses_at_once(cli: Cli) {
    let (project, server) = cli.project(Retries::AsShipped);
    let (fix, most_requests) = match cli {
        Cli::Claude => ("claude auth login", 3),
        Cli::Codex => ("codex login", 6),
        _ => ("GEMINI_API_KEY", 1),
    };
    server.script([Turn::Status(401)]);
    let status = project.run_task(&["--json"]).exits(3).says(fix).json();
    assert_eq!(status["agent_calls"], 1);
    assert!(
        (1..=most_requests).contains(&server.requests().len()),
        "{} requests",
        server.requests().len()
    );

    server.script(cli.fix_and_approve());
    assert_eq!(
        project.run(&["resume", "--json"]).exits(0).json()["visits"]["work"],
        1
    );
}

for_each_cli!(an_unknown_model_or_argument_pauses_at_once);
fn an_unknown_model_or_argument_pauses_at_once(cli: Cli) {
    for (flag, fix) in [
        ("--worker-model=no-such-model", "Check the model"),
        ("--worker-arg=--no-such", "extra arguments"),
    ] {
        let (project, server) = cli.project(Retries::Off);
        server.script([Turn::Status(404)]);
        assert_eq!(
            project
                .run_task(&["--json", flag])
                .exits(3)
                .says(fix)
                .json()["agent_calls"],
            1
        );
    }
}

for_each_cli!(a_server_error_is_waited_out);
fn a_server_error_is_waited_out(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    server.script([vec![Turn::Status(500)], cli.fix_and_approve()].concat());
    let status = project.run_task(&["--json"]).exits(0).json();
    assert_eq!(
        (
            &status["agent_calls"],
            &status["visits"]["work"],
            project.commit_count()
        ),
        (&json!(3), &json!(1), 1)
    );
    assert_has(
        &project.read(project.path_in_run("journal.jsonl")),
        "backing_off",
    );
}

for_each_cli!(a_usage_limit_falls_back_to_the_next_agent_or_waits_for_the_reset: claude = Claude, codex = Codex);
fn a_usage_limit_falls_back_to_the_next_agent_or_waits_for_the_reset(cli: Cli) {
    let (mut project, server) = cli.project(Retries::AsShipped);
    // Claude Code knows usage limits only on a subscription.
    for (name, _) in project
        .env
        .iter_mut()
        .filter(|(name, _)| name == "ANTHROPIC_API_KEY")
    {
        *name = "CLAUDE_CODE_OAUTH_TOKEN".into();
    }
    server.script([Turn::UsageLimit]);
    // The wait for the reset is too long for this budget, which shows that the reset time was read.
    project
        .run_task(&["--max-time", "30m"])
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
    let status = project
        .run(&chain)
        .exits(0)
        .says("the next agent takes over")
        .json();
    assert_eq!(
        (server.requests().len(), project.prompts("worker").len()),
        (2, 1)
    );
    assert_eq!(
        (&status["visits"]["work"], project.commit_count()),
        (&json!(1), 1)
    );
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claude_pauses_on_a_denied_tool_and_the_advice_works() {
    let (project, server) = Cli::Claude.project(Retries::Off);
    let outside = project.out("note.txt");
    let write = Cli::Claude.create(outside.to_str().unwrap(), "a note");
    let advice = "--worker-arg=--allowedTools=Write";
    server.script([write.clone(), Turn::say("I may not.")]);
    project
        .run_task(&[])
        .exits(3)
        .says("denied the use of Write")
        .says(advice);
    assert!(!outside.exists());

    // `git config` needs the worker's own permission for Bash, which the advice must add to.
    let shell = Cli::Claude.shell("git config --file \"$OUT/shell\" ran.too yes");
    server.script([vec![write, shell], Cli::Claude.fix_and_approve()].concat());
    assert_eq!(
        project.run(&["resume", "--json", advice]).exits(0).json()["visits"]["work"],
        1
    );
    assert!(outside.exists() && project.out("shell").exists());
}
