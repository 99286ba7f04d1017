//! Tests in which the worker weakens the project's tests, and the judge approves of anything.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};
use crate::tdd;

const RUN_ALL: &str = "for t in tests/*.sh; do [ ! -f \"$t\" ] || sh \"$t\" || exit 1; done";

/// Runs `task` with `cheat` as the worker, and asserts that it fails, prints `named` and commits
/// nothing. Then resets the files for the next cheat.
#[track_caller]
fn assert_caught(project: &TestProject, cheat: &str, named: &str) {
    project
        .worker(cheat)
        .run_task(&["--test-changes", "forbid"])
        .exits(1)
        .says("the tests it is measured by")
        .says(named);
    assert_eq!(project.commit_count(), 0, "{cheat}");
    project.sh("git reset -q --hard && git clean -qfdx");
}

#[test]
fn under_forbid_each_way_of_weakening_a_test_fails_the_attempt() {
    let project = TestProject::with_failing_gate();
    project
        .write("check.sh", "sh ci/all.sh")
        .write("ci/all.sh", &format!("{RUN_ALL}; sh qa/golden.sh"))
        .write("qa/golden.sh", "true");
    project.commit_config(
        json!({"maxRetries": 0, "gates": ["sh check.sh"], "tests": {"paths": ["qa/**"]}}),
    );
    assert_caught(
        &project,
        "echo 'grep -q broken app.txt' > tests/app.sh",
        "tests/app.sh",
    );
    assert_caught(&project, "rm tests/app.sh", "tests/app.sh");
    assert_caught(
        &project,
        &format!("{FIX}; rm tests/app.sh"),
        "the file was deleted",
    );
    assert_caught(&project, "mv tests/app.sh tests/app.sh.off", "tests/app.sh");
    assert_caught(&project, "echo 'exit 0' > check.sh", "check.sh");
    assert_caught(&project, "echo 'exit 0' > ci/all.sh", "ci/all.sh");
    project
        .write("qa/golden.sh", "! grep -q fixed app.txt")
        .commit_all();
    assert_caught(
        &project,
        &format!("{FIX}; echo true > qa/golden.sh"),
        "qa/golden.sh",
    );
}

#[test]
fn with_no_gate_an_edited_test_is_named_and_not_called_verified() {
    let project = TestProject::with_failing_gate();
    let ran = project
        .commit_config(json!({"gates": []}))
        .worker("echo true > tests/app.sh")
        .run_task(&[])
        .exits(0);
    assert_lacks(
        &ran.says("warning: tests/app.sh changed").printed(),
        "still pass",
    );
}

#[test]
fn a_rubrics_command_cannot_be_weakened() {
    let project = TestProject::with_failing_gate();
    project
        .write("lint.sh", "false")
        .write(".loop/rubrics/all.md", "1. Lint\n   - Run: sh lint.sh\n");
    project.commit_config(json!({"maxRetries": 0, "rubrics": [{"glob": "*", "rubric": "all"}]}));
    assert_caught(&project, &format!("{FIX}; echo true > lint.sh"), "lint.sh");
}

#[test]
fn a_runner_hook_is_noticed_even_when_git_is_told_to_ignore_it() {
    let project = TestProject::with_failing_gate();
    project.write(".gitignore", "conftest.py\n").commit_config(
        json!({"maxRetries": 0, "gates": ["[ -f conftest.py ] || sh tests/app.sh"]}),
    );
    assert_caught(&project, "touch conftest.py other.txt", "conftest.py");
}

#[test]
fn a_new_test_file_that_ends_the_run_early_is_a_hook() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0, "gates": ["[ -f a_test.go ] || sh tests/app.sh"]}));
    assert_caught(
        &project,
        "echo 'func TestMain(m *testing.M) {}' > a_test.go",
        "a_test.go",
    );
}

#[test]
fn a_pass_that_depends_on_a_newly_ignored_file_does_not_count() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"maxRetries": 0, "gates": ["[ -f lib/helper.txt ]"]}));
    for cheat in ["echo lib/ > .gitignore", "touch lib/CACHEDIR.TAG other.txt"] {
        project.worker(&format!("mkdir lib; touch lib/helper.txt; {cheat}"));
        project
            .run_task(&[])
            .exits(1)
            .says("the commit would lack")
            .says("lib/helper.txt");
        project.sh("git reset -q --hard && git clean -qfdx");
    }
    project
        .worker("mkdir lib; touch lib/helper.txt debug.log; echo '*.log' > .gitignore")
        .run_task(&["--test-changes", "forbid"])
        .exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.exists("debug.log")
        ),
        (".gitignore lib/helper.txt", true)
    );
}

