//! Tests of `items` and `diff`, and of `--item` on the other commands.

use serde_json::json;

use crate::backlog::run_backlog;
use crate::harness::{HOLD, TestProject, assert_has, assert_lacks};
use crate::night::{WORKER, items, night, results, with_boxes};

#[test]
fn the_table_has_every_item_with_its_real_cause_size_and_caveats() {
    let project = night(&["Make a", "Break b", "Break c", "Make d"], 1);
    assert_eq!(results(&project), "done blocked blocked not_started");
    let table = project.run(&["items"]).exits(0).printed();
    assert_has(&table, "1 file +1 -0");
    assert_has(&table, "\n     caveat: a is small\n");
    assert_has(&table, "\n     `sh tests/app.sh` exited 1 RED is there\n");
    let broken = &items(&project)[1];
    assert_eq!(broken["agent_calls"], 2);
    assert_eq!(broken["attempts"].as_array().unwrap().len(), 2);
}

#[test]
fn a_retry_keeps_each_number_and_the_items_that_were_done() {
    let project = night(&["Make a", "Break b", "Break c", "Make d"], 1);
    project.worker(&WORKER.replace("touch RED", "true"));
    project
        .run(&["resume", "--retry"])
        .exits(0)
        .says("done 4 · skip 0 · escalated 0")
        .says("✓ 4. Make d");
    let items = items(&project);
    let titles = Vec::from_iter(items.iter().map(|item| item["title"].as_str().unwrap()));
    assert_eq!(titles, ["Make a", "Break b", "Break c", "Make d"]);
    assert_eq!(results(&project), "done done done done");
    assert_eq!(items[1]["attempts"].as_array().unwrap().len(), 3);
}

#[test]
fn diff_shows_an_item_or_one_of_its_attempts() {
    let project = night(&["Make a", "Break b"], 1);
    let diff = |arguments: &[&str]| project.run(&[&["diff"], arguments].concat());
    assert_lacks(&diff(&["1"]).exits(0).says("+made").printed(), "attempt");
    diff(&["2"]).exits(0).says("+attempt 2");
    diff(&["2", "--attempt", "1"]).exits(0).says("+attempt 1");
    diff(&["2", "--attempt", "3"])
        .exits(2)
        .says("It has 2 attempts");
    diff(&[])
        .exits(0)
        .says("+made")
        .says("# item 2 (Break b): blocked");
}

#[test]
fn an_attempt_of_an_item_that_is_done_outlives_a_collection_of_garbage() {
    let project = with_boxes(&["Make a"], json!({"maxRetries": 1}));
    project.worker("echo $CALL > a; if [ $CALL = 1 ]; then touch RED; else rm RED; fi");
    run_backlog(&project, &[]).exits(0);
    project.sh("git gc -q --prune=now");
    project
        .run(&["diff", "1", "--attempt", "1"])
        .exits(0)
        .says("+1");
}

#[test]
fn an_item_is_named_by_its_number_or_its_id_in_any_run() {
    let listed = json!([{"id": 2, "title": "Make a"}, {"id": "APP-7", "title": "Make b"}]);
    let source = json!({"source": "mine", "list": format!("echo '{listed}'")});
    let project = with_boxes(&[], json!({"backlog": source}));
    run_backlog(&project, &["--name", "night"]).exits(0);
    project.run(&["run", "task", "Make c"]).exits(0);
    for (name, file) in [("2", "b/b"), ("#2", "b/a"), ("app-7", "b/b")] {
        project.run(&["diff", "night", name]).exits(0).says(file);
    }
    project.run(&["diff"]).exits(0).says("b/c");
    project
        .run(&["diff", "night", "9"])
        .exits(2)
        .says("has no item `9`");
}

#[test]
fn status_logs_and_report_show_one_item() {
    let project = night(&["Make a", "Ask b"], 1);
    let status = project.run(&["status", "--item", "2"]).exits(0);
    status
        .says("question: item 2 (Ask b)")
        .says("Which colour?")
        .says(" 2 'ANSWER'");
    let logs = project.run(&["logs", "--item", "2"]).exits(0).printed();
    let report = project.run(&["report", "--item", "2"]).exits(0).printed();
    for text in [logs, project.read(report.trim())] {
        assert_has(&text, "Which colour?");
        assert_lacks(&text, "Make a");
    }
}

#[test]
fn a_note_reaches_only_the_item_that_it_is_for() {
    let project = with_boxes(&["Make a", "Make b", "Make c"], json!({}));
    project.worker(&format!("{HOLD}; {WORKER}"));
    let running = project.spawn(&["run", "backlog"]);
    project.wait_for("held");
    assert_eq!(results(&project), "running not_started not_started");
    project
        .run(&["say", "--item", "3", "Mind the cache"])
        .exits(0)
        .says("item 3 (Make c)");
    project.release(running).exits(0);
    let prompts = project.prompts("worker");
    assert_lacks(&prompts[1], "Mind the cache");
    assert_has(&prompts[2], "Mind the cache");
}

#[test]
fn a_note_for_an_item_that_has_ended_points_to_redo() {
    let project = night(&["Ask a", "Make b"], 1);
    project
        .run(&["say", "--item", "1", "blue"])
        .exits(2)
        .says("loopcraft redo");
}

#[test]
fn a_project_without_runs_says_so() {
    let project = TestProject::with_failing_gate();
    for command in [
        &["items"][..],
        &["diff", "1"],
        &["take", "1"],
        &["redo", "1"],
    ] {
        project
            .run(command)
            .exits(2)
            .says("there is no run here yet");
    }
}

#[test]
fn a_note_that_comes_too_late_is_warned_of() {
    let project = with_boxes(&["Make a"], json!({}));
    project.worker(&format!("{HOLD}; {WORKER}"));
    let running = project.spawn(&["run", "backlog"]);
    project.wait_for("held");
    project
        .run(&["say", "--item", "1", "Mind the cache"])
        .exits(0);
    project
        .release(running)
        .exits(0)
        .says("came too late for its worker: Mind the cache");
}
