//! Tests that each test's result is known from real runs of pytest and unittest.

use serde_json::{Value, json};

use crate::harness::{TestProject, assert_has};

const PYTEST: &str = "python3 -m pytest -q";
const UNITTEST: &str = "python3 -m unittest";

/// One test passes, one fails and one is skipped. Both runners can run them.
const MIXED: &str = "import unittest
class Calc(unittest.TestCase):
    def test_bad(self):
        self.assertEqual(1 + 1, 3)
    def test_good(self):
        pass
    @unittest.expectedFailure
    def test_later(self):
        self.fail()
";
const BAD: &str = "tests/test_calc.py::Calc::test_bad";

fn project_with(files: &[(&str, &str)]) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.write("tests/__init__.py", "");
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

fn mixed_project() -> TestProject {
    project_with(&[("tests/test_calc.py", MIXED)])
}

/// Runs one action on the gate, and returns its data with its outcome and its output.
fn perform(project: &TestProject, action: &str, gate: &str, fail_route: &str) -> Value {
    project.commit_config(json!({"gates": [gate], "tests": {"known_failures": "allow"}}));
    let flow = format!(
        "name: observe
states:
  - {{ name: gate, {action}{fail_route} }}
  - name: save
    run: printf %s {{{{ states.gate | tojson }}}} > $OUT/state
"
    );
    project.run_workflow(&flow, &[]).exits(0);
    let state: Value = serde_json::from_str(&project.read(project.out("state"))).unwrap();
    let mut data = state["data"].clone();
    data["outcome"] = state["outcome"].clone();
    data["printed"] = state["output"].clone();
    data
}

fn run_gate(project: &TestProject, gate: &str) -> Value {
    let action = "use: gates, with: { known_failures: forbid }";
    perform(project, action, gate, ", on: { fail: save }")
}

/// A red base is run past its failing tests, to see whether anything else is wrong.
fn run_base(project: &TestProject, gate: &str) -> Value {
    perform(project, "use: gates.baseline", gate, "")
}

