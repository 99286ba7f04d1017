//! Tests of how each built-in workflow treats tests that failed before the work, and of how
//! it honours `tests.strict`.

use serde_json::{Value, json};

use crate::harness::{APPROVE, TestProject, assert_has, assert_lacks};
use crate::tdd;

const GATE: &str = "sh run-tests.sh";
/// A test runner that runs each script in `tests/`, and writes the results as JUnit XML.
const RUNNER: &str = r#"echo >> "$OUT/runs"; code=0
echo '<testsuite name="all">' > report.xml
for test in tests/*.sh; do
  if sh "$test"; then result=; else result='<failure message="IT-FAILS"/>'; code=1; fi
  echo "<testcase name=\"$(basename "$test" .sh)\">$result</testcase>" >> report.xml
done
echo '</testsuite>' >> report.xml
exit $code
"#;
/// A judge script that refuses known failures, and approves of anything else.
const REFUSE_KNOWN: &str = r#"if grep -q 'go on failing?' $PROMPT
then echo '{"criteria_met": false, "reason": "THE-TASK-IS-TO-FIX-IT"}'
else echo '{"criteria_met": true, "reason": "fine"}'; fi"#;

/// Creates a project in which the test `app` fails until `app.txt` says "fixed", and the test
/// `other` passes until there is a file `spoilt`. Its worker adds a file that has no effect.
fn with_known_failure(tests: &Value) -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write("run-tests.sh", RUNNER)
        .write(".gitignore", "report.xml\n")
        .write("tests/other.sh", "test ! -e spoilt\n")
        .write("TODO.md", "- Make a\n- Make b\n")
        .commit_config(json!({
            "gates": [{"run": GATE, "report": "report.xml"}],
            "tests": tests,
            "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:false"},
        }))
        .worker("touch part$CALL");
    project
}

fn with_policy(policy: &str) -> TestProject {
    with_known_failure(&json!({"known_failures": policy, "author": "none"}))
}

fn gate_runs(project: &TestProject) -> usize {
    project.read(project.out("runs")).len()
}

#[test]
fn a_judge_may_accept_a_known_failure_in_a_task() {
    let project = with_policy("judge");
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("worker")[0], "a judge decides");
    let [excuse, verify] = project.prompts("judge").try_into().unwrap();
    assert_has(&excuse, "IT-FAILS");
    assert_has(&verify, "Accepted as known failures");
    assert_has(&project.last_commit_message(), "Loop-Known-Failures: ");
}

#[test]
fn a_refused_known_failure_goes_back_to_the_worker_with_the_test() {
    let project = with_policy("judge");
    project
        .worker("touch part; [ $CALL = 1 ] || echo fixed > app.txt")
        .judge(REFUSE_KNOWN);
    project.run_task(&[]).exits(0);
    let prompt = &project.prompts("worker")[1];
    assert_has(prompt, "THE-TASK-IS-TO-FIX-IT");
    assert_has(prompt.split_once("<failing-tests>").unwrap().1, "IT-FAILS");
    assert_lacks(&project.last_commit_message(), "Loop-Known-Failures");
}

#[test]
fn no_judge_is_asked_to_excuse_a_new_failure() {
    let project = with_policy("judge");
    project.worker("echo $CALL > spoilt").run_task(&[]).exits(1);
    assert!(project.prompts("judge").is_empty());
}

#[test]
fn a_checklist_goes_on_past_a_known_failure() {
    let project = with_policy("judge");
    let tasks = "- [ ] One | verify: test -f part1\n- [ ] Two | verify: test -f part2\n";
    project.write("TASKS.md", tasks).commit_all();
    project.run(&["run", "checklist"]).exits(0).says("2 done");
    assert_has(&project.prompts("worker")[1], "may go on failing");
    assert_has(&project.last_commit_message(), "Loop-Known-Failures: ");
}

#[test]
fn a_tasks_own_check_is_never_excused_even_if_it_is_a_gate() {
    let project = with_policy("allow");
    let tasks = format!("- [ ] Fix the app | verify: {GATE}\n");
    project.write("TASKS.md", &tasks).commit_all();
    project.run(&["run", "checklist"]).exits(1);
    assert!(project.read("TASKS.md").starts_with("- [!]"));
}

#[test]
fn the_check_of_a_finished_task_is_never_excused() {
    let project = with_policy("allow");
    let tasks = format!("- [x] Fix the app | verify: {GATE}\n- [ ] Make a part\n");
    project.write("TASKS.md", &tasks).commit_all();
    let ran = project.run(&["run", "checklist"]);
    ran.exits(3).says("red from the start");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_green_checklist_runs_its_gate_once_at_the_start_and_once_for_each_attempt() {
    let project = with_policy("forbid");
    let tasks = "- [ ] One\n- [ ] Two | verify: test -f part2\n- [ ] Three\n";
    project
        .write("app.txt", "fixed\n")
        .write("TASKS.md", tasks)
        .commit_all();
    project.run(&["run", "checklist"]).exits(0);
    assert_eq!(gate_runs(&project), 4);
}

#[test]
fn a_backlog_lands_parallel_items_past_a_known_failure() {
    let project = with_policy("judge");
    let ran = project.run(&["run", "backlog", "--file", "TODO.md", "--parallel", "2"]);
    ran.exits(0).says("done 2");
    assert_eq!(project.prompts("worker").len(), 2);
}

#[test]
fn a_backlog_still_pauses_if_known_failures_are_forbidden() {
    let project = with_policy("forbid");
    let ran = project.run(&["run", "backlog", "--file", "TODO.md"]);
    ran.exits(3).says("red before any work").says("IT-FAILS");
    assert!(project.prompts("worker").is_empty());
}

#[test]
fn one_flaky_failure_does_not_pause_a_backlog() {
    let project = with_policy("forbid");
    let flaky = "test -e $OUT/ran || { touch $OUT/ran; exit 1; }";
    project.write("tests/app.sh", flaky).commit_all();
    let ran = project.run(&["run", "backlog", "--file", "TODO.md"]);
    ran.exits(0).says("done 2");
}

#[test]
fn tdd_tells_its_own_red_test_from_a_known_failure() {
    let project = with_policy("judge");
    project
        .worker(&tdd::phases(tdd::RED, tdd::GREEN, "true"))
        .judge(APPROVE);
    project.run(&["run", "tdd", "- [ ] a\n- [ ] b"]).exits(0);
    assert_eq!(project.last_commit_files(), "b tests/b.sh");
    assert_has(&project.last_commit_message(), "Loop-Known-Failures: ");
    assert_eq!(project.prompts("judge").len(), 4);
}

#[test]
fn a_plans_check_is_never_excused_even_if_it_is_a_gate() {
    let project = with_policy("allow");
    let arguments = [
        "run",
        "plan",
        "Fix it",
        "--check",
        GATE,
        "--max-iterations=1",
    ];
    project.run(&arguments).exits(1);
    assert!(project.prompts("judge").is_empty());
}

/// Creates a project with `tests.strict`, in which the worker's first attempt passes the gate only
/// because of an ignored file. Its second attempt passes without that file.
fn with_strict_tests() -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", "build/\n")
        .write("build/needed", "")
        .write("TASKS.md", "- [ ] Make a part\n")
        .commit_config(json!({
            "gates": ["test ! -e part || test -e needed || test -e build/needed"],
            "tests": {"strict": true},
        }))
        .worker("touch part; [ $CALL = 1 ] || touch needed");
    project
}

#[test]
fn a_task_that_fails_in_a_clean_checkout_goes_back_to_the_worker() {
    let project = with_strict_tests();
    project.run_task(&[]).exits(0);
    assert_eq!(project.last_commit_files(), "needed part");
    assert_eq!(project.prompts("judge").len(), 1);
}

#[test]
fn a_checklist_task_that_fails_in_a_clean_checkout_goes_back_to_the_worker() {
    let project = with_strict_tests();
    project.run(&["run", "checklist"]).exits(0);
    assert_has(&project.last_commit_files(), "needed part");
}
