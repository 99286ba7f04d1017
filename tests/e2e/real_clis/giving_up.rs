//! Tests that a worker can give up although its CLI forces its answer to fit a schema.

use serde_json::json;

use super::cli::{Cli, Retries, for_each_cli};
use super::server::Turn;
use crate::harness::assert_has;

const PLAN: &str = "outputs: {plan: '{{ states.a.data }}'}\n\
                    states: [{name: a, agent: Plan, returns: {plan: string}}]";

for_each_cli!(the_schema_has_a_field_for_the_reason: claude = Claude, codex = Codex);
fn the_schema_has_a_field_for_the_reason(cli: Cli) {
    let (project, server) = cli.project(Retries::Off);
    server.script([cli.answer(json!({"plan": "none", "blocked_because": "there is no schema"}))]);
    project
        .run_workflow(PLAN, &[])
        .exits(1)
        .says("gave up: there is no schema");
    assert_has(&server.requests()[0].text(), "the other fields are ignored");

    server.script([cli.answer(json!({"plan": "Add it", "blocked_because": null}))]);
    let status = project.run_workflow(PLAN, &["--json"]).exits(0).json();
    assert_eq!(status["outputs"]["plan"], json!({"plan": "Add it"}));
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn claudes_refusal_stands_although_it_is_then_made_to_answer() {
    let (project, server) = Cli::Claude.project(Retries::Off);
    server.script([
        Turn::say("BLOCKED: there is no schema"),
        Cli::Claude.answer(json!({"plan": "filler"})),
    ]);
    project
        .run_workflow(PLAN, &[])
        .exits(1)
        .says("gave up: there is no schema");
    assert_eq!(server.requests().len(), 2);
}
