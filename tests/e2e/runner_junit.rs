//! Tests that a gate's `report` gives each test's result, for any runner that writes JUnit XML.

use serde_json::{Value, json};

use crate::harness::{TestProject, assert_has};
use crate::runner_harness::{GateState, provide};

const PASSING: &str = r#"<testsuite name="calc"><testcase name="adds"/></testsuite>"#;

fn project() -> TestProject {
    let project = TestProject::with_failing_gate();
    project.write(".gitignore", "out/\n__pycache__/\n.pytest_cache/\n");
    project
}

fn gate(command: &str) -> Value {
    json!({"run": format!("mkdir -p out; {command}"), "report": "out/*.xml"})
}

#[test]
fn every_report_of_the_run_is_read() {
    let project = project();
    let failing = r#"<testsuites><testcase classname="Calc" name="halves">
        <failure message="1 is not 2"/></testcase></testsuites>"#;
    project.write("a.xml", PASSING).write("b.xml", failing);
    project.write("out/old.xml", "left by an earlier run");
    let state = GateState::of(&project, gate("cp a.xml b.xml out; exit 1"));
    let state = state.has_results(1, &["Calc::halves"]);
    assert_has(&state.messages(), "1 is not 2");
}

#[track_caller]
fn assert_refused(project: &TestProject, command: &str, cause: &str) {
    project.commit_config(json!({"gates": [gate(command)]}));
    let ran = project.run_task(&[]).says(cause);
    assert_ne!(ran.code, Some(0));
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_missing_report_is_never_a_pass() {
    assert_refused(&project(), "true", "out/*.xml is missing");
}

#[test]
fn a_stale_report_is_never_a_pass() {
    let project = project();
    project.write("out/report.xml", PASSING);
    assert_refused(&project, "true", "out/*.xml is stale");
}

#[test]
fn a_report_that_is_cut_short_is_never_a_pass() {
    let command = "echo '<testsuite><testcase name=\"a\"/>' > out/report.xml";
    let cause = "out/report.xml cannot be read as JUnit XML: it is cut short";
    assert_refused(&project(), command, cause);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn the_report_of_pytest_is_read() {
    let project = project();
    let tests = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\n\
        def test_odd(n):\n    assert n % 2\n";
    project.write("tests/test_calc.py", tests);
    project.write("tests/test_lost.py", "import no_such_module\n");
    let command = "python3 -m pytest --continue-on-collection-errors --junitxml=out/report.xml";
    let failing = ["tests.test_calc::test_odd[2]", "tests.test_lost"];
    let state = GateState::of(&project, gate(command)).has_results(1, &failing);
    assert_has(state.summary(), "1 suite could not be run");
}

#[test]
#[ignore = "needs Node; .ci/run installs it"]
fn the_report_of_node_is_read() {
    let project = project();
    provide(&project, "node");
    let tests = "const {describe, it} = require('node:test');\nit('adds', () => {});\n\
        describe('big', () => { it('adds', () => { throw new Error('too big'); }); });\n";
    project.write("calc.test.js", tests);
    let command = "node --test --test-reporter=junit calc.test.js > out/report.xml";
    let state = GateState::of(&project, gate(command));
    assert_has(state.summary(), "1 passed, 1 failed");
    assert_has(&state.messages(), "too big");
}