#[track_caller]
fn assert_results(project: &TestProject, gate: &str, passed: usize, failing: &[&str]) {
    let data = run_gate(project, gate);
    let outcome = if failing.is_empty() { "ok" } else { "fail" };
    let seen = json!([data["outcome"], data["passed"], data["failing"]]);
    assert_eq!(seen, json!([outcome, passed, failing]), "{gate}: {data:#}");
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn results_are_seen_however_pytest_is_started() {
    let project = mixed_project();
    project
        .write("Makefile", "test:\n\tpytest\n")
        .write(".gitignore", "*.log\n*.xml\n");
    for gate in [
        "make test",
        "cd tests && pytest",
        "pytest -qq > test.log",
        "pytest -ra -p no:cacheprovider",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_ADDOPTS= pytest",
        "pytest --junitxml=own.xml || { test -s own.xml && exit 1; }",
        "pytest -k good && pytest -k bad",
    ] {
        assert_results(&project, gate, 1, &[BAD]);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn results_are_seen_when_the_gate_replaces_the_python_path() {
    let project = mixed_project();
    for gate in [
        "PYTHONPATH=. pytest -q",
        "cd tests && PYTHONPATH=.. pytest",
        "pytest -k good && PYTHONPATH=. pytest -k bad",
    ] {
        assert_results(&project, gate, 1, &[BAD]);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_failure_comes_with_its_assertion_and_its_place() {
    for gate in [PYTEST, UNITTEST] {
        let data = run_gate(&mixed_project(), &format!("{gate} > /dev/null 2>&1"));
        let printed = data["printed"].as_str().unwrap();
        assert_has(printed, "tests/test_calc.py:4");
        assert_has(printed, "2 != 3");
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_file_that_cannot_be_imported_is_named() {
    for gate in [PYTEST, UNITTEST, "python3 -m unittest tests.test_broken"] {
        let project = project_with(&[("tests/test_broken.py", "import no_such_module\n")]);
        assert_results(&project, gate, 0, &["tests/test_broken.py"]);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_failed_class_fixture_or_subtest_fails_its_tests() {
    let tests = "import unittest
class Database(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError
    def test_query(self):
        pass
class Table(unittest.TestCase):
    def test_rows(self):
        for row in (1, 2, 1):
            with self.subTest(row=row):
                self.assertEqual(row, 1)
";
    let project = project_with(&[("test_it.py", tests)]);
    let failing = [
        "test_it.py::Database::test_query",
        "test_it.py::Table::test_rows",
    ];
    for gate in [
        PYTEST,
        UNITTEST,
        "python3 -m unittest test_it.Table test_it.Database",
    ] {
        assert_results(&project, gate, 0, &failing);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_doctest_is_named_without_its_line() {
    let source = "def add(a, b):\n    '''\n    >>> add(1, 1)\n    3\n    '''\n    return a + b\n";
    let suite = "import calc, doctest\nload_tests = lambda *_: doctest.DocTestSuite(calc)\n";
    let project = project_with(&[("calc.py", source), ("test_docs.py", suite)]);
    for gate in ["pytest --doctest-modules", UNITTEST] {
        assert_results(&project, gate, 0, &["calc.py::calc.add"]);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_name_does_not_hold_the_path_of_the_work_tree() {
    let tests = "import pytest
@pytest.mark.parametrize('file', [__file__])
def test_file(file):
    assert not file
";
    let project = project_with(&[("test_it.py", tests)]);
    for gate in [PYTEST, "PYTHONPATH=. pytest"] {
        assert_results(&project, gate, 0, &["test_it.py::test_file[./test_it.py]"]);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_run_that_a_test_starts_is_neither_counted_nor_changed() {
    let tests = "import subprocess, sys, unittest, pytest, inner
class Outer(unittest.TestCase):
    def test_bad(self):
        self.fail()
    def test_in_this_process(self):
        suite = unittest.defaultTestLoader.loadTestsFromModule(inner)
        self.assertEqual(unittest.TextTestRunner(failfast=True).run(suite).testsRun, 1)
        self.assertEqual(pytest.main(['-rA', 'inner.py']), 1)
    def test_in_another_process(self):
        for runner in ('pytest', 'unittest'):
            ran = subprocess.run([sys.executable, '-m', runner, 'inner.py'], capture_output=True)
            self.assertEqual(ran.returncode, 1)
            self.assertNotIn(b'PASSED', ran.stdout)
";
    let project = project_with(&[("test_outer.py", tests), ("inner.py", MIXED)]);
    let failing = ["test_outer.py::Outer::test_bad"];
    for gate in [PYTEST, UNITTEST] {
        assert_results(&project, gate, 2, &failing);
        let base = run_base(&project, gate);
        assert_eq!(base["failing"], json!(failing), "{base:#}");
        assert_eq!(base["tolerable"], true, "{base:#}");
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_runner_with_its_own_result_class_is_seen() {
    let runner = "import sys, unittest
class Result(unittest.TestResult):
    def addFailure(self, test, error):
        self.failures.append(test)
result = Result()
unittest.defaultTestLoader.discover('.').run(result)
sys.exit(len(result.failures))
";
    let project = mixed_project();
    project.write("run_tests.py", runner);
    assert_results(&project, "python3 run_tests.py", 1, &[BAD]);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_red_base_is_run_past_fail_fast_and_collection_errors() {
    for gate in ["pytest -x", "python3 -m unittest --failfast"] {
        let project = mixed_project();
        project
            .write("tests/test_broken.py", "import no_such_module\n")
            .write("tests/test_more.py", MIXED);
        let base = run_base(&project, &format!("{gate} && touch $OUT/reached"));
        let more = "tests/test_more.py::Calc::test_bad";
        assert_eq!(base["failing"], json!(["tests/test_broken.py", BAD, more]));
        assert!(project.out("reached").exists(), "{base:#}");
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn another_reason_to_fail_is_not_hidden_by_failing_tests() {
    // The first is what pytest-cov does when its threshold is not met.
    let threshold = "import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session):
    yield
    session.testsfailed += 1
";
    let final_check = "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n";
    for (conftest, expect_tolerable) in [("", true), (threshold, false), (final_check, false)] {
        let project = mixed_project();
        project.write("conftest.py", conftest);
        assert_eq!(run_base(&project, PYTEST)["tolerable"], expect_tolerable);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_run_that_is_cut_short_keeps_its_results_and_is_not_excused() {
    for (gate, exit) in [
        ("pytest -x", "os._exit(0)"),
        ("pytest -x", "pytest.exit('enough', 0)"),
        ("python3 -m unittest -f", "os._exit(0)"),
        ("python3 -m unittest -f", "self._outcome.result.stop()"),
    ] {
        let tests = MIXED.replace(
            "        pass",
            &format!("        import os, pytest; {exit}"),
        );
        let base = run_base(&project_with(&[("tests/test_calc.py", &tests)]), gate);
        assert_eq!(base["failing"], json!([BAD]), "{exit}");
        assert_eq!(base["tolerable"], false, "{exit}");
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn the_users_sitecustomize_is_loaded_and_the_search_path_is_as_it_was() {
    let mut project = project_with(&[("site/sitecustomize.py", "MARK = 1\n")]);
    let folder = project.dir.join("site").display().to_string();
    project.env.push(("PYTHONPATH".into(), folder));
    let show = "python3 -c 'import sys, sitecustomize; print(sitecustomize.MARK, sys.path)'";
    assert_results(&project, &format!("{show} > $OUT/shown"), 0, &[]);
    assert_eq!(project.read(project.out("shown")).trim(), project.sh(show));
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn a_gate_that_counts_on_an_empty_python_path_still_passes() {
    let project = project_with(&[
        ("top.py", ""),
        ("lib/low.py", ""),
        ("tests/both.py", "import top, low\n"),
        (
            "Makefile",
            "export PYTHONPATH ?= .:lib\nall:\n\tpython3 tests/both.py\n",
        ),
    ]);
    for gate in ["PYTHONPATH=lib:$PYTHONPATH python3 tests/both.py", "make"] {
        project.sh(gate);
        assert_results(&project, gate, 0, &[]);
    }
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn an_edit_in_the_same_second_is_not_hidden_by_old_bytecode() {
    let test = "import calc\ndef test_it():\n    assert calc.VALUE + 1 == 2\n";
    let edit = "cp -p $FILE $OUT/old && sed -i s/1/5/ $FILE && touch -r $OUT/old $FILE";
    for (gate, file) in [
        ("PYTHONPATH=. pytest", "calc.py"),
        ("PYTHONPATH=. pytest", "test_it.py"),
        (PYTEST, "calc.py"),
    ] {
        let project = project_with(&[("calc.py", "VALUE = 1\n"), ("test_it.py", test)]);
        project.write(".gitignore", "__pycache__/\n");
        project.sh(&format!("FILE={file}; {gate}; {edit}"));
        // Left to itself, Python does not notice the edit.
        project.sh(gate);
        assert_results(&project, gate, 0, &["test_it.py::test_it"]);
    }
}
