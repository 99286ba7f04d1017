//! Tests of whose edits are whose, after the engine or all of a run's processes were killed.

use std::time::Duration;

use crate::harness::{APPROVE, BINARY, FIX, HOLD, TestProject, assert_has, eventually};
use crate::resume::wait_for_guardian;

/// The times of files come from a coarse clock, so an edit must be this far from the death.
const CLOCK_MARGIN: Duration = Duration::from_millis(50);

/// Starts `task`, and kills every process once a script has reached `HOLD`.
fn kill_everything_when_held(project: &TestProject) {
    let running = project.spawn_held_task(&[]);
    // A later heartbeat shows that the script's edits came before the death.
    let beat = || {
        project
            .path_in_run("heartbeat")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let first = beat();
    eventually("a heartbeat", || beat() > first + CLOCK_MARGIN);
    project.kill_processes(|_| true);
    running.wait();
    std::thread::sleep(CLOCK_MARGIN);
    project.write(project.out("go"), "");
}

fn edit_by_hand(project: &TestProject) {
    project.write("mine.txt", "mine\n");
}

#[test]
fn edits_after_the_engine_was_killed_stay_out_of_the_commit() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{HOLD}; {FIX}"))
        .spawn_held_task(&[])
        .kill();
    wait_for_guardian(&project);
    edit_by_hand(&project);
    project
        .write(project.out("go"), "")
        .run(&["resume"])
        .exits(0);
    assert_eq!(project.last_commit_files(), "app.txt");
    assert_eq!(project.read("mine.txt"), "mine\n");
}

#[test]
fn what_an_agent_does_in_its_grace_is_the_agents() {
    let project = TestProject::with_failing_gate();
    let last_words = "trap 'sleep 0.3; echo {} > .loop/config.json; exit' TERM";
    project.worker(&format!("exec 2>/dev/null; {last_words}; {HOLD}; {FIX}"));
    project.spawn_held_task(&[]).kill();
    wait_for_guardian(&project);
    assert_has(&project.warnings(), ".loop/config.json were undone");
    assert_has(&project.read(".loop/config.json"), "gates");
}

#[test]
fn edits_after_everything_died_in_a_judge_are_kept() {
    let project = TestProject::with_failing_gate();
    project.judge(&format!(
        "[ $CALL = 1 ] && touch by-judge; {HOLD}; {APPROVE}"
    ));
    kill_everything_when_held(&project);
    edit_by_hand(&project);
    project.run(&["resume"]).exits(0);
    assert!(project.exists("mine.txt") && !project.exists("by-judge"));
}

#[test]
fn discard_after_everything_died_undoes_only_the_steps_edits() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("[ $CALL = 1 ] && touch half.txt; {HOLD}; {FIX}"));
    kill_everything_when_held(&project);
    edit_by_hand(&project);
    project.run(&["resume", "--discard"]).exits(0);
    assert!(project.exists("mine.txt") && !project.exists("half.txt"));
}

#[test]
fn discard_keeps_the_users_edits_when_the_step_had_made_none() {
    let project = TestProject::with_failing_gate();
    kill_everything_when_held(project.worker(&format!("{HOLD}; {FIX}")));
    edit_by_hand(&project);
    project.run(&["resume", "--discard"]).exits(0);
    assert_eq!(project.last_commit_files(), "app.txt");
    assert!(project.exists("mine.txt"));
}

#[test]
fn the_run_asks_about_what_changed_while_a_step_outlived_its_guardian() {
    let project = TestProject::with_failing_gate();
    let late = "[ $CALL = 1 ] && sleep 0.3 && touch late.txt && sleep 0.1";
    let running = project
        .worker(&format!("{HOLD}; {late}; {FIX}"))
        .spawn_held_task(&[]);
    project.kill_processes(|command| command.starts_with(BINARY));
    project.release(running);
    eventually("the step's end", || project.processes().is_empty());
    project
        .run(&["resume"])
        .exits(3)
        .says("late.txt changed around the time");
    assert!(project.exists("late.txt"));
}

fn dies_holding_a_lock_on(reference: &str) {
    let project = TestProject::with_failing_gate();
    let hook = format!("if [ $1 = prepared ] && grep -q '{reference}'; then {HOLD}; fi");
    kill_everything_when_held(project.git_hook("reference-transaction", &hook));
    assert_ne!(project.sh("find .git/refs -name '*.lock'"), "");
    project.run(&["resume"]).exits(0);
    assert_eq!(project.commit_count(), 1);
}

#[test]
fn a_lock_on_one_of_the_runs_own_refs_does_not_stop_it() {
    dies_holding_a_lock_on("refs/loopcraft/.*work");
}

#[test]
fn a_lock_that_its_commit_left_on_the_branch_does_not_stop_it() {
    dies_holding_a_lock_on("refs/heads/main");
}

#[test]
fn time_for_which_everything_was_stopped_is_not_running_time() {
    use rustix::process::{Signal, kill_process};
    let project = TestProject::with_failing_gate();
    let flow = serde_json::json!({"states": [
        {"name": "a", "run": format!("{HOLD}; sleep 0.2"), "timeout": "5s"},
        {"name": "b", "run": "true"},
    ]});
    let running = project.spawn(&[
        "run",
        &project.write_workflow(&flow.to_string()),
        "--max-time=5s",
    ]);
    project.wait_for("held");
    let signal_all = |signal| {
        for (pid, _) in project.processes() {
            // The process may have ended by itself.
            let _ = kill_process(pid, signal);
        }
    };
    signal_all(Signal::STOP);
    std::thread::sleep(std::time::Duration::from_secs(6));
    signal_all(Signal::CONT);
    project.release(running).exits(0);
}
