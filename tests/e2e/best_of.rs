//! Tests of the built-in `best-of` workflow.

use crate::harness::{TestProject, assert_has, assert_lacks};

const BEST_OF: [&str; 9] = [
    "run",
    "best-of",
    "Fix the app",
    "--candidate",
    "cmd:one",
    "--candidate",
    "cmd:two",
    "--candidate",
    "cmd:three",
];

/// Creates a project with three candidates, of which `one` runs `script` and the others pass. Its
/// judge picks the second of the attempts that it is shown.
fn project_with_candidates(script: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .agent("one", script)
        .agent("two", "echo fixed by two > app.txt")
        .agent("three", "echo fixed by three > app.txt")
        .judge(r#"echo '{"criteria_met": true, "reason": "It is simpler.", "winner": 2}'"#);
    project
}

#[test]
fn only_the_attempt_that_the_judge_picks_lands() {
    let project = project_with_candidates("echo fixed by one > app.txt");
    let commits = project.commit_count();
    let ran = project
        .run(&BEST_OF)
        .exits(0)
        .says("The attempt of cmd:two landed");
    assert_eq!(project.commit_count(), commits + 1);
    assert_eq!(
        project.sh("cat app.txt; git status --porcelain"),
        "fixed by two"
    );
    assert_lacks(&ran.printed(), "✗");
    assert_eq!(project.warnings(), "");
}

#[test]
fn an_attempt_that_fails_a_check_is_not_shown_to_the_judge() {
    let project = project_with_candidates("echo still broken > app.txt");
    project.run(&BEST_OF).exits(0);
    assert_lacks(&project.prompts("judge").pop().unwrap(), "still broken");
    assert_eq!(project.read("app.txt"), "fixed by three\n");
}

#[test]
fn the_winner_waits_for_the_users_uncommitted_edit_of_the_same_file() {
    let project = project_with_candidates("echo fixed by one > app.txt");
    project.write("app.txt", "mine\n");
    let ran = project.run(&[&BEST_OF[..], &["--allow-dirty"]].concat());
    assert_has(&ran.printed(), "Commit or stash yours");
    assert_eq!(project.read("app.txt"), "mine\n");
    project.sh("git stash -q");
    project.run(&["resume"]).exits(0);
    assert_eq!(project.sh("git show HEAD:app.txt"), "fixed by two");
}

#[test]
fn the_users_other_uncommitted_files_stay_out_of_the_commit() {
    let project = project_with_candidates("echo fixed by one > app.txt");
    project.write("notes.txt", "mine\n").run(&BEST_OF).exits(0);
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_eq!(project.read("notes.txt"), "mine\n");
}

#[test]
fn an_unknown_candidate_is_refused_before_any_attempt() {
    let project = project_with_candidates("true");
    project
        .run(&[&BEST_OF[..], &["--candidate", "clade"]].concat())
        .exits(2)
        .says("clade");
    assert!(project.prompts("one").is_empty());
}

#[test]
fn what_the_attempts_wrote_to_the_vault_is_committed() {
    let project = project_with_candidates("echo 'BLOCKED: no idea'");
    project.init_vault().run(&BEST_OF).exits(0);
    assert_eq!(project.sh("git status --porcelain"), "");
}
