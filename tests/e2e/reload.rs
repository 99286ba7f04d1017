//! After `resume --reload`, nothing lands on the word of a check as it used to be.

use serde_json::{Value, json};

use crate::sandbox::{APPROVE, Sandbox, assert_lacks};

const RUBRIC: &str = ".loop/rubrics/all.md";

/// Its check has passed, and it is paused before the state that requires it.
fn checked_by(check: &str) -> String {
    format!(
        "states: [{{name: t, {check}}}, {{name: wait, use: pause}}, {{name: ship, run: touch $OUT/shipped, requires: t}}]"
    )
}

/// A project with a passing gate and a passing rubric, in which git ignores `.loop/`.
///
/// An edit of a tracked config or rubric changes the work tree. That alone makes every pass stale, whatever
/// `--reload` does, so a test that edits those files has to start here.
fn with_ignored_setup() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox
        .write(".gitignore", ".loop/\n")
        .sh("git rm -rq --cached .loop");
    sandbox
        .write(RUBRIC, "1. Lenient\n   - Run: true\n")
        .config(json!({"gates": ["true"]}));
    sandbox
}

/// A run in such a project that has passed this check and is paused.
#[track_caller]
fn paused_after(check: &str) -> Sandbox {
    let sandbox = with_ignored_setup();
    sandbox.flow(&checked_by(check), &[]).exits(3).says("✓ t");
    sandbox
}

#[track_caller]
fn assert_shipped(sandbox: &Sandbox) {
    sandbox.run(&["resume", "--reload"]).exits(0);
    assert!(sandbox.out("shipped").exists());
}

#[track_caller]
fn assert_stale(sandbox: &Sandbox, flags: &[&str]) {
    sandbox
        .run(&[&["resume"], flags].concat())
        .exits(1)
        .says("since `t` passed");
    assert!(!sandbox.out("shipped").exists());
}

