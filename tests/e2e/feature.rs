//! Tests of the built-in `feature` workflow.

use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::review::FINDS_NOTHING;

/// Starts a feature whose plan has the item `page`, which needs the item `index` that follows it.
/// The run then waits for the plan to be approved.
fn planned_feature(index_script: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.write("app.txt", "fixed\n").commit_all();
    project.judge(FINDS_NOTHING).worker(&format!(
        r#"if grep -q 'Plan this feature' $PROMPT; then echo '{{"items": [
            {{"id": "page", "title": "Add a page", "body": "A form", "after": ["index"]}},
            {{"id": "index", "title": "Build an index", "body": "By word", "after": []}}]}}'
        elif grep -q 'By word' $PROMPT; then {index_script}
        else cp index.txt page.txt; fi"#
    ));
    let ran = project.run(&["run", "feature", "Add search", "--parallel", "2"]);
    assert_has(&ran.printed(), "page: Add a page (after index)");
    project
}

fn subjects(project: &TestProject) -> String {
    project.sh("git log --format=%s HEAD..feature/add-search | xargs -d '\\n'")
}

#[test]
fn an_approved_plan_is_built_in_order_and_reviewed_as_a_whole() {
    let project = planned_feature("echo words > index.txt");
    let ran = project.run(&["answer", "yes"]).exits(0);
    assert_eq!(subjects(&project), "Add a page Build an index");
    let review = project.prompts("judge").pop().unwrap();
    assert_has(&review, "b/index.txt");
    assert_has(&review, "b/page.txt");
    assert_lacks(&ran.printed(), "✗");
    assert_eq!(project.warnings(), "");
}

#[test]
fn the_planner_hears_the_changes_that_a_person_asks_for() {
    let project = planned_feature("true");
    project.run(&["answer", "change"]);
    project
        .run(&["answer", "Leave out the form"])
        .says("Build it this way?");
    assert_has(&project.prompts("worker")[1], "- Leave out the form");
}

#[test]
fn a_blocked_item_holds_back_the_items_that_need_it() {
    let project = planned_feature("echo 'BLOCKED: there are no words'");
    project
        .run(&["answer", "yes"])
        .exits(1)
        .says("Add a page: not started");
    assert!(project.prompts("judge").is_empty());
}
