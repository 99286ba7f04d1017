//! Tests of what a draft pull request says.

use serde_json::json;

use crate::backlog::run_backlog;
use crate::follow_up::{DRAFTS, configure};
use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::mock_tracker::MockTracker;
use crate::write_back::with_mock_tracker;

const WORKER: &str =
    "echo made > a; echo 'SUMMARY: Added a, for @someone <b>'; echo 'CAVEAT: It is slow'";

fn with_issue() -> (TestProject, MockTracker) {
    let (project, forge) =
        with_mock_tracker(MockTracker::gitlab, &[&["gitlab"][..], &DRAFTS].concat());
    project.worker(WORKER);
    forge.add("Make a", &["loop:ready"]);
    (project, forge)
}

/// Runs the backlog, and returns the title and the body of its draft.
fn draft(project: &TestProject, forge: &MockTracker) -> [String; 2] {
    run_backlog(project, &[]).exits(0);
    ["title", "body"].map(|key| forge.state().pulls[0][key].as_str().unwrap().to_owned())
}

#[test]
fn a_draft_has_the_title_the_account_the_verdict_and_the_gates() {
    let (project, forge) = with_issue();
    let [title, body] = draft(&project, &forge);
    assert_eq!(title, "Draft: Make a");
    insta::assert_snapshot!(body);
}

#[test]
fn the_account_goes_into_the_repositorys_template() {
    let (project, forge) = with_issue();
    project
        .write(
            ".github/PULL_REQUEST_TEMPLATE.md",
            "\u{feff}## What\r\n\r\n- [ ] Docs {{ x }}\r\n",
        )
        .commit_all()
        .sh("git push -q origin main");
    let [_, body] = draft(&project, &forge);
    assert_has(&body, "## What\n\nAdded a");
    assert_has(&body, "- [ ] Docs {{ x }}\n\n### Verdict");
}

#[test]
fn the_title_and_the_body_are_templates() {
    let (project, forge) = with_issue();
    configure(
        &project,
        json!({"title": "[{{ id }}] {{ title }}", "body": "Ours\n{{ verdict }}"}),
    );
    let [title, body] = draft(&project, &forge);
    assert_eq!(title, "Draft: [1] Make a");
    assert_has(&body, "Ours\n### Verdict");
    assert_lacks(&body, "Added a");
}

#[test]
fn a_mistake_in_a_template_is_found_before_any_work() {
    let (project, _forge) = with_issue();
    configure(&project, json!({"title": "{{ titel }}"}));
    run_backlog(&project, &[])
        .exits(3)
        .says("`titel` is undefined");
    assert!(project.prompts("worker").is_empty());
}
