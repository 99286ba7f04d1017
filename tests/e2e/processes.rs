//! Tests that nothing hangs, and that no process outlives its step.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{APPROVE, FIX, RunningProcess, TestProject, assert_has, eventually, is_alive};

/// Returns a script that starts descendants which ignore TERM, leave the session and clear their
/// environment. It lists all their ids in `$OUT/pids`.
fn spawn_descendants_script() -> String {
    let child = "sh -c 'trap \"\" TERM; echo $$ >> \"$0\"; while :; do sleep 1; done' $OUT/pids";
    let escapes = if cfg!(target_os = "linux") {
        format!("(setsid {child} &); env -i PATH=$PATH setsid {child} &")
    } else {
        format!("{child} & {child} &")
    };
    format!(
        "echo $$ > $OUT/pids; {child} & {escapes} until [ $(wc -l < $OUT/pids) = 4 ]; \
         do sleep 0.02; done; touch $OUT/busy"
    )
}

/// Counts the processes in `$OUT/pids` that are still alive.
fn survivors(project: &TestProject) -> usize {
    project
        .read(project.out("pids"))
        .lines()
        .filter(|pid| is_alive(pid))
        .count()
}

/// Starts `task`, and returns once its worker has started all its descendants.
fn start_busy_task(project: &TestProject, flags: &[&str]) -> RunningProcess {
    project.worker(&format!(
        "if [ $CALL = 1 ]; then {}; sleep 600; fi; {FIX}",
        spawn_descendants_script()
    ));
    let running = project.spawn(&[&["run", "task", "Fix the app"], flags].concat());
    project.wait_for("busy");
    assert_eq!(survivors(project), 4);
    running
}

#[test]
fn a_signal_ends_the_agent_and_all_its_descendants_and_spends_nothing() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let project = TestProject::with_failing_gate();
        start_busy_task(&project, &[])
            .signal(signal)
            .exits(128 + signal.as_raw())
            .says("loopcraft resume");
        assert_eq!(
            (
                survivors(&project),
                project.prompts("worker").len(),
                &project.status()["status"]
            ),
            (0, 1, &json!("paused"))
        );
        assert_eq!(
            project.run(&["resume", "--json"]).exits(0).json()["visits"]["work"],
            1
        );
    }
}

#[test]
fn killing_the_engine_ends_the_agents_descendants_and_no_unrelated_process() {
    let project = TestProject::with_failing_gate();
    let bystander = RunningProcess(Some(project.program("sleep").arg("600").spawn().unwrap()));
    start_busy_task(&project, &[]).kill();
    eventually("the agent's processes to end", || survivors(&project) == 0);
    project.run(&["resume"]).exits(0);
    assert!(is_alive(&bystander.0.as_ref().unwrap().id().to_string()));
}

#[test]
fn the_commands_with_which_a_step_cleans_up_are_not_ended_too() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = TestProject::empty();
        let trap = "trap 'sleep 0.2 && touch $OUT/tidied; exit' TERM; exec >/dev/null 2>&1";
        project.agent(
            "step",
            &format!("{trap}; (touch $OUT/busy; sleep 600); exit"),
        );
        let running = project.spawn(&[
            "run",
            &project.write_workflow("states: [{name: a, run: step}]"),
        ]);
        project.wait_for("busy");
        running.signal(signal);
        project.wait_for("tidied");
    }
}

