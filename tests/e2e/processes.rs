//! Nothing hangs, and no process outlives its step.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::sandbox::{APPROVE, FIX, Running, Sandbox, assert_has, eventually, is_alive};

/// Starts descendants that ignore TERM, leave the session and clear their environment, and lists all their ids.
fn brood() -> String {
    let child = "sh -c 'trap \"\" TERM; echo $$ >> \"$0\"; while :; do sleep 1; done' $OUT/pids";
    let escapes = if cfg!(target_os = "linux") {
        format!("(setsid {child} &); env -i PATH=$PATH setsid {child} &")
    } else {
        format!("{child} & {child} &")
    };
    format!(
        "echo $$ > $OUT/pids; {child} & {escapes} until [ $(wc -l < $OUT/pids) = 4 ]; do sleep 0.02; done; touch $OUT/busy"
    )
}

fn survivors(sandbox: &Sandbox) -> usize {
    sandbox
        .read(sandbox.out("pids"))
        .lines()
        .filter(|pid| is_alive(pid))
        .count()
}

fn busy_task(sandbox: &Sandbox, flags: &[&str]) -> Running {
    sandbox.worker(&format!(
        "if [ $CALL = 1 ]; then {}; sleep 600; fi; {FIX}",
        brood()
    ));
    let running = sandbox.spawn(&[&["run", "task", "Fix the app"], flags].concat());
    sandbox.wait_for("busy");
    assert_eq!(survivors(sandbox), 4);
    running
}

#[test]
fn a_signal_ends_the_agent_and_all_its_descendants_and_spends_nothing() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let sandbox = Sandbox::project();
        busy_task(&sandbox, &[])
            .signal(signal)
            .exits(128 + signal.as_raw())
            .says("loopcraft resume");
        assert_eq!(
            (
                survivors(&sandbox),
                sandbox.prompts("worker").len(),
                &sandbox.status()["status"]
            ),
            (0, 1, &json!("paused"))
        );
        assert_eq!(
            sandbox.run(&["resume", "--json"]).exits(0).json()["visits"]["work"],
            1
        );
    }
}

#[test]
fn so_does_killing_the_engine_and_a_bystander_is_left_alone() {
    let sandbox = Sandbox::project();
    let bystander = Running(Some(sandbox.program("sleep").arg("600").spawn().unwrap()));
    busy_task(&sandbox, &[]).kill();
    eventually("the agent's processes to end", || survivors(&sandbox) == 0);
    sandbox.run(&["resume"]).exits(0);
    assert!(is_alive(&bystander.0.as_ref().unwrap().id().to_string()));
}

#[test]
fn the_commands_with_which_a_step_cleans_up_are_not_ended_too() {
    for signal in [Signal::TERM, Signal::KILL] {
        let sandbox = Sandbox::new();
        let trap = "trap 'sleep 0.2 && touch $OUT/tidied; exit' TERM; exec >/dev/null 2>&1";
        sandbox.agent(
            "step",
            &format!("{trap}; (touch $OUT/busy; sleep 600); exit"),
        );
        let running = sandbox.spawn(&["run", &sandbox.flow_file("states: [{name: a, run: step}]")]);
        sandbox.wait_for("busy");
        running.signal(signal);
        sandbox.wait_for("tidied");
    }
}

