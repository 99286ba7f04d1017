//! Tests that after `resume --reload`, a pass no longer counts if its check has changed.

use serde_json::{Value, json};

use crate::harness::{APPROVE, TestProject, assert_lacks};

const RUBRIC: &str = ".loop/rubrics/all.md";

/// Returns a workflow that runs `check`, pauses, and then enters a state that requires the check.
fn checked_by(check: &str) -> String {
    format!(
        "states: [{{name: t, {check}}}, {{name: wait, use: pause}}, \
         {{name: ship, run: touch $OUT/shipped, requires: t}}]"
    )
}

/// Creates a project with a passing gate and a passing rubric, in which git ignores `.loop/`.
///
/// An edit of a tracked config or rubric changes the work tree. That alone makes every pass stale,
/// whatever
/// `--reload` does, so a test that edits those files has to start here.
fn with_ignored_setup() -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", ".loop/\n")
        .sh("git rm -rq --cached .loop");
    project
        .write(RUBRIC, "1. Lenient\n   - Run: true\n")
        .commit_config(json!({"gates": ["true"]}));
    project
}

/// Creates a project as [`with_ignored_setup`] does, with a run that has passed this check and is
/// paused.
#[track_caller]
fn paused_after(check: &str) -> TestProject {
    let project = with_ignored_setup();
    project
        .run_workflow(&checked_by(check), &[])
        .exits(3)
        .says("✓ t");
    project
}

/// Resumes with `--reload`, and asserts that the state that requires the check runs.
#[track_caller]
fn assert_pass_still_counts(project: &TestProject) {
    project.run(&["resume", "--reload"]).exits(0);
    assert!(project.out("shipped").exists());
}

/// Resumes with these flags, and asserts that the state that requires the check is refused.
#[track_caller]
fn assert_stale(project: &TestProject, flags: &[&str]) {
    project
        .run(&[&["resume"], flags].concat())
        .exits(1)
        .says("since `t` passed");
    assert!(!project.out("shipped").exists());
}

