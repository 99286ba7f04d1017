//! Tests of items that depend on other items, and of a worker's question.

use serde_json::json;

use crate::backlog::{backlog_project, journal, landed_subjects, run_backlog};
use crate::harness::{TestProject, assert_has, assert_lacks};
use crate::night::{WORKER, items, night, results, with_boxes};

#[test]
fn a_parallel_item_starts_once_its_prerequisite_has_landed() {
    let project = with_boxes(&["Use a <- Make a", "Make a"], json!({}));
    run_backlog(&project, &["--parallel", "2"]).exits(0);
    assert_eq!(landed_subjects(&project), ["Make a", "Use a"]);
    assert_eq!(project.prompts("worker").len(), 2);
}

#[test]
fn a_question_and_the_item_that_waits_for_it_do_not_end_the_night() {
    let titles = ["Ask a", "Use a <- Ask a", "Break b", "Ask c", "Make d"];
    let project = with_boxes(&titles, json!({}));
    run_backlog(&project, &["9"])
        .exits(1)
        .says("? 1. Ask a: Which colour?")
        .says("- 2. Use a: deferred; it waits for item 1 (Ask a)")
        .says("done 1 · skip 0 · escalated 3 · commits 1 · deferred 1");
    assert_eq!(results(&project), "question deferred blocked question done");
    assert_has(&journal(&project), "| 2 | Use a | deferred(");
    assert_eq!(project.prompts("judge").len(), 1);
}

#[test]
fn an_item_that_waits_for_a_person_is_deferred_and_the_run_is_done() {
    let project = with_boxes(&["Use a <- Make a", "Make b"], json!({}));
    project.sh("echo '- [!] Make a' >> BACKLOG.md");
    run_backlog(&project, &[]).exits(0).says("deferred 1");
    assert_eq!(results(&project), "done skipped deferred");
}

#[test]
fn a_cycle_is_named_and_the_other_items_go_on() {
    let project = with_boxes(
        &["Make a <- Make b", "Make b <- Make a", "Make c"],
        json!({}),
    );
    run_backlog(&project, &[])
        .exits(0)
        .says(r#"wait for each other: "Make a", "Make b""#);
    assert_eq!(landed_subjects(&project), ["Make c"]);
}

#[test]
fn what_triage_finds_is_a_dependency() {
    let project = with_boxes(&["Use a", "Ask a"], json!({}));
    project.agent(
        "triage",
        r#"set -- $(sed -n 's/^<item id="\(.*\)">/\1/p' "$PROMPT")
        echo "{\"order\": [], \"skip\": {}, \"after\": {\"$1\": [\"$2\"], \"$2\": [\"made-up\"]}}""#,
    );
    run_backlog(&project, &[]).exits(1);
    assert_eq!(results(&project), "question deferred");
}

#[test]
fn an_adapters_after_holds_beyond_the_limit_and_an_unlisted_id_is_warned_of() {
    let listed = json!([
        {"id": 1, "title": "Use a", "after": [3, 99]},
        {"id": 2, "title": "Make b"},
        {"id": 3, "title": "Make a"},
    ]);
    let list = format!("echo '{listed}'");
    let project = backlog_project(json!({"backlog": {"source": "mine", "list": list}}));
    project.worker(WORKER);
    run_backlog(&project, &["2"])
        .exits(0)
        .says("count as finished: 99");
    assert_eq!(landed_subjects(&project), ["Make a", "Use a"]);
    assert_eq!(items(&project)[1]["after"], json!([1]));
}

#[test]
fn an_item_waits_until_an_earlier_nights_prerequisite_is_taken() {
    let project = with_boxes(&["Make a", "Use a <- Make a"], json!({}));
    let first = run_backlog(&project, &["1", "--json"]).exits(0).json();
    run_backlog(&project, &[])
        .exits(0)
        .says("is done but not on your branch");
    project
        .run(&["take", first["id"].as_str().unwrap(), "1"])
        .exits(0);
    run_backlog(&project, &[]).exits(0);
    assert_eq!(landed_subjects(&project), ["Use a"]);
}

#[test]
fn a_named_item_with_an_open_prerequisite_is_asked_about() {
    let project = with_boxes(&["Make a", "Use a <- Make a"], json!({}));
    run_backlog(&project, &["Use"])
        .exits(3)
        .says(r#"it waits for "Make a""#);
}

#[test]
fn another_clone_sees_what_is_finished_by_its_trailer() {
    let project = night(&["Make a", "Break b"], 1);
    project.run(&["take", "1"]).exits(0);
    project.sh("rm -r .git/loopcraft");
    let listed = run_backlog(&project, &["--list"])
        .exits(0)
        .says("1. Break b");
    assert_lacks(&listed.printed(), "Make a");
}

fn checklist(tasks: &str) -> TestProject {
    let project = backlog_project(json!({}));
    project.worker(WORKER).write("TASKS.md", tasks).commit_all();
    project
}

#[test]
fn a_checklist_does_a_prerequisite_first() {
    let project = checklist("- [ ] Use a (depends on 2)\n\n2. [ ] Make a\n");
    project.run(&["run", "checklist"]).exits(0);
    assert_eq!(project.read("uses-a"), "made\n");
}

#[test]
fn a_checklist_leaves_a_task_open_whose_prerequisite_is_blocked() {
    let project = checklist("- [ ] Break a\n- [ ] Make b\n  - After: Break a\n- [ ] Make c\n");
    project
        .run(&["run", "checklist"])
        .exits(1)
        .says("1 done, 1 blocked, 0 left, 1 deferred")
        .says(r#""Make b" is deferred, since it depends on "Break a""#);
    assert_has(&project.read("TASKS.md"), "- [ ] Make b");
}

#[test]
fn a_lone_task_stops_at_a_question_and_goes_on_with_the_answer() {
    let project = checklist("");
    project
        .run(&["run", "task", "Ask a"])
        .exits(1)
        .says("the worker asks: Which colour?");
    project.run(&["say", "blue"]).exits(0);
    project.run(&["resume", "--retry"]).exits(0);
    assert_eq!(project.sh("git show HEAD:a"), "begun\nblue");
}