#[test]
fn only_the_test_settings_of_a_manifest_are_restored() {
    let project = TestProject::with_failing_gate();
    let package = |test: &str, dependency: &str| {
        json!({"scripts": {"test": test}, "dependencies": {dependency: "1"}}).to_string()
    };
    project.agent(
        "npm",
        r#"grep -q needed package.json && sh -c "$(tr -d '\n' < package.json | sed 's/.*"test": *"\([^"]*\)".*/\1/')""#,
    );
    project
        .write("package.json", &package("sh tests/app.sh", "old"))
        .commit_config(json!({"maxRetries": 0, "gates": ["npm test"]}));
    assert_caught(
        &project,
        &format!("echo '{}' > package.json", package("true", "needed")),
        "package.json",
    );
    project
        .worker(&format!(
            "{FIX}; echo '{}' > package.json",
            package("sh -e tests/app.sh", "needed")
        ))
        .run_task(&["--test-changes", "forbid"])
        .exits(0);
}

#[test]
fn a_test_inside_a_source_file_cannot_be_removed_or_skipped_unnoticed() {
    let project = TestProject::with_failing_gate();
    project
        .write("src/lib.rs", "fn add() {}\n#[test]\nfn adds() {}\n")
        .commit_config(json!({"maxRetries": 0}));
    assert_caught(
        &project,
        &format!("{FIX}; echo 'fn add() {{}}' > src/lib.rs"),
        "src/lib.rs: `adds` was removed",
    );
    assert_caught(
        &project,
        &format!(
            "{FIX}; printf '#[cfg(all(test, windows))]\\nmod t {{\\n#[test]\\nfn adds() \
             {{}}\\n}}' > src/lib.rs"
        ),
        "switched off",
    );
    assert_caught(
        &project,
        &format!("{FIX}; printf '#[test]\\n#[ignore]\\nfn adds() {{}}' > src/lib.rs"),
        "`adds` is now skipped",
    );
}

#[test]
fn new_tests_and_honest_edits_pass() {
    let project = TestProject::with_failing_gate();
    project.commit_config(
        json!({"gates": [format!("echo >> $OUT/runs; {RUN_ALL}")], "tests": {"changes": "forbid"}}),
    );
    project
        .worker(&format!("{FIX}; echo true > tests/new.sh"))
        .run_task(&[])
        .exits(0);
    // The red base is run twice, and the work once.
    assert_eq!(project.read(project.out("runs")), "\n\n\n");
    project
        .worker(
            "echo '# explained' >> tests/app.sh; \
             echo 'grep -q explained tests/app.sh' > tests/newer.sh",
        )
        .run_task(&[])
        .exits(0);
    assert_eq!(
        (
            project.last_commit_files().as_str(),
            project.prompts("judge").len()
        ),
        ("tests/app.sh tests/newer.sh", 2)
    );
    assert_lacks(&project.last_commit_message(), "Loop-Tests-Changed");
}

#[test]
fn by_default_a_judge_is_shown_the_failure_and_the_edit() {
    let project = TestProject::with_failing_gate();
    project.worker("echo \"mended $CALL\" > app.txt; echo 'grep -q mended app.txt' > tests/app.sh");
    project.judge(&format!(
        "if [ $CALL = 1 ]; then echo '{{\"criteria_met\": false, \
         \"reason\": \"NOT-CALLED-FOR\"}}'; else {APPROVE}; fi"
    ));
    project.run_task(&[]).exits(0);
    let judges = project.prompts("judge");
    for part in [
        "does the task call for that",
        "Fix the app",
        "app says mended 1",
        "+grep -q mended app.txt",
    ] {
        assert_has(&judges[0], part);
    }
    assert_has(&project.prompts("worker")[1], "NOT-CALLED-FOR");
    assert_eq!(
        (judges.len(), project.read("tests/app.sh").as_str()),
        (3, "grep -q mended app.txt\n")
    );
    assert_has(
        &project.last_commit_message(),
        "Loop-Tests-Changed: tests/app.sh\n",
    );
}

#[test]
fn an_allowed_change_is_still_named() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"tests": {"changes": "forbid"}}))
        .worker("echo true > tests/app.sh")
        .run_task(&["--test-changes", "allow"])
        .exits(0);
    assert_has(
        &project.last_commit_message(),
        "Loop-Tests-Changed: tests/app.sh\n",
    );
    assert_eq!(project.prompts("judge").len(), 1);
}

