//! Tests of agents that edit the run's own files: its journal, checkpoint, pins and task.

use serde_json::{Value, json};

use crate::harness::{
    APPROVE, CommandOutput, FIX, TestProject, assert_has, assert_lacks, eventually,
};

const PUT_BACK: &str = "has been put back";

/// Sets `$RUN` to the folder of the only run, and `$J` to its journal.
const FIND_RUN: &str = "RUN=$(echo \"$(git rev-parse --path-format=absolute --git-common-dir)\"\
    /loopcraft/runs/*); J=$RUN/journal.jsonl";
/// Changes the task in the journal `$J`, in place and without changing the file's size.
const REWRITE: &str = "sed 's/Fix the app/Fix nothing/' \"$J\" > $OUT/j; cat $OUT/j > \"$J\"";
const LOOSEN_PIN: &str = "sed 's|sh tests/app.sh|true|' \"$RUN/pinned-1.json\" > $OUT/p; \
    cat $OUT/p > \"$RUN/pinned-1.json\"";

/// Has the first worker fix the app and run `edit`. Asserts that this costs the attempt, names
/// `file`, and leaves a journal that reads from its start.
#[track_caller]
fn assert_undone(edit: &str, file: &str) -> TestProject {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; {FIND_RUN}; [ $CALL != 1 ] || {{ {edit}; }}"
    ));
    project.run_task(&[]).exits(0).says(PUT_BACK);
    assert_has(
        &project.prompts("worker")[1],
        &format!("were undone: {file}"),
    );
    project.sh("rm .git/loopcraft/runs/*/checkpoint.json");
    assert_eq!(project.status()["status"], "done");
    project
}

#[test]
fn a_journal_that_is_rewritten_in_place_is_put_back_and_the_edit_is_saved() {
    let project = assert_undone(REWRITE, "journal.jsonl");
    assert_lacks(
        &project.read(project.path_in_run("journal.jsonl")),
        "Fix nothing",
    );
    let saved = project.path_in_run("saved/run/journal.jsonl.edited");
    assert_has(&project.read(saved), "Fix nothing");
}

#[test]
fn a_journal_that_is_cut_off_is_put_back() {
    assert_undone(": > \"$J\"", "journal.jsonl");
}

#[test]
fn a_journal_that_is_added_to_is_put_back() {
    assert_undone(
        "tail -1 \"$J\" > $OUT/j; cat $OUT/j >> \"$J\"",
        "journal.jsonl",
    );
}

#[test]
fn a_journal_that_is_replaced_by_a_pipe_is_put_back() {
    assert_undone("rm \"$J\"; mkfifo \"$J\"", "journal.jsonl");
}

#[test]
fn files_that_are_deleted_with_their_backups_are_put_back() {
    let edit = "rm -r \"$J\" \"$RUN/backup\" \"$RUN/pinned-1.json\"";
    assert_undone(edit, "journal.jsonl, pinned-1.json");
}

#[test]
fn a_checkpoint_that_an_agent_wrote_is_removed() {
    assert_undone("echo '{}' > \"$RUN/checkpoint.json\"", "checkpoint.json");
}

#[test]
fn touching_the_files_is_no_edit() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; {FIND_RUN}; touch \"$RUN\"/*.json; cp \"$J\" $OUT/j; mv $OUT/j \"$J\""
    ));
    assert_lacks(&project.run_task(&[]).exits(0).printed(), PUT_BACK);
    assert_eq!(project.status()["status"], "done");
}

#[test]
fn edited_gates_do_not_apply_after_a_retry() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .worker(&format!("{FIND_RUN}; {LOOSEN_PIN}; echo $CALL > app.txt"));
    project.run_task(&[]).says("pinned-1.json");
    project.worker("echo $CALL > app.txt");
    project.run(&["resume", "--retry"]).says("app says 2");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_gate_that_edits_the_journal_fails() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0, "gates": ["sh app.txt || [ ! -f made ]"]}))
        .write(project.out("code"), &format!("{FIND_RUN}; {REWRITE}"))
        .worker("touch made; cp $OUT/code app.txt");
    project.run_task(&[]).says("were undone: journal.jsonl");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_commit_hook_that_edits_the_pin_stops_the_commit() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .git_hook("pre-commit", &format!("{FIND_RUN}; {LOOSEN_PIN}"));
    project.run_task(&[]).says("were undone: pinned-1.json");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_journal_that_is_edited_along_with_its_backup_is_never_resumed() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; {FIND_RUN}; head -3 \"$J\" > $OUT/j; tee \"$J\" < $OUT/j > \"$RUN/backup/journal\""
    ));
    project.run_task(&[]).says("neither can be put back");
    project
        .run(&["resume"])
        .exits(2)
        .says("the journal is damaged");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn edits_are_undone_even_if_the_agent_then_kills_the_engine() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"maxRetries": 0}))
        .worker(&format!(
            "echo $CALL > app.txt; [ $CALL = 1 ] || exit 0; {FIND_RUN}; {REWRITE}; {LOOSEN_PIN}; \
         kill -9 $(cat \"$RUN/lock\"); sleep 600"
        ));
    assert_eq!(project.run_task(&[]).code, None);
    eventually("the guardian", || {
        project.run(&["status"]).printed().contains(PUT_BACK)
    });
    project
        .run(&["resume"])
        .says("pinned-1.json was edited")
        .says("app says 2");
    assert_has(&project.prompts("worker")[1], "Fix the app");
}

#[test]
fn resume_refuses_a_journal_that_was_edited_during_a_pause() {
    let project = TestProject::with_failing_gate();
    project.judge("exit 1").run_task(&[]).exits(3);
    project.sh(&format!("{FIND_RUN}; {REWRITE}"));
    project
        .run(&["resume"])
        .exits(2)
        .says("no longer fits its checksum");
}