#[test]
fn an_edit_of_what_a_check_includes_invalidates_its_pass() {
    for kind in ["run", "judge"] {
        let project = TestProject::with_failing_gate();
        project
            .write(project.out("outer"), r#"{% include "inner" %}"#)
            .write(project.out("inner"), "true");
        project
            .run_workflow(
                &checked_by(&format!(r#"{kind}: '{{% include "outer" %}}'"#)),
                &[],
            )
            .exits(3);
        assert_stale(project.write(project.out("inner"), "false"), &["--reload"]);
    }
}

#[test]
fn an_edit_of_a_setting_that_a_check_reads_invalidates_its_pass() {
    let project = paused_after("run: '{{ config.gates[0] | shell }}'");
    assert_stale(
        project.commit_config(json!({"gates": ["false"]})),
        &["--reload"],
    );
}

#[test]
fn an_edit_of_a_setting_that_a_check_does_not_read_leaves_its_pass() {
    let project = paused_after("run: '{{ config.gates[0] | shell }}'");
    assert_pass_still_counts(project.commit_config(json!({"gates": ["true"], "maxRetries": 7})));
}

#[test]
fn an_edit_of_a_rubric_leaves_the_pass_of_a_plain_command() {
    let project = paused_after("run: 'true'");
    assert_pass_still_counts(project.write(RUBRIC, "1. Strict\n   - Run: false\n"));
}

#[test]
fn renaming_a_checks_variable_invalidates_its_pass() {
    let project = paused_after("run: 'test $OLD', env: {OLD: x}");
    project.write_workflow(&checked_by("run: 'test $OLD', env: {NEW: x}"));
    assert_stale(&project, &["--reload"]);
}

#[test]
fn other_gates_invalidate_the_pass_of_the_gates_action() {
    let project = paused_after("use: gates");
    assert_stale(
        project.commit_config(json!({"gates": ["false"]})),
        &["--reload"],
    );
}

#[test]
fn other_test_paths_invalidate_the_pass_of_the_original_tests() {
    let project = paused_after("use: tests.original");
    assert_stale(
        project.commit_config(json!({"gates": ["true"], "tests": {"paths": ["qa/**"]}})),
        &["--reload"],
    );
}

#[test]
fn an_edit_of_a_rubric_invalidates_the_judges_pass() {
    let project = paused_after("judge: Good?, rubric: all");
    assert_stale(
        project.write(RUBRIC, "1. Strict\n   - Run: false\n"),
        &["--reload"],
    );
}

#[test]
fn a_new_rule_for_choosing_rubrics_invalidates_the_judges_pass() {
    let project = paused_after("judge: Good?");
    project.commit_config(json!({"gates": ["true"], "rubrics": [{"glob": "*", "rubric": "all"}]}));
    assert_stale(&project, &["--reload"]);
}

#[test]
fn an_edit_of_a_called_workflow_invalidates_the_calls_pass() {
    let project = with_ignored_setup();
    let checks = |command| format!("requires: inner\nstates: [{{name: inner, run: '{command}'}}]");
    project
        .write(project.out("checks.yaml"), &checks("true"))
        .run_workflow(&checked_by("call: ./checks.yaml"), &[])
        .exits(3);
    assert_stale(
        project.write(project.out("checks.yaml"), &checks("false")),
        &["--reload"],
    );
}

#[test]
fn other_gates_invalidate_the_pass_of_a_call_that_ran_them() {
    let project = with_ignored_setup();
    project.write(
        project.out("checks.yaml"),
        "requires: inner\nstates: [{name: inner, use: gates}]",
    );
    project
        .run_workflow(&checked_by("call: ./checks.yaml"), &[])
        .exits(3);
    assert_stale(
        project.commit_config(json!({"gates": ["false"]})),
        &["--reload"],
    );
}

#[test]
fn an_unrelated_edit_leaves_the_pass() {
    let project = TestProject::with_failing_gate();
    project
        .run_workflow(&checked_by("run: 'true'"), &[])
        .exits(3);
    project.write_workflow(&checked_by("run: 'true'").replace("shipped", "sent"));
    project.run(&["resume", "--reload"]).exits(0);
    assert!(project.out("sent").exists());
}

#[test]
fn a_reload_that_was_cut_short_is_finished_by_the_next_resume() {
    let project = TestProject::with_failing_gate();
    project
        .run_workflow(&checked_by("run: 'true'"), &[])
        .exits(3);
    project.write_workflow(&checked_by("run: 'false'"));
    project.sh("git checkout -q -b elsewhere");
    project
        .run(&["resume", "--reload"])
        .exits(3)
        .says("moved other than forward");
    project.sh("git checkout -q main");
    assert_stale(&project, &[]);
}

#[test]
fn a_reload_reaches_an_item_wherever_the_item_runs() {
    for parallel in ["", ", parallel: 1"] {
        let project = TestProject::with_failing_gate();
        project.write(project.out("item.yaml"), &checked_by("run: 'true'"));
        project
            .run_workflow(
                &format!("states: [{{name: all, call: ./item.yaml, each: [a]{parallel}}}]"),
                &[],
            )
            .exits(3);
        assert_stale(
            project.write(project.out("item.yaml"), &checked_by("run: 'false'")),
            &["--reload"],
        );
    }
}

#[test]
fn a_task_goes_on_with_the_gates_as_they_are_now() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"gates": ["nosuchtool"]}))
        .run_task(&[])
        .exits(3)
        .says("no program `nosuchtool`");
    let configure = |mut config: Value| {
        config["agents"] = json!({"worker": "cmd:worker", "judge": "cmd:judge"});
        config["agentErrors"] = json!({"wait": "0s"});
        project
            .write(".loop/config.json", &config.to_string())
            .sh("git add .loop; git commit -qm Mend");
        &project
    };
    configure(json!({"gates": ["touch $OUT/mended"]}))
        .judge("exit 1")
        .run(&["resume", "--reload"])
        .exits(3);
    assert!(project.out("mended").exists());

    project
        .write(".loop/rubrics/all.md", "1. Never\n   - Run: false\n")
        .judge(APPROVE);
    configure(
        json!({"gates": ["true"], "maxRetries": 0, "rubrics": [{"glob": "*", "rubric": "all"}]}),
    );
    project.run(&["resume", "--reload"]).exits(1).says("Never");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_rubric_that_was_chosen_by_files_since_committed_still_applies() {
    let project = TestProject::with_failing_gate();
    project.write(
        ".loop/rubrics/all.md",
        "---\ngates: ['false']\n---\n1. Good\n",
    );
    let config = |gate| json!({"gates": [gate], "rubrics": [{"glob": "app.txt", "rubric": "all"}]});
    let flow = "states: [{name: work, agent: Go}, {name: r, use: rubric.select}, \
        {name: c, commit: Go}, {name: wait, use: pause}, \
        {name: g, use: gates, with: {commands: '{{ states.r.data.gates }}'}}]";
    project
        .commit_config(config("true"))
        .run_workflow(flow, &[])
        .exits(3);
    project
        .commit_config(config("echo"))
        .run(&["resume", "--reload"])
        .exits(1)
        .says("`false` exited 1");
}