#[test]
fn a_step_that_ends_takes_its_descendants_with_it_though_they_hold_its_pipe() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!("{}; {FIX}", brood()))
        .task(&[])
        .exits(0);
    assert_eq!(survivors(&sandbox), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn resume_never_starts_beside_a_survivor() {
    let sandbox = Sandbox::new();
    // An orphan with no mark of the run on it, which nothing can safely claim.
    sandbox.agent("step", "[ $CALL = 2 ] || { (env -i PATH=$PATH setsid sh -c 'echo $$ > \"$0/pid\"; touch \"$0/busy\"; until [ -e \"$0/go\" ] || [ ! -d \"$0\" ]; do sleep 0.05; done' $OUT &); sleep 600; }");
    let running = sandbox.spawn(&["run", &sandbox.flow_file("states: [{name: a, run: step}]")]);
    sandbox.wait_for("busy");
    running.kill();
    sandbox.run(&["resume"]).exits(2).says("still alive");
    assert_eq!(sandbox.prompts("step").len(), 1);
    sandbox
        .write(sandbox.out("go"), "")
        .run(&["resume"])
        .exits(0);
}

#[test]
fn an_agent_that_hangs_is_stopped_with_its_edit_kept() {
    for (timeouts, message) in [
        (json!({"idle": "3s"}), "printed nothing for 3s"),
        (json!({"step": "3s"}), "timed out after 3s"),
    ] {
        let sandbox = Sandbox::project();
        sandbox
            .config(json!({"timeouts": timeouts}))
            .worker(&format!(
                "if [ $CALL = 1 ]; then {FIX}; echo Traceback; {}; sleep 600; fi",
                brood()
            ));
        sandbox.task(&[]).exits(0);
        assert_has(&sandbox.prompts("worker")[1], message);
        assert_eq!(
            (survivors(&sandbox), sandbox.committed().as_str()),
            (0, "app.txt")
        );
    }
}

#[test]
fn an_open_stdin_hangs_nothing() {
    let sandbox = Sandbox::project();
    sandbox
        .config(json!({"gates": ["cat; sh tests/app.sh"]}))
        .judge(&format!("cat; {APPROVE}"));
    let mut child = sandbox
        .command(&["run", "task", "Fix"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let _never_closed = child.stdin.take();
    Running(Some(child)).wait().exits(0);
}

#[test]
fn a_closed_output_pipe_does_not_stop_the_run() {
    let sandbox = Sandbox::project();
    sandbox.sh("\"$LOOPCRAFT\" run task Fix 2>&1 | true");
    assert_eq!(sandbox.commits(), 1);
}

#[test]
fn stop_now_ends_the_step_of_a_detached_run() {
    let sandbox = Sandbox::project();
    assert_eq!(
        busy_task(&sandbox, &["--detach", "--json"])
            .wait()
            .exits(0)
            .json()["status"],
        "running"
    );
    assert_eq!(
        sandbox.run(&["stop", "--now", "--json"]).exits(0).json()["reason"],
        "stopped on request"
    );
    assert_eq!(survivors(&sandbox), 0);
    sandbox.run(&["resume", "--detach"]).exits(0);
    sandbox
        .run(&["logs", "-f"])
        .exits(0)
        .says("✓ commit")
        .says("done");
}

#[test]
fn stop_lets_the_step_finish() {
    let sandbox = Sandbox::project();
    sandbox
        .worker(&format!("\"$LOOPCRAFT\" stop; {FIX}"))
        .task(&[])
        .exits(3)
        .says("stopped on request");
    assert_eq!(sandbox.status()["visits"], json!({"consult": 1, "work": 1}));
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(sandbox.prompts("worker").len(), 1);
}

#[test]
fn notify_fires_at_each_stop_and_its_failure_is_harmless() {
    let sandbox = Sandbox::project();
    sandbox
        .config(
            json!({"notify": "echo \"$LOOPCRAFT_EVENT|$LOOPCRAFT_MESSAGE\" >> $OUT/told; false"}),
        )
        .worker("echo 'BLOCKED: $(touch pwned)'");
    let flow = "states:\n- {name: a, ask: Ready?}\n- {name: b, use: pause}\n- {name: c, call: task, each: [x], with: {task: x}, on: {fail: done}}";
    sandbox.flow(flow, &[]).exits(3);
    sandbox.run(&["answer", "yes"]).exits(3);
    sandbox
        .run(&["resume"])
        .exits(0)
        .says("`notify` command failed");
    assert_eq!(
        sandbox.sh("cut -d'|' -f1 $OUT/told"),
        "waiting\npaused\nitem-blocked\ndone"
    );
    assert_has(
        &sandbox.read(sandbox.out("told")),
        "gave up: $(touch pwned)",
    );
}

#[test]
fn a_step_that_ignores_term_has_two_seconds_before_it_is_killed() {
    let sandbox = Sandbox::new();
    sandbox.agent("step", "trap '' TERM; touch $OUT/busy; sleep 600");
    let running = sandbox.spawn(&["run", &sandbox.flow_file("states: [{name: a, run: step}]")]);
    sandbox.wait_for("busy");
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
    let sandbox = Sandbox::new();
    sandbox.agent(
        "step",
        "(env -i PATH=$PATH sleep 600 & echo $! > $OUT/pids); touch $OUT/busy; sleep 600",
    );
    let running = sandbox.spawn(&["run", &sandbox.flow_file("states: [{name: a, run: step}]")]);
    sandbox.wait_for("busy");
    assert_eq!(survivors(&sandbox), 1);
    running.kill();
    eventually("the orphan to end", || survivors(&sandbox) == 0);
}

/// The guardian of this sandbox's run. It is the process whose stdout is the run's `guardian.lock`.
#[cfg(target_os = "linux")]
fn guardian(sandbox: &Sandbox) -> rustix::process::Pid {
    let lock = sandbox.run_file("guardian.lock");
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
    let sandbox = Sandbox::new();
    sandbox.agent(
        "step",
        "[ $CALL = 2 ] || { echo $$ > $OUT/pids; touch $OUT/busy; sleep 600; }",
    );
    let running = sandbox.spawn(&["run", &sandbox.flow_file("states: [{name: a, run: step}]")]);
    sandbox.wait_for("busy");
    rustix::process::kill_process(guardian(&sandbox), Signal::KILL).unwrap();
    running.kill();
    assert_eq!(survivors(&sandbox), 1);
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(survivors(&sandbox), 0);
}
