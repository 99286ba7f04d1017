//! Tests of the built-in `review` workflow.

use crate::harness::{FIX, TestProject, assert_has, assert_lacks};

/// A judge script that passes every question, and gives every field that a built-in asks for.
pub const FINDS_NOTHING: &str =
    r#"echo '{"criteria_met": true, "reason": "fine", "findings": [], "problem": ""}'"#;

/// Creates a branch with one commit. Two reviewers report `new.txt:1`, which the second judge
/// confirms, and one reports `new.txt:9`, which it refutes.
fn branch_with_findings() -> TestProject {
    let project = TestProject::with_failing_gate_after("git init -q -b main");
    project.sh("git checkout -qb topic; echo risky > new.txt; git add -A; git commit -qm New");
    project.judge(&format!(
        r#"no() {{ echo "{{\"criteria_met\": false, \"reason\": \"r\", $1}}"; }}
        if grep -q 'free of bugs' $PROMPT; then
            no '"findings": [{{"place": "new.txt:1", "problem": "It overflows"}}, {{"place": "new.txt:9", "problem": "Imagined"}}]'
        elif grep -q 'change safe' $PROMPT; then
            no '"findings": [{{"place": "new.txt:1", "problem": "It is unchecked"}}]'
        elif grep -q '<place>new.txt:1<' $PROMPT; then no '"problem": "A long name overflows"'
        else {FINDS_NOTHING}; fi"#
    ));
    project
}

#[test]
fn a_clean_branch_is_done_with_no_cross_and_no_warning() {
    let project = branch_with_findings();
    project.judge(FINDS_NOTHING);
    let ran = project.run(&["run", "review"]).exits(0);
    assert_lacks(&ran.printed(), "✗");
    assert_eq!(project.warnings(), "");
    let prompts = project.prompts("judge");
    assert_eq!(prompts.len(), 3);
    assert!(prompts.iter().all(|prompt| prompt.contains("+risky")));
}

#[test]
fn findings_are_merged_and_only_the_confirmed_are_shown() {
    let project = branch_with_findings();
    let ran = project.run(&["run", "review", "main"]).exits(1);
    assert_has(&ran.printed(), "- new.txt:1: A long name overflows");
    assert_lacks(&ran.printed(), "Imagined");
    assert_lacks(&ran.printed(), "of 3 passed");
    let prompts = project.prompts("judge");
    assert_eq!(prompts.len(), 5);
    assert_has(&prompts[3], "It overflows");
    assert_has(&prompts[3], "It is unchecked");
}

#[test]
fn fix_fixes_the_confirmed_findings_through_task() {
    let project = branch_with_findings();
    project
        .worker(FIX)
        .run(&["run", "review", "--fix"])
        .exits(0);
    assert_has(&project.prompts("worker")[0], "A long name overflows");
    assert_has(&project.last_commit_message(), "Loop-Verified");
}

#[test]
fn a_branch_with_no_change_is_not_called_clean() {
    let project = branch_with_findings();
    project
        .run(&["run", "review", "HEAD"])
        .exits(1)
        .says("The review is not complete");
}

#[test]
#[cfg(debug_assertions)]
fn a_review_with_its_fix_survives_kills_throughout() {
    let project = branch_with_findings();
    let commits = project.commit_count();
    assert!(project.run_killed_within(90, &["run", "review", "--fix"], 0) > 3);
    assert_eq!(project.commit_count(), commits + 1);
}

#[test]
fn an_unknown_branch_is_refused() {
    branch_with_findings()
        .run(&["run", "review", "mian"])
        .exits(2)
        .says("`mian` is not a branch or a commit");
}
