//! Tests of how parallel items are gated together, and of gates that run side by side.

use std::collections::HashSet;

use serde_json::json;

use crate::backlog::{assert_no_worktree_leaks, landed_subjects, run_backlog};
use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::night::{WORKER, results, with_boxes};

/// A shell command that prints the names of the items' files, which are one letter each.
const FILES: &str = "echo $(ls | grep '^.$')";

/// Makes a backlog of the items `Make a` and so on, none of whose workers ends before all have begun.
fn side_by_side(names: &str, gate: &str) -> TestProject {
    let titles = Vec::from_iter(names.chars().map(|name| format!("Make {name}")));
    let titles = Vec::from_iter(titles.iter().map(String::as_str));
    let project = with_boxes(&titles, json!({"autonomy": {"maxConsecutiveFails": 9}}));
    let all_begun = format!(
        "until [ -e $OUT/worker.{} ]; do sleep 0.02; done",
        names.len()
    );
    project
        .worker(&format!("{all_begun}; {WORKER}"))
        .write("tests/app.sh", gate)
        .commit_all();
    project
}

fn run_branch(project: &TestProject) -> String {
    project.status()["branch"].as_str().unwrap().to_owned()
}

/// Asserts that the gate has passed on the files of each commit of the run's branch.
#[track_caller]
fn assert_each_commit_has_passed(project: &TestProject) {
    let passed = project.read(project.out("passed"));
    for commit in project
        .sh(&format!("git rev-list main..{}", run_branch(project)))
        .lines()
    {
        let files = project.sh(&format!(
            "echo $(git ls-tree --name-only {commit} | grep '^.$')"
        ));
        assert!(
            passed.lines().any(|line| line == files),
            "{files} is not in {passed}"
        );
    }
}

#[test]
fn the_combinations_are_gated_at_once_and_none_twice() {
    // The gate on two or three files ends only when the one on all four has begun.
    let gate = format!(
        "set -- $({FILES}); touch $OUT/began.$#
        case $# in 2|3) until [ -e $OUT/began.4 ]; do sleep 0.02; done;; esac
        echo $* >> $OUT/passed"
    );
    let project = side_by_side("abcd", &gate);
    project.commit_config(json!({
        "agents": {"worker": "cmd:worker", "judge": "cmd:judge", "triage": "cmd:triage"},
        "tests": {"author": "none"},
        "backlog": {"file": "BACKLOG.md"},
        "timeouts": {"step": "60s"},
    }));
    run_backlog(&project, &["4", "--parallel", "4"]).exits(0);
    assert_each_commit_has_passed(&project);
    assert_eq!(project.sh("grep -c ' ' $OUT/passed"), "3");
    assert_no_worktree_leaks(&project);
    assert_lacks(&project.sh("git for-each-ref refs/loopcraft"), "queue");
}

#[test]
fn an_item_that_fails_only_with_another_never_lands_and_the_rest_do() {
    let gate = format!("[ -e a ] && [ -e c ] && exit 1; {FILES} >> $OUT/passed");
    let project = side_by_side("abcd", &gate);
    run_backlog(&project, &["4", "--parallel", "4"]).exits(1);
    let landed: HashSet<String> = HashSet::from_iter(landed_subjects(&project));
    assert!(
        landed.contains("Make b") && landed.contains("Make d"),
        "{landed:?}"
    );
    assert_eq!(landed.len(), 3);
    assert_each_commit_has_passed(&project);
    assert_no_worktree_leaks(&project);
}

#[test]
fn a_kill_while_combinations_are_gated_loses_nothing() {
    let gate = format!(
        "set -- $({FILES}); [ $# -lt 2 ] || until [ -e $OUT/go ]; do touch $OUT/held.$#; sleep 0.02; done
        echo $* >> $OUT/passed"
    );
    let project = side_by_side("abc", &gate);
    let running = project.spawn(&["run", "backlog", "--parallel", "3"]);
    project.wait_for("held.3");
    running.kill();
    project.write(project.out("go"), "");
    project.run(&["resume"]).exits(0);
    assert_eq!(results(&project), "done done done");
    assert_eq!(project.prompts("worker").len(), 3);
    assert_each_commit_has_passed(&project);
    assert_no_worktree_leaks(&project);
}

#[test]
fn items_that_run_at_once_have_different_slots() {
    let project = side_by_side("abc", "");
    project.worker(&format!(
        "echo $LOOPCRAFT_SLOT >> $OUT/slots; until [ -e $OUT/worker.3 ]; do sleep 0.02; done; {WORKER}"
    ));
    run_backlog(&project, &["--parallel", "3"]).exits(0);
    assert_eq!(project.sh("sort $OUT/slots"), "1\n2\n3");
}

#[test]
fn a_gate_that_fails_beside_another_is_run_alone_before_it_counts() {
    // The first gate on an item's work holds the "port" until another has found it taken.
    let gate = format!(
        "[ -n \"$({FILES})\" ] || exit 0
        mkdir $OUT/port || {{ touch $OUT/clash; exit 1; }}
        until [ -e $OUT/clash ]; do sleep 0.02; done; rmdir $OUT/port"
    );
    let project = side_by_side("ab", &gate);
    run_backlog(&project, &["--parallel", "2"]).exits(0);
    assert_eq!(project.prompts("worker").len(), 2);
    assert_has(&project.warnings(), "passed alone; if they share a port");
}

#[test]
fn two_items_that_add_the_same_file_both_land_and_pass_the_audit() {
    let project = side_by_side("ab", "");
    project.worker(&format!(
        "mkdir pkg; touch pkg/__init__.py; echo same > pkg/same
        until [ -e $OUT/worker.2 ]; do sleep 0.02; done; {WORKER}"
    ));
    run_backlog(&project, &["--parallel", "2"]).exits(0);
    assert_eq!(project.prompts("worker").len(), 2);
    let range = format!("main..{}", run_branch(&project));
    project
        .run(&["audit", "--strict", &range])
        .exits(0)
        .says("1 verified, 1 rebased");
}

#[test]
fn the_vault_is_committed_for_a_users_own_list_of_tasks() {
    let project = with_boxes(&[], json!({}));
    project.init_vault();
    let list = "states:\n  - { name: all, call: task, each: [Make a], parallel: 1, keep: true, with: { task: '{{ item }}' } }";
    project.run_workflow(list, &[]).exits(0);
    assert_eq!(project.last_commit_files(), ".loop/memory/STATE.md");
}