#[test]
fn a_step_that_ends_takes_its_descendants_with_it_though_they_hold_its_pipe() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{}; {FIX}", spawn_descendants_script()))
        .run_task(&[])
        .exits(0);
    assert_eq!(survivors(&project), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn resume_refuses_while_a_process_of_the_old_step_is_alive() {
    let project = TestProject::empty();
    // The step leaves an orphan that carries no marker of the run, so loopcraft cannot safely kill
    // it.
    project.agent(
        "step",
        "[ $CALL = 2 ] || { (env -i PATH=$PATH setsid sh -c 'echo $$ > \"$0/pid\"; \
         touch \"$0/busy\"; until [ -e \"$0/go\" ] || [ ! -d \"$0\" ]; do sleep 0.05; \
         done' $OUT &); sleep 600; }",
    );
    let running = project.spawn(&[
        "run",
        &project.write_workflow("states: [{name: a, run: step}]"),
    ]);
    project.wait_for("busy");
    running.kill();
    project.run(&["resume"]).exits(2).says("still alive");
    assert_eq!(project.prompts("step").len(), 1);
    project
        .write(project.out("go"), "")
        .run(&["resume"])
        .exits(0);
}

#[test]
fn an_agent_that_hangs_is_stopped_with_its_edit_kept() {
    for (timeouts, message) in [
        (json!({"idle": "3s"}), "printed nothing for 3s"),
        (json!({"step": "3s"}), "timed out after 3s"),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .commit_config(json!({"timeouts": timeouts}))
            .worker(&format!(
                "if [ $CALL = 1 ]; then {FIX}; echo Traceback; {}; sleep 600; fi",
                spawn_descendants_script()
            ));
        project.run_task(&[]).exits(0);
        assert_has(&project.prompts("worker")[1], message);
        assert_eq!(
            (survivors(&project), project.last_commit_files().as_str()),
            (0, "app.txt")
        );
    }
}

#[test]
fn an_open_stdin_hangs_nothing() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(json!({"gates": ["cat; sh tests/app.sh"]}))
        .judge(&format!("cat; {APPROVE}"));
    let mut child = project
        .command(&["run", "task", "Fix"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // The pipe stays open until the test ends.
    let _stdin = child.stdin.take();
    RunningProcess(Some(child)).wait().exits(0);
}

#[test]
fn a_closed_output_pipe_does_not_stop_the_run() {
    let project = TestProject::with_failing_gate();
    project.sh("\"$LOOPCRAFT\" run task Fix 2>&1 | true");
    assert_eq!(project.commit_count(), 1);
}

#[test]
fn stop_now_ends_the_step_of_a_detached_run() {
    let project = TestProject::with_failing_gate();
    assert_eq!(
        start_busy_task(&project, &["--detach", "--json"])
            .wait()
            .exits(0)
            .json()["status"],
        "running"
    );
    assert_eq!(
        project.run(&["stop", "--now", "--json"]).exits(0).json()["reason"],
        "stopped on request"
    );
    assert_eq!(survivors(&project), 0);
    project.run(&["resume", "--detach"]).exits(0);
    project
        .run(&["logs", "-f"])
        .exits(0)
        .says("✓ commit")
        .says("done");
}

#[test]
fn stop_lets_the_step_finish() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("\"$LOOPCRAFT\" stop; {FIX}"))
        .run_task(&[])
        .exits(3)
        .says("stopped on request");
    assert_eq!(
        project.status()["visits"],
        json!({"consult": 1, "rubrics": 1, "baseline": 1, "work": 1})
    );
    project.run(&["resume"]).exits(0);
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
fn notify_fires_at_each_stop_and_its_failure_is_harmless() {
    let project = TestProject::with_failing_gate();
    project
        .commit_config(
            json!({"notify": "echo \"$LOOPCRAFT_EVENT|$LOOPCRAFT_MESSAGE\" >> $OUT/told; false"}),
        )
        .worker("echo 'BLOCKED: $(touch pwned)'");
    let flow = "states:\n- {name: a, ask: Ready?}\n- {name: b, use: pause}\n\
        - {name: c, call: task, each: [x], with: {task: x}, on: {fail: done}}";
    project.run_workflow(flow, &[]).exits(3);
    project.run(&["answer", "yes"]).exits(3);
    project
        .run(&["resume"])
        .exits(0)
        .says("`notify` command failed");
    assert_eq!(
        project.sh("cut -d'|' -f1 $OUT/told"),
        "waiting\npaused\nitem-blocked\ndone"
    );
    assert_has(
        &project.read(project.out("told")),
        "gave up: $(touch pwned)",
    );
}

#[test]
fn a_step_that_ignores_term_has_two_seconds_before_it_is_killed() {
    let project = TestProject::empty();
    project.agent("step", "trap '' TERM; touch $OUT/busy; sleep 600");
    let running = project.spawn(&[
        "run",
        &project.write_workflow("states: [{name: a, run: step}]"),
    ]);
    project.wait_for("busy");
    let signalled = Instant::now();
    running
        .signal(Signal::TERM)
        .exits(128 + Signal::TERM.as_raw());
    assert!(
        signalled.elapsed() >= Duration::from_secs(2),
        "it was killed after {:?}",
        signalled.elapsed()
    );
}

#[test]
fn killing_the_engine_ends_an_orphan_that_only_its_process_group_ties_to_the_step() {
    let project = TestProject::empty();
    project.agent(
        "step",
        "(env -i PATH=$PATH sleep 600 & echo $! > $OUT/pids); touch $OUT/busy; sleep 600",
    );
    let running = project.spawn(&[
        "run",
        &project.write_workflow("states: [{name: a, run: step}]"),
    ]);
    project.wait_for("busy");
    assert_eq!(survivors(&project), 1);
    running.kill();
    eventually("the orphan to end", || survivors(&project) == 0);
}

/// Finds the guardian of the latest run. It is the process whose stdout is the run's
/// `guardian.lock`.
#[cfg(target_os = "linux")]
fn guardian(project: &TestProject) -> rustix::process::Pid {
    let lock = project.path_in_run("guardian.lock");
    let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
    let guardian = processes.find(|process| {
        process
            .path()
            .join("fd/1")
            .read_link()
            .is_ok_and(|file| file == lock)
    });
    rustix::process::Pid::from_raw(
        guardian
            .unwrap()
            .file_name()
            .to_str()
            .unwrap()
            .parse()
            .unwrap(),
    )
    .unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn resume_ends_the_old_step_if_the_guardian_was_killed_too() {
    let project = TestProject::empty();
    project.agent(
        "step",
        "[ $CALL = 2 ] || { echo $$ > $OUT/pids; touch $OUT/busy; sleep 600; }",
    );
    let running = project.spawn(&[
        "run",
        &project.write_workflow("states: [{name: a, run: step}]"),
    ]);
    project.wait_for("busy");
    rustix::process::kill_process(guardian(&project), Signal::KILL).unwrap();
    running.kill();
    assert_eq!(survivors(&project), 1);
    project.run(&["resume"]).exits(0);
    assert_eq!(survivors(&project), 0);
}