#[test]
fn an_edit_of_what_a_check_includes_takes_its_pass_back() {
    for kind in ["run", "judge"] {
        let sandbox = Sandbox::project();
        sandbox
            .write(sandbox.out("outer"), r#"{% include "inner" %}"#)
            .write(sandbox.out("inner"), "true");
        sandbox
            .flow(
                &checked_by(&format!(r#"{kind}: '{{% include "outer" %}}'"#)),
                &[],
            )
            .exits(3);
        assert_stale(sandbox.write(sandbox.out("inner"), "false"), &["--reload"]);
    }
}

#[test]
fn an_edit_of_a_setting_that_a_check_reads_takes_its_pass_back() {
    let sandbox = paused_after("run: '{{ config.gates[0] | shell }}'");
    assert_stale(sandbox.config(json!({"gates": ["false"]})), &["--reload"]);
}

#[test]
fn an_edit_of_a_setting_that_a_check_does_not_read_leaves_its_pass() {
    let sandbox = paused_after("run: '{{ config.gates[0] | shell }}'");
    assert_shipped(sandbox.config(json!({"gates": ["true"], "maxRetries": 7})));
}

#[test]
fn an_edit_of_a_rubric_leaves_the_pass_of_a_plain_command() {
    let sandbox = paused_after("run: 'true'");
    assert_shipped(sandbox.write(RUBRIC, "1. Strict\n   - Run: false\n"));
}

#[test]
fn renaming_a_checks_variable_takes_its_pass_back() {
    let sandbox = paused_after("run: 'test $OLD', env: {OLD: x}");
    sandbox.flow_file(&checked_by("run: 'test $OLD', env: {NEW: x}"));
    assert_stale(&sandbox, &["--reload"]);
}

#[test]
fn other_gates_take_back_the_pass_of_the_gates_action() {
    let sandbox = paused_after("use: gates");
    assert_stale(sandbox.config(json!({"gates": ["false"]})), &["--reload"]);
}

#[test]
fn other_test_paths_take_back_the_pass_of_the_original_tests() {
    let sandbox = paused_after("use: tests.original");
    assert_stale(
        sandbox.config(json!({"gates": ["true"], "tests": {"paths": ["qa/**"]}})),
        &["--reload"],
    );
}

#[test]
fn an_edit_of_a_rubric_takes_back_the_judges_pass() {
    let sandbox = paused_after("judge: Good?, rubric: all");
    assert_stale(
        sandbox.write(RUBRIC, "1. Strict\n   - Run: false\n"),
        &["--reload"],
    );
}

#[test]
fn a_new_rule_for_choosing_rubrics_takes_back_the_judges_pass() {
    let sandbox = paused_after("judge: Good?");
    sandbox.config(json!({"gates": ["true"], "rubrics": [{"glob": "*", "rubric": "all"}]}));
    assert_stale(&sandbox, &["--reload"]);
}

#[test]
fn an_edit_of_a_called_workflow_takes_back_the_calls_pass() {
    let sandbox = with_ignored_setup();
    let checks = |command| format!("requires: inner\nstates: [{{name: inner, run: '{command}'}}]");
    sandbox
        .write(sandbox.out("checks.yaml"), &checks("true"))
        .flow(&checked_by("call: ./checks.yaml"), &[])
        .exits(3);
    assert_stale(
        sandbox.write(sandbox.out("checks.yaml"), &checks("false")),
        &["--reload"],
    );
}

#[test]
fn other_gates_take_back_the_pass_of_a_call_that_ran_them() {
    let sandbox = with_ignored_setup();
    sandbox.write(
        sandbox.out("checks.yaml"),
        "requires: inner\nstates: [{name: inner, use: gates}]",
    );
    sandbox
        .flow(&checked_by("call: ./checks.yaml"), &[])
        .exits(3);
    assert_stale(sandbox.config(json!({"gates": ["false"]})), &["--reload"]);
}

#[test]
fn an_edit_of_something_else_leaves_it() {
    let sandbox = Sandbox::project();
    sandbox.flow(&checked_by("run: 'true'"), &[]).exits(3);
    sandbox.flow_file(&checked_by("run: 'true'").replace("shipped", "sent"));
    sandbox.run(&["resume", "--reload"]).exits(0);
    assert!(sandbox.out("sent").exists());
}

#[test]
fn a_reload_that_was_cut_short_is_finished_by_the_next_resume() {
    let sandbox = Sandbox::project();
    sandbox.flow(&checked_by("run: 'true'"), &[]).exits(3);
    sandbox.flow_file(&checked_by("run: 'false'"));
    sandbox.sh("git checkout -q -b elsewhere");
    sandbox
        .run(&["resume", "--reload"])
        .exits(3)
        .says("moved other than forward");
    sandbox.sh("git checkout -q main");
    assert_stale(&sandbox, &[]);
}

#[test]
fn it_reaches_an_item_wherever_that_runs() {
    for parallel in ["", ", parallel: 1"] {
        let sandbox = Sandbox::project();
        sandbox.write(sandbox.out("item.yaml"), &checked_by("run: 'true'"));
        sandbox
            .flow(
                &format!("states: [{{name: all, call: ./item.yaml, each: [a]{parallel}}}]"),
                &[],
            )
            .exits(3);
        assert_stale(
            sandbox.write(sandbox.out("item.yaml"), &checked_by("run: 'false'")),
            &["--reload"],
        );
    }
}

#[test]
fn a_task_goes_on_with_the_gates_as_they_are_now() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"gates": ["nosuchtool"]}))
        .task(&[])
        .exits(3)
        .says("no program `nosuchtool`");
    let configure = |mut config: Value| {
        config["agents"] = json!({"worker": "cmd:worker", "judge": "cmd:judge"});
        config["agentErrors"] = json!({"wait": "0s"});
        sandbox
            .write(".loop/config.json", &config.to_string())
            .sh("git add .loop; git commit -qm Mend");
        &sandbox
    };
    configure(json!({"gates": ["touch $OUT/mended"]}))
        .judge("exit 1")
        .run(&["resume", "--reload"])
        .exits(3);
    assert!(sandbox.out("mended").exists());

    sandbox
        .write(".loop/rubrics/all.md", "1. Never\n   - Run: false\n")
        .judge(APPROVE);
    configure(
        json!({"gates": ["true"], "maxRetries": 0, "rubrics": [{"glob": "*", "rubric": "all"}]}),
    );
    sandbox.run(&["resume", "--reload"]).exits(1).says("Never");
    assert_eq!(sandbox.commits(), 0);
}

#[test]
fn a_rubric_that_was_chosen_by_files_since_committed_still_applies() {
    let sandbox = Sandbox::project();
    sandbox.write(
        ".loop/rubrics/all.md",
        "---\ngates: ['false']\n---\n1. Good\n",
    );
    let config = |gate| json!({"gates": [gate], "rubrics": [{"glob": "app.txt", "rubric": "all"}]});
    let flow = "states: [{name: work, agent: Go}, {name: r, use: rubric.select}, {name: c, commit: Go}, {name: wait, use: pause}, \
        {name: g, use: gates, with: {commands: '{{ states.r.data.gates }}'}}]";
    sandbox.config(config("true")).flow(flow, &[]).exits(3);
    sandbox
        .config(config("echo"))
        .run(&["resume", "--reload"])
        .exits(1)
        .says("`false` exited 1");
}

