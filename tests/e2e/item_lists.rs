//! Tests of the order, the cancelling and the budgets of a list's items.

use serde_json::{Value, json};

use crate::harness::{CommandOutput, TestProject, assert_has, is_alive};

/// Runs a workflow that calls one with these `states` for each item, with `keys` added to the call.
fn run_list(project: &TestProject, states: &str, keys: &str) -> CommandOutput {
    project.write(project.out("item.yaml"), &format!("states: [{states}]"));
    let workflow = format!(
        "outputs: {{all: '{{{{ states.all.data }}}}'}}\n\
         states: [{{name: all, call: ./item.yaml, {keys}}}]"
    );
    project.run_workflow(&workflow, &["--json"])
}

fn data(ran: CommandOutput) -> Value {
    ran.json()["outputs"]["all"].clone()
}

const CHAIN: &str = "each: [{id: a, after: [b]}, {id: b, after: [c]}, {id: c, after: []}], after: '{{ item.after }}'";

#[test]
fn an_item_starts_after_those_that_it_waits_for() {
    for parallel in ["", ", parallel: 3"] {
        let project = TestProject::with_failing_gate();
        let log = "{name: go, run: 'echo {{ item.id }} >> $OUT/order'}";
        run_list(&project, log, &format!("{CHAIN}{parallel}")).exits(0);
        assert_eq!(project.sh("xargs < $OUT/order"), "c b a");
    }
}

#[test]
fn an_item_does_not_start_if_one_that_it_waits_for_is_not_done() {
    let project = TestProject::with_failing_gate();
    let ran = run_list(&project, "{name: go, run: 'test {{ item.id }} = c'}", CHAIN).exits(1);
    assert_eq!(
        data(ran)["not_started"],
        json!([{"id": "a", "after": ["b"]}])
    );
}

#[test]
fn a_cycle_is_named_and_no_item_starts() {
    let project = TestProject::with_failing_gate();
    let keys = CHAIN.replace("after: []", "after: [a]");
    let ran = run_list(&project, "{name: go, run: 'touch $OUT/ran'}", &keys);
    assert_ne!(ran.code, Some(0));
    assert_has(&ran.printed(), "a → b → c → a");
    assert!(!project.out("ran").exists());
}

#[test]
fn the_first_success_ends_the_others_and_keeps_their_work() {
    let project = TestProject::with_failing_gate();
    let race = "{name: go, run: 'if [ {{ item }} = slow ]; then echo half > mine; \
        echo $$ > $OUT/pid; exec sleep 600; fi; until [ -s $OUT/pid ]; do sleep 0.02; done'}";
    let ran = run_list(
        &project,
        race,
        "each: [slow, fast], parallel: 2, first: true",
    )
    .exits(0);
    assert_eq!(data(ran)["winner"]["item"], "fast");
    assert!(!is_alive(project.read(project.out("pid")).trim()));
    assert_has(&project.saved_versions("mine"), "half");
}

#[test]
fn an_item_over_its_own_budget_is_blocked_and_the_others_go_on() {
    let project = TestProject::with_failing_gate();
    let states = "{name: one, agent: Go, readonly: true}, \
        {name: two, if: item == 'greedy', agent: Go, readonly: true}";
    let keys = "each: [greedy, modest], parallel: 1, budget: {agent_calls: 1}";
    let ran = run_list(&project, states, keys).exits(1);
    assert_has(&ran.stderr, "for this item, ");
    let items = data(ran)["items"].clone();
    assert_eq!(
        [&items[0]["ending"], &items[1]["ending"]],
        ["blocked", "done"]
    );
    assert_eq!(project.prompts("worker").len(), 2);
}
