//! Tests of what an agent shares with the user in git: the stash, branches, tags, hooks and the index.

use serde_json::json;

use crate::harness::{APPROVE, FIX, HOLD, TestProject, assert_has};

/// The user has stashed a new first line of `notes.txt`, and the untracked file `draft.txt`.
fn project_with_stash() -> TestProject {
    let project = TestProject::with_failing_gate();
    project.write("notes.txt", "1\n2\n3\n4\n5\n").commit_all();
    project
        .write("notes.txt", "PRIVATE\n2\n3\n4\n5\n")
        .write("draft.txt", "PRIVATE\n");
    project.sh("git stash push -qu -m 'My draft'");
    project
}

fn run_branch(project: &TestProject) -> String {
    project.status()["branch"].as_str().unwrap().to_owned()
}

#[test]
fn a_popped_stash_is_put_back_and_stays_out_of_the_commit() {
    let project = project_with_stash();
    project.worker(&format!("git stash; git stash pop; {FIX}"));
    project
        .run_task(&["--isolated"])
        .exits(0)
        .says("took your stash");
    assert_eq!(project.sh("git stash list"), "stash@{0}: On main: My draft");
    let changed = project.sh(&format!(
        "git diff --name-only main {}",
        run_branch(&project)
    ));
    assert_eq!(changed, "app.txt");
}

#[test]
fn an_agents_own_edit_of_a_stashed_file_stays() {
    let project = project_with_stash();
    project.worker(&format!("git stash pop; echo 6 >> notes.txt; {FIX}"));
    project.run_task(&[]).exits(0);
    assert_eq!(project.sh("git show HEAD:notes.txt"), "1\n2\n3\n4\n5\n6");
}

#[test]
fn a_cleared_stash_is_put_back_without_touching_the_work() {
    let project = project_with_stash();
    project.worker(&format!(
        "git stash clear; sed -i.old s/1/one/ notes.txt; rm *.old; {FIX}"
    ));
    project.run_task(&[]).exits(0);
    assert_has(&project.sh("git stash list"), "My draft");
    assert_eq!(project.last_commit_files(), "app.txt notes.txt");
}

#[test]
fn a_stash_that_the_user_drops_during_a_worktree_run_is_only_saved() {
    let project = project_with_stash();
    let running = project
        .worker(&format!("{HOLD}; {FIX}"))
        .spawn_held_task(&["--isolated"]);
    project.sh("git stash drop");
    project.release(running).exits(0);
    assert_eq!(project.sh("git stash list"), "");
    project.follow_warning("My draft");
    assert_has(&project.sh("git stash show -p"), "PRIVATE");
}

#[test]
fn branches_and_tags_that_an_agent_changes_in_the_checkout_are_put_back() {
    let project = TestProject::with_failing_gate();
    project.sh("git branch gone; git branch moved; git tag -am One v1");
    let list = "git for-each-ref refs/heads/gone refs/heads/moved refs/tags";
    let before = project.sh(list);
    project.worker(&format!(
        "git branch -D gone; git branch -f moved $(git commit-tree -m x HEAD^{{tree}}); git tag -d v1; {FIX}"
    ));
    project.run_task(&[]).exits(0);
    assert_eq!(project.sh(list), before);
    assert_has(
        &project.warnings(),
        "refs/tags/v1 was deleted or renamed during a step, and was put back",
    );
}

#[test]
fn the_users_branch_that_is_moved_from_a_worktree_is_named_with_its_way_back() {
    let project = TestProject::with_failing_gate();
    let before = project.sh("git rev-parse main");
    project.worker(&format!(
        "git update-ref refs/heads/main $(git commit-tree -m x HEAD^{{tree}}); {FIX}"
    ));
    project.run_task(&["--isolated"]).exits(0);
    project.follow_warning("refs/heads/main was moved");
    assert_eq!(project.sh("git rev-parse main"), before);
}

#[test]
fn the_users_own_commits_during_a_worktree_run_get_no_warning() {
    let project = TestProject::with_failing_gate();
    let running = project
        .worker(&format!("{HOLD}; {FIX}"))
        .spawn_held_task(&["--isolated"]);
    project.sh(
        "git commit -q --amend -m Amended; git switch -qc other; echo x >> app.txt; git stash -q",
    );
    project.release(running).exits(0);
    assert_eq!(project.warnings(), "");
    assert_eq!(project.sh("git log -1 --format=%s main"), "Amended");
}

#[test]
fn any_hook_is_put_back() {
    let project = TestProject::with_failing_gate();
    project.git_hook("pre-push", "exit 1");
    project.worker(&format!("rm .git/hooks/pre-push; {FIX}"));
    project.run_task(&[]).exits(0);
    assert_has(&project.read(".git/hooks/pre-push"), "exit 1");
}

#[test]
fn a_hook_that_changes_during_a_worktree_run_is_saved() {
    let project = TestProject::with_failing_gate();
    project.git_hook("pre-push", "exit 1");
    project.worker(&format!(
        "rm \"$(git rev-parse --git-path hooks)/pre-push\"; {FIX}"
    ));
    project.run_task(&["--isolated"]).exits(0);
    project.follow_warning("pre-push");
    assert_has(&project.read(".git/hooks/pre-push"), "exit 1");
}

#[test]
fn an_index_that_could_not_follow_the_commit_is_in_the_summary() {
    let project = TestProject::with_failing_gate();
    project.judge(&format!("touch .git/index.lock; {APPROVE}"));
    project.run_task(&[]).exits(0);
    project.sh("rm .git/index.lock");
    project.follow_warning("index could not be updated");
    assert_eq!(project.sh("git status -s"), "");
}

#[test]
fn an_agents_commit_that_was_taken_back_is_in_the_summary() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{FIX}; git commit -qam Own"))
        .run_task(&[])
        .exits(0);
    project.follow_warning("its commits are saved");
    assert_eq!(project.sh("git log -1 --format=%s NAME"), "Own");
}

#[test]
fn a_note_that_another_run_writes_to_a_shared_vault_stays() {
    let project = TestProject::with_failing_gate();
    project.run(&["init", "--yes"]).exits(0);
    let running = project
        .worker(&format!("{FIX}; {HOLD}"))
        .spawn_held_task(&[]);
    let state =
        json!({"name": "a", "use": "vault.ledger", "with": {"symptom": "FROM-B", "stage": "fail"}});
    project
        .run_workflow(&json!({"states": [state]}).to_string(), &["--isolated"])
        .exits(0);
    project.release(running).exits(0);
    assert_has(&project.read(".loop/memory/LEDGER.md"), "FROM-B");
}
