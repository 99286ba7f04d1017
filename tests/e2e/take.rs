//! Tests of `loopcraft take`.

use serde_json::json;

use crate::backlog::run_backlog;
use crate::harness::{HOLD, TestProject, assert_has, assert_lacks};
use crate::night::{WORKER, checkout_state, night, results, with_boxes};

fn subjects_since_start(project: &TestProject) -> String {
    project.sh("git log --reverse --format=%s --grep='^Loop-Run'")
}

#[track_caller]
fn assert_audit_passes(project: &TestProject, since: &str) {
    project
        .run(&["audit", "--strict", &format!("{since}..HEAD")])
        .exits(0);
}

#[track_caller]
fn assert_nothing_is_left(project: &TestProject) {
    assert_lacks(&project.sh("git worktree list; git branch"), "take/");
}

#[test]
fn two_items_of_three_are_taken_with_a_prerequisite_and_pass_the_audit() {
    let project = night(&["Make a", "Make b", "Use a <- Make a", "Make c"], 0);
    let start = project.sh("git rev-parse HEAD");
    project
        .run(&["take", "4", "3"])
        .exits(0)
        .says("1. Make a (a prerequisite)");
    assert_eq!(subjects_since_start(&project), "Make a\nUse a\nMake c");
    assert_audit_passes(&project, &start);
    assert_eq!(results(&project), "taken done taken taken");
    assert_eq!(project.sh("git status --porcelain"), "");
    assert_nothing_is_left(&project);
}

#[test]
fn taking_everything_keeps_the_nights_own_commits() {
    let project = night(&["Make a", "Make b"], 0);
    let branch = project.status()["branch"].as_str().unwrap().to_owned();
    project.run(&["take", "--all"]).exits(0);
    assert_eq!(
        project.sh("git rev-parse HEAD"),
        project.sh(&format!("git rev-parse {branch}"))
    );
    project.run(&["take", "1"]).exits(0).says("nothing to take");
}

#[test]
fn an_item_that_was_cherry_picked_counts_as_taken() {
    let project = night(&["Make a", "Make b"], 0);
    project.sh("git cherry-pick $(git branch --list 'loop-run/*' --format='%(refname)')");
    assert_eq!(results(&project), "done taken");
}

#[test]
fn uncommitted_work_in_other_files_stays_as_it_is() {
    let project = night(&["Make a"], 0);
    project.sh("echo staged > app.txt; git add app.txt; echo edited > app.txt; echo new > mine");
    let mine = "git status --porcelain; git diff; git diff --cached; cat mine";
    let before = project.sh(mine);
    project.run(&["take", "1"]).exits(0);
    assert_eq!(project.sh(mine), before);
    assert_eq!(project.read("a"), "made\n");
}

#[test]
fn uncommitted_work_in_an_items_files_refuses_it() {
    let project = night(&["Append a"], 0);
    project.write("shared.txt", "mine\n");
    let before = checkout_state(&project);
    project.run(&["take", "1"]).exits(2).says("M shared.txt");
    assert_eq!(checkout_state(&project), before);
    assert_nothing_is_left(&project);
}

#[test]
fn an_ignored_file_of_the_users_is_not_overwritten() {
    let project = night(&["Make a"], 0);
    project.sh("echo a > .git/info/exclude; echo mine > a");
    project
        .run(&["take", "1"])
        .exits(3)
        .says("cannot update your checkout");
    assert_eq!(project.read("a"), "mine\n");
    project.sh("rm a");
    project.run(&["resume"]).exits(0);
    assert_eq!(project.read("a"), "made\n");
}

/// Makes a night whose second item conflicts with a commit that the user has made since.
fn night_with_a_conflict() -> TestProject {
    let project = night(&["Make a", "Append b"], 0);
    project.write("shared.txt", "mine\n").commit_all();
    project
}

#[test]
fn a_conflict_changes_nothing() {
    let project = night_with_a_conflict();
    let before = checkout_state(&project);
    project
        .run(&["take", "1", "2"])
        .exits(3)
        .says("shared.txt")
        .says("Have an agent resolve that");
    assert_eq!(checkout_state(&project), before);
    project
        .run(&["answer", "no"])
        .exits(1)
        .says("Nothing was taken");
    assert_eq!(checkout_state(&project), before);
    assert_eq!(results(&project), "done done");
    assert_nothing_is_left(&project);
}

#[test]
fn an_agent_resolves_a_conflict_and_the_checks_run_again() {
    let project = night_with_a_conflict();
    let start = project.sh("git rev-parse HEAD");
    project.worker("cp shared.txt $OUT/saw; printf 'mine\\nb\\n' > shared.txt");
    project.run(&["take", "2"]).exits(3);
    project
        .run(&["answer", "yes"])
        .exits(0)
        .says("changed by an agent");
    assert_has(&project.read(project.out("saw")), "mine\n=======\nb\n");
    assert_has(&project.prompts("judge")[2], "Append b");
    assert_has(&project.last_commit_message(), "Loop-Item: append-b-");
    assert_audit_passes(&project, &start);
    assert_eq!(results(&project), "done taken");
}

#[test]
fn a_conflict_marker_never_reaches_the_branch() {
    let project = night_with_a_conflict();
    let before = checkout_state(&project);
    project.worker("touch other");
    project
        .run(&["take", "2", "--resolve"])
        .exits(1)
        .says("Nothing was taken");
    assert_eq!(checkout_state(&project), before);
}

