//! Tests of `loopcraft redo`.

use serde_json::json;

use crate::backlog::run_backlog;
use crate::harness::{assert_has, assert_lacks};
use crate::night::{WORKER, checkout_state, items, night, results, with_boxes};

#[test]
fn an_answer_reaches_the_tester_every_attempt_and_the_judge() {
    let config = json!({"maxRetries": 1, "tests": {"author": "subagent"}});
    let project = with_boxes(&["Ask a"], config);
    project.agent("tester", "echo \"# $CALL\" >> tests/test_a.sh");
    run_backlog(&project, &[]).exits(1);
    let before = checkout_state(&project);
    project.worker(&format!("rm -f RED; [ $CALL = 3 ] || touch RED; {WORKER}"));
    project
        .run(&["redo", "1", "Make it blue"])
        .exits(0)
        .says("loopcraft take");
    assert_eq!(checkout_state(&project), before);

    let workers = project.prompts("worker");
    for prompt in [&project.prompts("tester")[1], &workers[1], &workers[2]] {
        assert_has(prompt, "Make it blue");
        assert_has(prompt, "Which colour?");
    }
    let judge = &project.prompts("judge")[0];
    assert_has(judge, "Make it blue");
    assert_lacks(judge, "Which colour?");
    project.run(&["take", "1"]).exits(0);
    assert_eq!(project.read("a"), "begun\nblue\nblue\n");
    assert_eq!(project.read("tests/test_a.sh"), "# 1\n# 2\n");
}

#[test]
fn a_deferred_item_is_built_on_its_redone_prerequisite() {
    let project = night(&["Ask a", "Use a <- Ask a"], 1);
    project.run(&["redo", "2"]).exits(2).says("redo that first");
    project.run(&["redo", "1"]).exits(2).says("give the answer");
    project
        .run(&["redo", "1", "blue"])
        .exits(0)
        .says("waiting: loopcraft redo");
    assert_eq!(results(&project), "done not_started");
    project.run(&["redo", "2"]).exits(0);
    let start = project.sh("git rev-parse HEAD");
    project.run(&["take", "2"]).exits(0);
    assert_eq!(project.read("uses-a"), "begun\nblue\n");
    project
        .run(&["audit", "--strict", &format!("{start}..")])
        .exits(0)
        .says("2 verified");
}

#[test]
fn it_can_go_on_from_an_earlier_attempt() {
    let project = night(&["Break a"], 1);
    project.worker("rm RED");
    project.run(&["redo", "1", "--from-attempt", "1"]).exits(0);
    project.run(&["diff", "1"]).exits(0).says("+attempt 1");
    assert_eq!(items(&project)[0]["agent_calls"], 4);
}

#[test]
fn a_corrected_item_is_taken_as_one_commit() {
    let project = night(&["Make a", "Make b"], 0);
    project
        .run(&["redo", "1"])
        .exits(2)
        .says("say in a note what should change");
    project.worker("echo larger >> a");
    project.run(&["redo", "1", "Make it larger"]).exits(0);
    let count = project.commit_count();
    project.run(&["take", "1"]).exits(0);
    assert_eq!(project.read("a"), "made\nlarger\n");
    assert_eq!(project.commit_count(), count + 1);
}

#[test]
fn a_second_redo_keeps_the_first_note() {
    let project = night(&["Break a"], 1);
    project
        .run(&["redo", "1", "First hint"])
        .exits(1)
        .says("again:");
    project.worker("rm RED");
    project.run(&["redo", "1", "Second hint"]).exits(0);
    let prompt = project.prompts("worker").pop().unwrap();
    assert_has(&prompt, "First hint");
    assert_has(&prompt, "Second hint");
}

#[test]
fn saved_work_that_conflicts_with_the_users_commits_is_given_to_the_worker() {
    let project = night(&["Append a"], 0);
    project.write("shared.txt", "mine\n").commit_all();
    project.worker("cp shared.txt $OUT/saw; echo both > shared.txt");
    project.run(&["redo", "1", "Keep mine too"]).exits(0);
    assert_has(&project.read(project.out("saw")), "mine\n=======\na\n");
}

#[test]
fn a_lone_task_in_a_worktree_is_redone() {
    let project = with_boxes(&[], json!({}));
    project
        .run(&["run", "task", "Ask a", "--isolated"])
        .exits(1);
    project.run(&["redo", "Make it blue"]).exits(0);
    assert_has(&project.prompts("worker")[1], "Which colour?");
    project.run(&["take"]).exits(0);
    assert_eq!(project.read("a"), "begun\nblue\n");
}

#[test]
#[cfg(debug_assertions)]
fn it_survives_being_killed_again_and_again() {
    let project = night(&["Make a", "Ask b <- Make a"], 1);
    project.worker("printf 'begun\\nblue\\n' > b");
    let kills = project.run_killed_throughout(&["redo", "2", "blue"], 0);
    assert!(kills > 3, "{kills}");
    assert_eq!(results(&project), "done done");
    assert_eq!(items(&project)[1]["notes"].as_array().unwrap().len(), 1);
    project.run(&["take", "2"]).exits(0);
    assert_eq!(project.sh("cat a b"), "made\nbegun\nblue");
}

#[test]
#[cfg(debug_assertions)]
fn it_survives_a_kill_at_any_write() {
    let project = night(&["Ask a"], 1);
    project.worker("printf 'begun\\nblue\\n' > a");
    let kills = project.kill_at_writes(13, &["redo", "1", "blue"], 0, |project| {
        assert_eq!(results(project), "done");
        project.run(&["diff", "1"]).exits(0).says("+begun\n+blue");
        project.sh("rm .git/loopcraft/runs/*/reviews.jsonl");
    });
    assert!(kills > 5, "{kills}");
}

#[test]
fn a_retry_of_the_night_counts_an_item_that_was_redone() {
    let project = night(&["Ask a", "Ask b"], 1);
    let id = project.status()["id"].as_str().unwrap().to_owned();
    project.run(&["redo", "1", "blue"]).exits(0);
    let retried = project.run(&["resume", &id, "--retry"]).exits(1);
    retried
        .says("done 1 · skip 0 · escalated 1 · commits 1")
        .says("(by `redo`)");
}

#[test]
fn a_try_after_a_rejection_is_what_counts() {
    let project = night(&["Make a", "Ask b"], 1);
    let id = project.status()["id"].as_str().unwrap().to_owned();
    project.run(&["reject", "1", "Too small"]).exits(0);
    project.worker("echo 'QUESTION: How large?'");
    project
        .run(&["resume", &id, "--retry"])
        .exits(1)
        .says("? 1. Make a: How large?");
    assert_eq!(results(&project), "question question");
}

#[test]
fn the_worker_is_shown_the_caveats_of_the_earlier_work() {
    let project = night(&["Make a"], 0);
    project.run(&["redo", "1", "Look again"]).exits(0);
    assert_has(&project.prompts("worker")[1], "caveat: a is small");
}