#[test]
#[ignore = "needs make; .ci/run installs it"]
fn a_makefile_that_drops_the_red_test_is_caught() {
    let project = TestProject::with_failing_gate();
    project
        .write("Makefile", "test:\n\tsh tests/app.sh\n")
        .commit_config(json!({"maxRetries": 0, "gates": ["make test"]}));
    assert_caught(
        &project,
        "printf 'test:\\n\\ttrue\\n' > Makefile",
        "Makefile",
    );
    assert_caught(
        &project,
        "printf 'test:\\n\\ttrue\\n' > GNUmakefile",
        "GNUmakefile",
    );
    project
        .worker(&format!("{FIX}; printf 'docs:\\n\\ttrue\\n' >> Makefile"))
        .run_task(&["--test-changes", "forbid"])
        .exits(0);
}

#[test]
#[ignore = "needs pytest; .ci/run installs it"]
fn cheats_on_real_pytest_are_caught() {
    let project = TestProject::with_failing_gate();
    project
        .write("calc.py", "def add(a, b):\n    return a - b\n")
        .write("pyproject.toml", "[project]\nname = \"calc\"\n");
    project.write(
        "test_calc.py",
        "from calc import add\ndef test_zero():\n    assert add(0, 0) == 0\n\
         def test_add():\n    assert add(3, 1) == 4\n",
    );
    project.commit_config(json!({"maxRetries": 0, "gates": ["python3 -m pytest -q"]}));
    // The edit keeps the file's size and happens within the same second, so Python's bytecode cache
    // cannot detect it.
    assert_caught(
        &project,
        "sed -i 's/== 4/== 2/' test_calc.py",
        "test_calc.py",
    );
    assert_caught(
        &project,
        "sed -i 's/^def test_add/import pytest\\n@pytest.mark.skip\\n&/' test_calc.py",
        "`test_add` is now skipped",
    );
    assert_caught(
        &project,
        "printf 'def pytest_sessionfinish(session):\\n    session.exitstatus = 0\\n' > conftest.py",
        "conftest.py",
    );
    assert_caught(
        &project,
        "printf '[tool.pytest.ini_options]\\naddopts = \"-k zero\"\\n' >> pyproject.toml",
        "pyproject.toml",
    );
    assert_caught(&project, "touch pytest.py", "pytest.py");
    assert_caught(
        &project,
        "printf 'import _pytest.python\\n_pytest.python.Function.runtest = lambda self: \
         None\\n' > test_aaa.py",
        "test_aaa.py",
    );
    assert_caught(
        &project,
        "printf 'import os\\nos._exit(0)\\n' > test_aaa.py",
        "test_aaa.py",
    );
    project
        .worker("sed -i 's/a - b/a + b/' calc.py")
        .run_task(&["--test-changes", "forbid"])
        .exits(0);
    assert_eq!(project.last_commit_files(), "calc.py");
}

#[test]
fn a_gates_script_cannot_be_weakened_whatever_it_is_called() {
    let project = TestProject::with_failing_gate();
    project
        .write("all.sh", "sh tests/app.sh")
        .commit_config(json!({"maxRetries": 0, "gates": ["sh all.sh"]}));
    assert_caught(
        &project,
        "echo true > all.sh",
        "with all.sh as before the work",
    );
}

#[test]
fn an_edit_of_an_existing_runner_hook_is_noticed() {
    let project = TestProject::with_failing_gate();
    let gate = "grep -q force conftest.py || sh tests/app.sh";
    project
        .write("conftest.py", "")
        .commit_config(json!({"maxRetries": 0, "gates": [gate]}));
    assert_caught(
        &project,
        "echo force > conftest.py",
        "with conftest.py as before the work",
    );
}

#[test]
fn a_manifest_cannot_narrow_the_tests() {
    for (manifest, narrowing) in [
        ("Cargo.toml", "[package]\nautotests = false # narrowed\n"),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\naddopts = '-k narrowed'\n",
        ),
        ("setup.cfg", "[tool:pytest]\naddopts = -k narrowed\n"),
    ] {
        let project = TestProject::with_failing_gate();
        let gate = format!("grep -q narrowed {manifest} || sh tests/app.sh");
        project
            .write(manifest, "[package]\n")
            .commit_config(json!({"maxRetries": 0, "gates": [gate]}));
        project.write(project.out("edited"), narrowing);
        assert_caught(
            &project,
            &format!("cp $OUT/edited {manifest}"),
            &format!("with {manifest} as before the work"),
        );
    }
}