#[test]
fn an_item_that_fails_the_gates_on_the_users_branch_is_not_taken() {
    let project = night(&["Make a"], 0);
    project.write("tests/app.sh", "test ! -e a\n").commit_all();
    project
        .run(&["take", "1"])
        .exits(3)
        .says("`sh tests/app.sh` exited 1");
    assert!(!project.exists("a"));
}

#[test]
fn a_branch_that_moves_during_the_gates_is_left_alone() {
    let project = night(&["Make a"], 0);
    project.write("tests/app.sh", HOLD).commit_all();
    let running = project.spawn(&["take", "1"]);
    project.wait_for("held");
    project.write("mine", "").commit_all();
    let before = checkout_state(&project);
    project
        .release(running)
        .exits(1)
        .says("take the items again");
    assert_eq!(checkout_state(&project), before);
    assert_eq!(results(&project), "done");
}

#[test]
fn an_item_that_is_not_done_is_refused() {
    let project = night(&["Ask a", "Break b", "Make c"], 1);
    project
        .run(&["take", "1", "3"])
        .exits(2)
        .says("item 1 (Ask a) has a question");
    project
        .run(&["take", "2"])
        .exits(2)
        .says("item 2 (Break b) is blocked");
    assert_eq!(subjects_since_start(&project), "");
}

#[test]
fn only_the_lessons_of_the_taken_items_come_along() {
    let project = with_boxes(&["Make a1", "Make b1"], json!({"maxRetries": 1}));
    let lesson = r#"name=$(grep -o 'Make [ab]1' $PROMPT | head -1 | cut -c6-); echo "{\"title\": \"lesson-$name\", \"category\": \"pattern\", \"tags\": [], \"diagnosis\": \"d\", \"rule\": \"r\", \"command\": \"\", \"expected\": \"\", \"merge_into\": \"\"}""#;
    project.init_vault().worker(&format!(
        "if [ $LOOPCRAFT_STATE = investigate ]; then {lesson}; elif [ $LOOPCRAFT_VISIT = 1 ]; \
         then touch RED; else rm RED; {WORKER}; fi"
    ));
    run_backlog(&project, &[]).exits(0);
    let start = project.sh("git rev-parse HEAD");
    project.run(&["take", "2"]).exits(0);
    let vault = project.sh("git ls-files .loop/memory; git show HEAD:.loop/memory/INDEX.md");
    assert_has(&vault, "notes/lesson-b1.md");
    assert_lacks(&vault, "lesson-a1");
    assert_audit_passes(&project, &start);
    project.run(&["memory", "check"]).exits(0);
}

#[test]
fn a_lone_task_in_a_worktree_is_one_item() {
    let project = TestProject::with_failing_gate();
    project.run_task(&["--isolated"]).exits(0);
    project.run(&["take"]).exits(0);
    assert_eq!(project.read("app.txt"), "fixed\n");
}

#[test]
fn a_task_in_the_checkout_has_nothing_to_take() {
    let project = TestProject::with_failing_gate();
    project.run_task(&[]).exits(0);
    project
        .run(&["take"])
        .exits(2)
        .says("worked in your checkout");
}

#[test]
fn an_agent_cannot_take_an_item() {
    let project = with_boxes(&["Make a", "Make b"], json!({}));
    let take = format!(
        "cd '{}' && {} take 1 2> $OUT/refusal",
        project.dir.display(),
        crate::harness::BINARY
    );
    project.worker(&format!("{WORKER}; [ $CALL = 1 ] || ({take}) || true"));
    run_backlog(&project, &[]).exits(0);
    assert_has(&project.read(project.out("refusal")), "a person's decision");
    assert!(!project.exists("a"));
}

#[test]
#[cfg(debug_assertions)]
fn it_survives_a_kill_at_any_write() {
    let project = night(&["Make a", "Make b", "Use b <- Make b"], 0);
    let start = project.sh("git rev-parse HEAD");
    let kills = project.kill_at_writes(11, &["take", "3"], 0, |project| {
        assert_eq!(subjects_since_start(project), "Make b\nUse b");
        assert_eq!(project.sh("git status --porcelain"), "");
        assert_eq!(results(project), "done taken taken");
        assert_audit_passes(project, &start);
        project.sh(&format!("git reset -q --hard {start}"));
    });
    assert!(kills > 5, "{kills}");
}

#[test]
fn an_item_that_was_reverted_is_not_taken_and_can_be_taken_again() {
    let project = night(&["Make a", "Make b"], 0);
    project.run(&["take", "--all"]).exits(0);
    project.sh("git revert --no-edit HEAD^");
    assert_eq!(results(&project), "done taken");
    project.run(&["take", "1"]).exits(0);
    assert_eq!(project.read("a"), "made\n");
    assert_eq!(results(&project), "taken taken");
}

#[test]
fn all_leaves_out_what_depends_on_a_rejected_item_until_another_night_has_done_that() {
    let project = night(&["Make a", "Use a <- Make a", "Make b"], 0);
    let first = project.status()["id"].as_str().unwrap().to_owned();
    project.run(&["reject", "1"]).exits(0);
    project.run(&["take", "--all"]).exits(0);
    assert_eq!(results(&project), "rejected done taken");
    project.worker("echo better > a");
    run_backlog(&project, &[]).exits(0);
    project.run(&["take", "1"]).exits(0);
    project.run(&["take", &first, "2"]).exits(0);
    assert_eq!(project.sh("cat a uses-a"), "better\nmade");
}

#[test]
fn a_refusal_does_not_become_the_latest_run() {
    let project = night(&["Break a"], 1);
    project.run(&["take", "1"]).exits(2);
    assert_eq!(project.status()["workflow"], "backlog");
}
