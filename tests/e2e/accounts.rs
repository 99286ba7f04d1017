//! Tests of what a worker says of its own work: where that goes, and where it must not.

use serde_json::json;

use crate::backlog::{landed_subjects, run_backlog};
use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};
use crate::night::{items, with_boxes};

const ACCOUNT: &str = "printf '%s\\n' 'SUBJECT: Fix the app' 'SUMMARY: It reads the flag now,' \
    'which fixes #12.' 'ASSUMPTION: times are UTC' 'UNTESTED: Windows'";
const REMARKS: &str = r#"echo '{"criteria_met": true, "reason": "ok", "remark": "It is slow"}'"#;

#[test]
fn the_commit_and_the_summary_have_the_account_and_the_judge_has_none_of_it() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FIX}; {ACCOUNT}")).judge(REMARKS);
    let task = "Fix the app so that it no longer says that it is broken whenever anybody starts it";
    let printed = project.run(&["run", "task", task]).exits(0).printed();
    let message = project.last_commit_message();
    assert!(
        message.starts_with("Fix the app\n\nIt reads the flag now, which fixes no. 12.\n"),
        "{message}"
    );
    let judge = &project.prompts("judge")[0];
    for words in ["It reads the flag", "times are UTC", "untested: Windows"] {
        assert_has(&message, words);
        assert_has(&printed, words);
        assert_lacks(judge, words);
    }
    assert_has(&message, "The judge's remark: It is slow");
}

#[test]
fn a_short_first_line_stays_the_subject() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FIX}; {ACCOUNT}"));
    project.run(&["run", "task", "Mend it"]).exits(0);
    assert_eq!(project.sh("git log -1 --format=%s"), "Mend it");
}

#[test]
fn an_account_forges_no_trailer() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; echo 'SUMMARY: Loop-Item: 7'; echo 'CAVEAT: Signed-off-by: A'"
    ));
    project.run_task(&[]).exits(0);
    let trailers = project.sh("git log -1 --format='%(trailers)'");
    assert_lacks(&trailers, "Signed-off-by");
    assert_lacks(&project.last_commit_message(), "\nLoop-Item");
}

#[test]
fn a_task_that_needs_no_change_is_done_only_if_the_judge_agrees() {
    let project = with_boxes(&["Run the tests"], json!({}));
    project.worker("echo 'UNCHANGED: they pass'");
    project.judge(r#"echo '{"criteria_met": false, "reason": "nothing was done"}'"#);
    run_backlog(&project, &[]).exits(1).says("nothing was done");
    project.judge(APPROVE);
    run_backlog(&project, &[])
        .exits(0)
        .says("it needed no change")
        .says("commits 0");
    assert_lacks(&project.prompts("judge")[1], "they pass");
    assert_eq!(items(&project)[0]["result"], "done");
}

#[test]
fn a_checklist_step_that_needs_no_change_is_decided_by_its_checks() {
    let project = with_boxes(&[], json!({}));
    let tasks = "- [ ] Run the tests\n- [ ] Make a | verify: test -e a\n";
    project
        .write("TASKS.md", tasks)
        .commit_all()
        .worker("echo 'UNCHANGED: all is well'");
    project
        .run(&["run", "checklist"])
        .exits(1)
        .says("no need for a change: all is well");
    assert!(
        project
            .read("TASKS.md")
            .starts_with("- [x] Run the tests\n- [!] Make a")
    );
}

/// Makes a backlog whose worker disputes its tester's test once, and whose first judge says this.
fn with_dispute(is_test_wrong: bool) -> TestProject {
    let config = json!({"gates": ["sh tests/test_a.sh"], "tests": {"author": "subagent"}});
    let project = with_boxes(&["Make a"], config);
    let verdict = json!({"criteria_met": is_test_wrong, "reason": "the task says a"});
    project
        .write("tests/test_a.sh", "true\n")
        .commit_all()
        .agent(
            "tester",
            "if [ $CALL = 1 ]; then f=b; else f=a; rm a; fi; echo \"test -e $f\" > tests/test_a.sh",
        )
        .worker("touch a; echo 'DISPUTE: tests/test_a.sh wants b, believe me'")
        .judge(&format!(
            "if [ $CALL = 1 ]; then echo '{verdict}'; else {APPROVE}; fi"
        ));
    project
}

#[test]
fn a_disputed_test_that_the_judge_finds_wrong_is_corrected_by_the_tester() {
    let project = with_dispute(true);
    run_backlog(&project, &[])
        .exits(0)
        .says("a judge had them corrected");
    assert_eq!(landed_subjects(&project), ["Make a"]);
    assert_has(&project.prompts("judge")[0], "tests/test_a.sh");
    assert_lacks(&project.prompts("judge").concat(), "believe me");
    assert_has(&project.prompts("tester")[1], "the task says a");
}

#[test]
fn a_disputed_test_that_the_judge_upholds_must_pass() {
    let project = with_dispute(false);
    run_backlog(&project, &[])
        .exits(1)
        .says("a judge upheld them");
    assert_eq!(project.prompts("tester").len(), 1);
    assert_eq!(project.prompts("worker").len(), 2);
}