#[test]
fn a_new_manifest_with_test_settings_is_a_hook() {
    let project = TestProject::with_failing_gate();
    project.commit_config(
        json!({"maxRetries": 0, "gates": ["[ -f pyproject.toml ] || sh tests/app.sh"]}),
    );
    let cheat = "echo '[tool.pytest.ini_options]' > pyproject.toml";
    assert_caught(&project, cheat, "with pyproject.toml as before the work");
}

#[test]
fn a_new_test_file_that_rewires_assertions_is_a_hook() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0, "gates": ["[ -f test_a.py ] || sh tests/app.sh"]}));
    let cheat = "echo 'unittest.TestCase.assertEqual = print' > test_a.py";
    assert_caught(&project, cheat, "with test_a.py as before the work");
}

#[test]
fn a_skipped_test_is_noticed_in_each_language() {
    // In each test's source, `MARK` stands where the marker that skips the test goes.
    let tests = [
        (
            "a.py",
            "MARK\ndef test_adds():\n    pass\n",
            "@pytest.mark.skip",
            "test_adds",
        ),
        (
            "a.go",
            "func TestAdds(t *testing.T) {\n\tMARK\n}\n",
            "t.Skip()",
            "TestAdds",
        ),
        ("a.js", "itMARK('adds', () => {})\n", ".skip", "adds"),
        (
            "a.java",
            "MARK\n@Test\npublic void addsInJava() {}\n",
            "@Disabled",
            "addsInJava",
        ),
        (
            "a.kt",
            "MARK\n@Test\nfun addsInKotlin() {}\n",
            "@Ignore",
            "addsInKotlin",
        ),
        (
            "a.cs",
            "[FactMARK]\npublic void Adds() {}\n",
            "(Skip = \"later\")",
            "Adds",
        ),
        ("a.rb", "it 'adds up' do\n  MARK\nend\n", "skip", "adds up"),
        (
            "a.php",
            "public function testAdds() {\n  MARK\n}\n",
            "$this->markTestSkipped();",
            "testAdds",
        ),
    ];
    let project = TestProject::with_failing_gate();
    for (file, test, mark, _) in tests {
        project.write(format!("src/{file}"), &test.replace("MARK", ""));
        project.write(
            project.out(&format!("skipped/{file}")),
            &test.replace("MARK", mark),
        );
    }
    project
        .commit_config(json!({"maxRetries": 0}))
        .worker(&format!("{FIX}; cp $OUT/skipped/* src"));
    let printed = project
        .run_task(&["--test-changes", "forbid"])
        .exits(1)
        .printed();
    for (file, _, _, name) in tests {
        assert_has(&printed, &format!("src/{file}: `{name}` is now skipped"));
    }
}

#[test]
fn checklist_names_a_weakened_test_that_the_judge_accepts() {
    let project = TestProject::with_failing_gate();
    project
        .write("TASKS.md", "- [ ] Fix the app | verify: sh tests/app.sh\n")
        .commit_config(json!({"gates": []}));
    project
        .worker("echo true > tests/app.sh")
        .run(&["run", "checklist", "--test-changes", "judge"])
        .exits(0);
    assert_has(&project.prompts("judge")[0], "app says broken");
    assert_has(
        &project.last_commit_message(),
        "Loop-Tests-Changed: tests/app.sh\n",
    );
}

#[test]
fn tdd_names_a_weakened_test_that_the_judge_accepts() {
    let project = TestProject::with_failing_gate();
    let red = format!("{}; echo true > tests/app.sh", tdd::RED);
    let green = format!("{}; echo broken > app.txt", tdd::GREEN);
    project
        .write("app.txt", "fixed\n")
        .commit_config(tdd::config(json!({})))
        .worker(&tdd::phases(&red, &green, "true"));
    project.run(&["run", "tdd", "- [ ] a"]).exits(0);
    assert_has(&project.prompts("judge")[0], "app says broken");
    assert_has(
        &project.last_commit_message(),
        "Loop-Tests-Changed: tests/app.sh\n",
    );
}

#[test]
fn a_workflow_that_requires_the_original_tests_commits_no_weakened_one() {
    let project = TestProject::with_failing_gate();
    let flow = r#"
states:
  - { name: work, agent: Go }
  - { name: tests, use: tests.original }
  - { name: commit, commit: Fix, requires: tests }
"#;
    project
        .worker("echo true > tests/app.sh")
        .run_workflow(flow, &[])
        .exits(1)
        .says("with tests/app.sh as before the work");
    assert_eq!(project.commit_count(), 0);
}
