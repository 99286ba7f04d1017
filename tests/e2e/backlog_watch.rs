//! Tests of `backlog --watch`, against a mock GitLab.

use rustix::process::Signal;

use crate::backlog::WORKER;
use crate::follow_up::{DRAFTS, FIXER};
use crate::harness::{RunningProcess, TestProject, assert_has, assert_lacks, eventually, is_alive};
use crate::mock_tracker::{MockTracker, error};
use crate::write_back::with_mock_tracker;

fn with_forge() -> (TestProject, MockTracker) {
    with_mock_tracker(MockTracker::gitlab, &[&["gitlab"][..], &DRAFTS].concat())
}

fn watch(project: &TestProject, flags: &[&str]) -> RunningProcess {
    project.spawn(&[&["run", "backlog", "--watch", "--every", "0.2s"], flags].concat())
}

/// Waits until the issues have been listed twice more.
fn wait_for_polls(forge: &MockTracker) {
    let polls = || {
        forge
            .state()
            .requests
            .iter()
            .filter(|it| it.contains("/issues?"))
            .count()
    };
    let before = polls();
    eventually("two more polls", || polls() > before + 2);
}

fn has_shown(project: &TestProject, words: &str) -> bool {
    project
        .sh("cat .git/loopcraft/runs/*/journal.jsonl 2>/dev/null || true")
        .contains(words)
}

#[test]
fn an_item_that_becomes_ready_is_drafted_once_and_followed_up() {
    let (project, forge) = with_forge();
    project.worker(FIXER);
    let running = watch(&project, &[]);
    wait_for_polls(&forge);
    forge.add("Make a LINT", &["loop:ready"]);
    eventually("the check is fixed", || !forge.state().replies().is_empty());
    wait_for_polls(&forge);
    running.signal(Signal::INT);
    assert_eq!(
        (project.prompts("worker").len(), forge.state().pulls.len()),
        (2, 1)
    );
    let shown = project.run(&["items"]).exits(0).stdout;
    assert_has(&shown, "Make a LINT");
    assert_has(&shown, "The checks of");
}

#[test]
fn work_on_a_withdrawn_item_is_stopped_and_kept() {
    let (project, forge) = with_forge();
    project.worker("echo half > a; echo $$ > $OUT/new; mv $OUT/new $OUT/pid; exec sleep 600");
    forge.add("Make a", &["loop:ready"]);
    let running = watch(&project, &[]);
    project.wait_for("pid");
    forge.state().issues[0].labels.clear();
    eventually("the worker ends", || {
        !is_alive(project.read(project.out("pid")).trim())
    });
    eventually("the run says why", || {
        has_shown(&project, "Watching the backlog")
    });
    running.signal(Signal::INT);
    assert_has(&project.saved_versions("a"), "half");
    let state = forge.state();
    assert_eq!((state.pulls.len(), state.issues[0].comments.len()), (0, 0));
}

#[test]
fn a_writers_reply_on_a_blocked_item_is_its_redo() {
    let (project, forge) = with_forge();
    project.worker(&format!(
        "if grep -q 'Use blue' \"$PROMPT\"; then rm -f RED; echo blue > b; exit; fi\n{WORKER}"
    ));
    forge.add("Break b", &["loop:ready"]);
    let running = watch(&project, &[]);
    let labels = || forge.state().issues[0].labels.join(" ");
    eventually("the item is blocked", || labels().contains("blocked"));
    forge.state().issues[0]
        .comments
        .push("stranger> Use red".into());
    wait_for_polls(&forge);
    assert_eq!(project.prompts("worker").len(), 1);

    forge.state().issues[0]
        .comments
        .push("writer> Use blue".into());
    eventually("the label goes", || !labels().contains("blocked"));
    wait_for_polls(&forge);
    running.signal(Signal::INT);
    let prompts = project.prompts("worker");
    assert_eq!((prompts.len(), forge.state().pulls.len()), (2, 1));
    assert_lacks(&prompts[1], "Use red");
    assert_eq!(project.sh("git show loop/1:b loop/1:junk-b"), "blue\nb 1");
}

#[test]
fn no_item_is_started_once_the_days_budget_is_used_up() {
    let (project, forge) = with_forge();
    forge
        .add("Make a", &["loop:ready"])
        .add("Make b", &["loop:ready"]);
    let running = watch(&project, &["1", "--daily-calls", "2"]);
    eventually("the run rests", || has_shown(&project, "budget is used up"));
    running.signal(Signal::INT);
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn a_forge_that_fails_is_waited_for() {
    let (project, forge) = with_forge();
    forge.add("Make a", &["loop:ready"]);
    forge
        .state()
        .faults
        .extend([error(401, "401 Unauthorized"), error(404, "Gone")]);
    let running = watch(&project, &[]);
    eventually("the draft is open", || !forge.state().pulls.is_empty());
    running.signal(Signal::INT);
    assert!(has_shown(&project, "The last poll failed"));
}
