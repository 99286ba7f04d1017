//! Tests of the checker's warnings about the commands of `run` states.

use crate::harness::{CommandOutput, TestProject, assert_lacks};

fn check(yaml: &str) -> CommandOutput {
    let project = TestProject::empty();
    project
        .run(&["check", &project.write_workflow(yaml)])
        .exits(0)
}

#[test]
fn bash_syntax_is_shown_at_its_line_with_the_fix() {
    check("states:\n  - name: test\n    run: |\n      cd .\n      make test &> log\n")
        .says("flow.yaml:5:17: warning[bash-syntax]: `&>` needs bash")
        .says("write `> FILE 2>&1`");
}

#[test]
fn a_run_prints_the_warning_and_goes_on() {
    TestProject::empty()
        .run_workflow("states: [{name: a, run: 'echo {1..3}'}]", &[])
        .exits(0)
        .says("warning[bash-syntax]");
}

#[test]
fn quotes_templates_and_bash_itself_give_no_warning() {
    check(
        r#"
states:
  - name: a
    run: |
      bash -c '[[ -f a ]] &> log'
      {## source a ##}
      {% for pair in [[1,2]] if 1<(2) %}echo {{ [[1,2]] | length }} "<<<"{% endfor %}
  - {name: b, run: [source, "&>"]}
"#,
    )
    .says("0 warnings");
}

#[test]
fn only_a_required_state_is_warned_of_a_pipe() {
    let printed = check(
        "states:\n- {name: show, run: git log | head}\n- {name: test, run: make test | tail}\n\
         - {name: commit, commit: Done, requires: [test]}\n",
    )
    .says("warning[hidden-exit]: the pipe into `tail`")
    .printed();
    assert_lacks(&printed, "`head`");
}

#[test]
fn the_built_in_workflows_give_no_warning() {
    TestProject::empty()
        .run(&["check"])
        .exits(0)
        .says("0 warnings");
}
