//! Tests of how the vault is committed, and of how two branches' vaults merge.

use serde_json::json;

use crate::harness::{TestProject, assert_has};
use crate::memory::{investigation_script, read_vault_file};

/// Runs a task that fails once, and so writes a note with this title, on a new branch from `main`.
fn night(project: &TestProject, name: &str, title: &str) {
    project.sh(&format!("git checkout -q -b {name} main"));
    let lesson = investigation_script(json!({"title": title, "rule": name}));
    project.worker(&format!(
        "case $LOOPCRAFT_STATE$LOOPCRAFT_VISIT in work1) echo 1 > {name} ;; \
         work2) echo fixed > app.txt ;; *) {lesson} ;; esac"
    ));
    project
        .run(&["run", "task", &format!("Write {name}")])
        .exits(0);
}

/// Returns a project whose vault is as release 0.1.0 made it, with no `.gitattributes`.
fn project_with_old_vault() -> TestProject {
    let project = TestProject::with_failing_gate();
    project
        .init_vault()
        .sh("git rm -q .loop/memory/.gitattributes");
    project.commit_all();
    project
}

fn merge_nights(project: &TestProject) {
    project.sh("git checkout -q main; git merge -q monday; git merge -q --no-edit tuesday");
}

#[test]
fn a_run_of_several_tasks_makes_one_vault_commit() {
    for calls in [
        "[{name: a, call: task, with: {task: One}}, {name: b, call: task, with: {task: Two}}]",
        "[{name: all, call: task, each: [One, Two], with: {task: '{{ item }}'}}]",
    ] {
        let project = TestProject::with_failing_gate();
        project.init_vault().worker("echo fixed $CALL > app.txt");
        project
            .run_workflow(&format!("states: {calls}"), &[])
            .exits(0);
        assert_eq!(
            project.sh("git log -4 --format=%s; git status --porcelain"),
            "docs: update the hand-off\nTwo\nOne\nSet up"
        );
    }
}

#[test]
fn a_vault_commit_that_a_hook_refuses_is_a_warning() {
    let project = TestProject::with_failing_gate();
    project
        .init_vault()
        .git_hook("commit-msg", "! grep -q ^docs \"$1\"");
    project.run_task(&[]).exits(0);
    assert_has(
        &project.warnings(),
        "the changes to the vault are in its files",
    );
}

#[test]
fn only_a_commit_of_the_vault_can_be_deferred() {
    TestProject::with_failing_gate()
        .run_workflow("states: [{name: a, commit: Work, defer: true}]", &[])
        .exits(2)
        .says("only a commit of the vault");
}

#[test]
fn two_nights_branches_merge_and_keep_both_lessons() {
    let project = project_with_old_vault();
    night(&project, "monday", "Stale caches break the build");
    night(&project, "tuesday", "Clocks drift in containers");
    merge_nights(&project);
    for (file, parts) in [
        ("INDEX.md", ["[[stale-caches", "[[clocks-drift"]),
        ("LEDGER.md", ["Write monday", "Write tuesday"]),
    ] {
        for part in parts {
            assert_has(&read_vault_file(&project, file), part);
        }
    }
}

#[test]
fn two_nights_that_learn_the_same_lesson_merge_into_one_sound_note() {
    let project = project_with_old_vault();
    night(&project, "monday", "Stale caches break the build");
    night(&project, "tuesday", "Stale caches break the build");
    merge_nights(&project);
    project.run(&["memory", "check"]).exits(0);
    let note = read_vault_file(&project, "notes/stale-caches-break-the-build.md");
    assert_has(&note, "**Rule:** monday");
    assert_has(&note, "**Rule:** tuesday");
}

#[test]
fn the_next_run_removes_the_lines_that_a_merge_has_doubled() {
    let project = project_with_old_vault();
    night(&project, "monday", "Stale caches break the build");
    night(&project, "tuesday", "Clocks drift in containers");
    merge_nights(&project);
    let latest_lines = || {
        read_vault_file(&project, "STATE.md")
            .matches("loop:latest")
            .count()
    };
    assert_eq!(latest_lines(), 2);
    project.worker("touch wednesday").run_task(&[]).exits(0);
    assert_eq!(latest_lines(), 1);
}
