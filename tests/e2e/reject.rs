//! Tests of `loopcraft reject`.

use crate::backlog::{landed_subjects, run_backlog};
use crate::harness::assert_has;
use crate::night::{checkout_state, items, night, results};

#[test]
fn a_rejected_item_and_what_depends_on_it_cannot_be_taken() {
    let project = night(&["Make a", "Use a <- Make a", "Make b"], 0);
    let before = checkout_state(&project);
    project
        .run(&["reject", "1", "Too small"])
        .exits(0)
        .says("Rejected item 1 (Make a)");
    assert_eq!(results(&project), "rejected done done");
    project.run(&["take", "1"]).exits(2).says("is rejected");
    project
        .run(&["take", "2"])
        .exits(2)
        .says("is a prerequisite, and is rejected");
    assert_eq!(checkout_state(&project), before);
}

#[test]
fn a_later_night_tries_it_again_and_its_worker_and_judge_are_told_why() {
    let project = night(&["Make a", "Make b"], 0);
    project
        .run(&["reject", "1", "It's `$(too)` {{ small }}"])
        .exits(0);
    run_backlog(&project, &[]).exits(0);
    assert_eq!(landed_subjects(&project), ["Make a"]);
    for role in ["worker", "judge"] {
        assert_has(&project.prompts(role)[2], "It's `$(too)` {{ small }}");
    }
}

#[test]
fn a_redo_is_told_why_too() {
    let project = night(&["Make a"], 0);
    project.run(&["reject", "1", "Too small"]).exits(0);
    project.run(&["redo", "1"]).exits(0);
    assert_has(&project.prompts("worker")[1], "Too small");
    assert_eq!(results(&project), "done");
}

#[test]
fn an_item_with_no_work_cannot_be_rejected() {
    let project = night(&["Ask a", "Use a <- Ask a"], 1);
    project
        .run(&["reject", "2"])
        .exits(2)
        .says("has no work to reject");
}

#[test]
#[cfg(debug_assertions)]
fn it_survives_a_kill_at_any_write() {
    let project = night(&["Make a"], 0);
    project.sh("cp .git/loopcraft/backlog.jsonl $OUT");
    let kills = project.kill_at_writes(1, &["reject", "1", "Too small"], 0, |project| {
        assert_eq!(items(project)[0]["notes"].as_array().unwrap().len(), 1);
        assert_eq!(results(project), "rejected");
        assert_has(&project.read(".git/loopcraft/backlog.jsonl"), "Too small");
        project.sh("rm .git/loopcraft/runs/*/reviews.jsonl; cp $OUT/backlog.jsonl .git/loopcraft");
    });
    assert!(kills > 5, "{kills}");
}