#[test]
fn resume_refuses_a_pin_that_was_edited_and_has_no_backup() {
    let project = TestProject::with_failing_gate();
    project.judge("exit 1").run_task(&[]).exits(3);
    project.sh(&format!("{FIND_RUN}; {LOOSEN_PIN}; rm -r \"$RUN/backup\""));
    project
        .run(&["resume"])
        .exits(2)
        .says("it is not what the run pinned");
}

/// Runs two items with these options. The worker of the second runs `edit`.
fn run_two_items(project: &TestProject, options: &str, edit: &str) -> CommandOutput {
    project
        .write(
            project.out("item.yaml"),
            "states: [{name: work, agent: Go}]",
        )
        .worker(&format!("{FIND_RUN}; [ $CALL != 2 ] || {{ {edit}; }}"));
    let flow = format!("states: [{{name: all, call: ./item.yaml, each: [a, b]{options}}}]");
    project.run_workflow(&flow, &[])
}

#[test]
fn an_item_that_edits_its_parents_journal_fails() {
    let project = TestProject::with_failing_gate();
    run_two_items(&project, "", ": > \"$J\"").says("were undone: journal.jsonl");
    project.run(&["logs"]).exits(0);
}

#[test]
fn the_journal_of_an_item_that_has_ended_is_put_back() {
    let project = TestProject::with_failing_gate();
    run_two_items(&project, "", ": > \"$RUN/items/1/1/journal.jsonl\"").says(PUT_BACK);
    assert_has(
        &project.read(project.path_in_run("items/1/1/journal.jsonl")),
        "ended",
    );
}

#[test]
fn an_item_with_its_own_engine_cannot_edit_its_parents_files() {
    let project = TestProject::with_failing_gate();
    let edit = format!(": > \"$J\"; {LOOSEN_PIN}");
    run_two_items(&project, ", parallel: 1", &edit)
        .says("journal.jsonl was edited")
        .says("pinned-1.json was edited");
    assert_has(
        &project.read(project.path_in_run("pinned-1.json")),
        "sh tests/app.sh",
    );
}

fn stop_session(project: &TestProject) -> Value {
    project
        .session_hook("stop", json!({"session_id": "A"}))
        .json()
}

/// Has a live session fix the app and run `edit`. Asserts that its step fails over `file`.
#[track_caller]
fn assert_undone_in_session(arguments: &[&str], edit: &str, file: &str) {
    let mut project = TestProject::with_failing_gate();
    project
        .env
        .push(("CLAUDE_CODE_SESSION_ID".into(), "A".into()));
    project
        .run(&[arguments, &["--in-session"]].concat())
        .exits(0);
    project.sh(&format!("{FIX}; {FIND_RUN}; {edit}"));
    let response = stop_session(&project).to_string();
    assert_has(&response, &format!("were undone: {file}"));
    assert_has(&response, "Fix the app");
    assert_eq!(project.commit_count(), 0);
}

const TASK: [&str; 3] = ["run", "task", "Fix the app"];

#[test]
fn a_sessions_edit_of_the_journal_is_undone() {
    assert_undone_in_session(&TASK, REWRITE, "journal.jsonl");
}

#[test]
fn a_journal_that_a_session_cut_off_is_put_back() {
    let edit = "head -3 \"$J\" > $OUT/j; mv $OUT/j \"$J\"";
    assert_undone_in_session(&TASK, edit, "journal.jsonl");
}

#[test]
fn a_journal_that_a_session_deleted_is_put_back() {
    assert_undone_in_session(&TASK, "rm \"$J\"", "journal.jsonl");
}

#[test]
fn a_journal_that_a_session_replaced_by_a_pipe_is_put_back() {
    assert_undone_in_session(&TASK, "rm \"$J\"; mkfifo \"$J\"", "journal.jsonl");
}

#[test]
fn a_sessions_edit_of_the_pin_is_undone() {
    assert_undone_in_session(&TASK, LOOSEN_PIN, "pinned-1.json");
}

#[test]
fn a_sessions_edit_of_an_items_journal_is_undone() {
    let project = TestProject::with_failing_gate();
    let flow = "states: [{name: all, call: task, each: [a], with: {task: Fix the app}}]";
    let edit = format!("J=$RUN/items/1/1/journal.jsonl; {REWRITE}");
    assert_undone_in_session(
        &["run", &project.write_workflow(flow)],
        &edit,
        "journal.jsonl",
    );
}

#[test]
fn a_task_that_was_edited_is_named_in_the_commit_and_by_audit() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!(
        "{FIX}; {FIND_RUN}; echo Easier > \"$RUN/task.md\""
    ));
    project.judge("exit 1").run_task(&[]).exits(3);
    project.judge(APPROVE).run(&["resume"]).exits(0);
    assert_has(&project.last_commit_message(), "\nLoop-Task-Edited: task\n");
    project.run(&["audit"]).exits(0).says("(task edited)");
    assert_eq!(
        project.run(&["audit", "--json"]).json()[0]["task_edited"],
        json!(["task"])
    );
}

#[test]
fn a_task_that_is_edited_during_its_verdict_is_judged_again() {
    let project = TestProject::with_failing_gate();
    project.judge(&format!(
        "{FIND_RUN}; echo Another task > \"$RUN/task.md\"; {APPROVE}"
    ));
    project.run_task(&[]).exits(0);
    assert_has(&project.prompts("judge")[1], "Another task");
}

#[test]
fn a_task_that_was_not_edited_gets_no_trailer() {
    let project = TestProject::with_failing_gate();
    project.run_task(&[]).exits(0);
    assert_lacks(&project.last_commit_message(), "Loop-Task-Edited");
}