#[test]
fn an_item_gets_the_default_of_an_input_that_is_new() {
    let sandbox = Sandbox::project();
    sandbox.write(sandbox.out("item.yaml"), &checked_by("run: 'true'"));
    sandbox
        .flow("states: [{name: all, call: ./item.yaml, each: [a]}]", &[])
        .exits(3);
    let edited = format!(
        "inputs: {{keep: {{default: a}}}}\nprotect: '{{{{ inputs.keep }}}}'\n{}",
        checked_by("run: 'true'")
    );
    sandbox
        .write(sandbox.out("item.yaml"), &edited)
        .run(&["resume", "--reload"])
        .exits(0);
}

/// Pauses a run between this check and its commit, makes the gate fail, and reloads. The commit must be refused.
#[track_caller]
fn assert_other_gates_stop_the_commit(sandbox: &Sandbox, check: &str) {
    let flow = format!(
        r#"
states:
  - {{ name: work, agent: Go }}
  - name: t
    run: >-
      {check}
  - {{ name: wait, use: pause }}
  - {{ name: commit, commit: Fix, requires: t }}
"#
    );
    sandbox.flow(&flow, &[]).exits(3).says("✓ t");
    // `Sandbox::config` would commit the work along with the config.
    let config = sandbox
        .read(".loop/config.json")
        .replace(r#""true""#, r#""false""#);
    let resumed = sandbox
        .write(".loop/config.json", &config)
        .run(&["resume", "--reload"]);
    assert_lacks(&sandbox.message(), "Loop-Verified");
    resumed.exits(1).says("since `t` passed");
}

#[test]
fn a_check_that_reads_a_changed_setting_by_subscript_verifies_no_commit() {
    assert_other_gates_stop_the_commit(&with_ignored_setup(), "{{ config['gates'][0] | shell }}");
}

#[test]
fn a_check_that_reads_a_changed_setting_through_an_alias_verifies_no_commit() {
    assert_other_gates_stop_the_commit(
        &with_ignored_setup(),
        "{% set c = config %}{{ c.gates[0] | shell }}",
    );
}

#[test]
fn a_check_that_reads_a_changed_setting_by_a_computed_key_verifies_no_commit() {
    assert_other_gates_stop_the_commit(
        &with_ignored_setup(),
        "{{ config['GATES' | lower][0] | shell }}",
    );
}

#[test]
fn a_check_that_reads_a_changed_setting_through_a_filter_verifies_no_commit() {
    assert_other_gates_stop_the_commit(
        &with_ignored_setup(),
        "{{ config | attr('gates') | first | shell }}",
    );
}

#[test]
fn a_check_that_reads_a_changed_setting_in_an_included_file_verifies_no_commit() {
    let sandbox = with_ignored_setup();
    sandbox.write(sandbox.out("gate"), "{{ config['gates'][0] | shell }}");
    assert_other_gates_stop_the_commit(&sandbox, r#"{% include "gate" %}"#);
}

#[test]
fn a_check_that_names_a_changed_setting_only_in_plain_text_keeps_its_pass() {
    let sandbox = paused_after("run: echo config.gates");
    assert_shipped(sandbox.config(json!({"gates": ["false"]})));
}

#[test]
fn a_check_that_reads_a_changed_setting_through_an_inputs_default_loses_its_pass() {
    let sandbox = with_ignored_setup();
    let inputs = "inputs: {gate: {default: '{{ config.gates[0] }}'}}";
    sandbox
        .flow(
            &format!(
                "{inputs}\n{}",
                checked_by("run: '{{ inputs.gate | shell }}'")
            ),
            &[],
        )
        .exits(3);
    assert_stale(sandbox.config(json!({"gates": ["false"]})), &["--reload"]);
}

#[test]
fn an_edit_of_the_default_of_an_input_that_a_check_reads_takes_its_pass_back() {
    let sandbox = Sandbox::project();
    let states = checked_by("run: '{{ inputs.gate | shell }}'");
    let flow = |gate| format!("inputs: {{gate: {{default: '{gate}'}}}}\n{states}");
    sandbox.flow(&flow("true"), &[]).exits(3);
    sandbox.flow_file(&flow("false"));
    assert_stale(&sandbox, &["--reload"]);
}
