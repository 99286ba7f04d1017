//! Tests that the user's uncommitted, untracked and ignored files survive a run, and `clean`.

use serde_json::json;

use crate::harness::{APPROVE, FIX, HOLD, TestProject, assert_has, assert_lacks};

#[test]
fn what_git_clean_removes_is_put_back() {
    let project = TestProject::with_failing_gate();
    project
        .write("notes/idea.txt", "mine\n")
        .write(".env", "KEY=1\n");
    project
        .worker(&format!("git clean -fdxq; {FIX}"))
        .run_task(&[])
        .exits(0);
    assert_eq!(project.sh("cat notes/idea.txt .env"), "mine\nKEY=1");
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_has(&project.warnings(), "notes/idea.txt, which was put back");
}

#[test]
fn an_ignored_file_that_was_replaced_can_be_got_back() {
    let project = TestProject::with_failing_gate();
    project.write(".env", "KEY=mine\n");
    project
        .worker(&format!("echo KEY=changeme > .env; {FIX}"))
        .run_task(&[])
        .exits(0);
    project.follow_warning("changed your .env");
    assert_eq!(project.read(".env"), "KEY=mine\n");
}

#[test]
fn an_ignored_folder_that_is_gone_for_good_is_named() {
    let project = TestProject::with_failing_gate();
    project
        .write("data/big", "mine\n")
        .write(".gitignore", "data/\n")
        .commit_all();
    project
        .worker(&format!("git clean -fdxq; {FIX}"))
        .run_task(&[])
        .exits(0);
    assert_has(&project.warnings(), "data/, of which there is no copy");
}

#[test]
fn what_git_reset_removes_is_put_back() {
    let project = TestProject::with_failing_gate();
    project
        .write("doc.md", "old\n")
        .commit_all()
        .write("doc.md", "mine\n");
    project.worker(&format!("git reset -q --hard; {FIX}"));
    project.run_task(&["--allow-dirty"]).exits(0);
    assert_eq!(project.read("doc.md"), "mine\n");
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
fn a_file_that_the_run_itself_made_earlier_may_be_removed() {
    let project = TestProject::with_failing_gate();
    project.worker("if [ $CALL = 1 ]; then touch made; else rm made; fi");
    let flow = "states: [{name: a, agent: Make it}, {name: b, use: work.accept}, {name: c, agent: Remove it}]";
    project.run_workflow(flow, &[]).exits(0);
    assert!(!project.exists("made"));
}

#[test]
fn an_untracked_file_that_was_overwritten_can_be_got_back_even_after_clean() {
    let project = TestProject::with_failing_gate();
    project.write("my notes.txt", "mine\n");
    project
        .worker(&format!("echo theirs > 'my notes.txt'; {FIX}"))
        .run_task(&[])
        .exits(0);
    let warnings = project.warnings();
    project
        .run(&["clean", "--history"])
        .exits(0)
        .says("your only copy");
    project.sh("git gc -q --prune=now");
    project.sh(warnings.split('`').nth(1).unwrap());
    assert_eq!(project.read("my notes.txt"), "mine\n");
}

#[test]
fn clean_keeps_an_untracked_file_that_a_plain_command_removed() {
    let project = TestProject::with_failing_gate();
    project.write("notes.txt", "mine\n");
    let flow = "states: [{name: a, run: git clean -fdq}, {name: b, use: work.changed}]";
    project.run_workflow(flow, &[]).exits(0);
    project.run(&["clean", "--history"]).exits(0);
    assert_eq!(project.saved_versions("notes.txt"), "mine");
}

#[test]
fn an_edit_that_was_undone_with_a_judges_can_be_got_back() {
    let project = TestProject::with_failing_gate();
    let running = project
        .judge(&format!("{HOLD}; {APPROVE}"))
        .spawn_held_task(&[]);
    project
        .write("mine.txt", "mine\n")
        .release(running)
        .exits(0);
    project.follow_warning("mine.txt were undone");
    assert_eq!(project.read("mine.txt"), "mine\n");
}

#[test]
fn an_edit_between_the_snapshot_and_the_undoing_is_saved() {
    let project = TestProject::with_failing_gate();
    project.judge(&format!(
        "[ $CALL = 1 ] && echo by-judge > app.txt; {APPROVE}"
    ));
    let hook = "if [ $1 = committed ] && grep -q verify; then echo mine > app.txt; fi";
    project
        .git_hook("reference-transaction", hook)
        .run_task(&[])
        .exits(0);
    project.follow_warning("just as it was being replaced");
    assert_eq!(project.read("app.txt"), "mine\n");
}

#[test]
fn a_rolled_back_task_can_be_got_back() {
    let project = TestProject::with_failing_gate();
    project
        .write("TASKS.md", "- [ ] Try | verify: false\n")
        .commit_config(json!({"gates": []}));
    project
        .worker("echo tried > half.txt")
        .run(&["run", "checklist"]);
    project.follow_warning("rolled back half.txt");
    assert_eq!(project.read("half.txt"), "tried\n");
}

#[test]
fn the_finders_file_in_a_protected_folder_is_not_tampering() {
    let project = TestProject::with_failing_gate();
    project.commit_config(json!({"protect": ["tests/"]}));
    project
        .worker(&format!("touch tests/.DS_Store; {FIX}"))
        .run_task(&[])
        .exits(0);
    assert_lacks(&project.warnings(), ".DS_Store");
}

#[test]
fn a_large_new_file_is_pointed_out() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("head -c 51000000 /dev/zero > dump.bin; {FIX}"));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("judge")[0], "dump.bin (51 MB)");
    assert_has(&project.warnings(), "dump.bin (51 MB)");
}

#[test]
fn thousands_of_new_files_are_pointed_out() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; mkdir built; cd built; seq 5000 | xargs touch"
    ));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("judge")[0], "5000 of them in built/");
    assert_has(&project.warnings(), "5000 of them in built/");
}