#[test]
fn an_item_gets_the_default_of_an_input_that_is_new() {
    let project = TestProject::with_failing_gate();
    project.write(project.out("item.yaml"), &checked_by("run: 'true'"));
    project
        .run_workflow("states: [{name: all, call: ./item.yaml, each: [a]}]", &[])
        .exits(3);
    let edited = format!(
        "inputs: {{keep: {{default: a}}}}\nprotect: '{{{{ inputs.keep }}}}'\n{}",
        checked_by("run: 'true'")
    );
    project
        .write(project.out("item.yaml"), &edited)
        .run(&["resume", "--reload"])
        .exits(0);
}

/// Pauses a run between this check and its commit, makes the gate fail, and reloads. The commit
/// must be refused.
#[track_caller]
fn assert_other_gates_stop_the_commit(project: &TestProject, check: &str) {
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
    project.run_workflow(&flow, &[]).exits(3).says("✓ t");
    // `TestProject::commit_config` would commit the work along with the config.
    let config = project
        .read(".loop/config.json")
        .replace(r#""true""#, r#""false""#);
    let resumed = project
        .write(".loop/config.json", &config)
        .run(&["resume", "--reload"]);
    assert_lacks(&project.last_commit_message(), "Loop-Verified");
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
    let project = with_ignored_setup();
    project.write(project.out("gate"), "{{ config['gates'][0] | shell }}");
    assert_other_gates_stop_the_commit(&project, r#"{% include "gate" %}"#);
}

#[test]
fn a_check_that_names_a_changed_setting_only_in_plain_text_keeps_its_pass() {
    let project = paused_after("run: echo config.gates");
    assert_pass_still_counts(project.commit_config(json!({"gates": ["false"]})));
}

#[test]
fn a_check_that_reads_a_changed_setting_through_an_inputs_default_loses_its_pass() {
    let project = with_ignored_setup();
    let inputs = "inputs: {gate: {default: '{{ config.gates[0] }}'}}";
    project
        .run_workflow(
            &format!(
                "{inputs}\n{}",
                checked_by("run: '{{ inputs.gate | shell }}'")
            ),
            &[],
        )
        .exits(3);
    assert_stale(
        project.commit_config(json!({"gates": ["false"]})),
        &["--reload"],
    );
}

#[test]
fn an_edit_of_the_default_of_an_input_that_a_check_reads_invalidates_its_pass() {
    let project = TestProject::with_failing_gate();
    let states = checked_by("run: '{{ inputs.gate | shell }}'");
    let flow = |gate| format!("inputs: {{gate: {{default: '{gate}'}}}}\n{states}");
    project.run_workflow(&flow("true"), &[]).exits(3);
    project.write_workflow(&flow("false"));
    assert_stale(&project, &["--reload"]);
}
