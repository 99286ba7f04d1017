//! Tests that the commands which Claude Code starts are ended with it.
//!
//! Claude Code runs each command in a session of its own, which a signal to its process group does
//! not reach.

use rustix::process::Signal;

use super::cli::{Cli, Retries};
use super::server::ModelServer;
use crate::harness::{RunningProcess, TestProject, eventually, is_alive};

/// A command that lists a background child, itself and Claude Code in `$OUT/pids`, and then hangs.
const SPAWN_DESCENDANTS: &str = r#"nohup sleep 600 >/dev/null 2>&1 &
printf '%s\n' $! $$ $CLAUDE_PID > "$OUT/pids"; touch "$OUT/busy"; exec sleep 600"#;

const WORKFLOW_WITH_TIMEOUT: &str = "
states:
  - name: work
    agent: Fix the app
    timeout: 15s
    max: 2
    on: { ok: done, fail: hold }
  - name: hold
    use: pause
    with: { reason: '{{ failure }}' }
    on: { ok: work }
";

fn survivors(project: &TestProject) -> usize {
    project
        .read(project.out("pids"))
        .lines()
        .filter(|pid| is_alive(pid))
        .count()
}

/// Starts loopcraft, and returns once Claude Code is running [`SPAWN_DESCENDANTS`].
fn start_busy_run(
    project: &TestProject,
    server: &ModelServer,
    arguments: &[&str],
) -> RunningProcess {
    server.script([Cli::Claude.shell(SPAWN_DESCENDANTS)]);
    let running = project.spawn(arguments);
    project.wait_for("busy");
    assert_eq!(survivors(project), 3);
    running
}

fn resume_to_the_end(project: &TestProject, server: &ModelServer) {
    server.script(Cli::Claude.fix_and_approve());
    assert_eq!(
        project.run(&["resume", "--json"]).exits(0).json()["status"],
        "done"
    );
    assert_eq!(project.read("app.txt"), "fixed\n");
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn a_timeout_ends_claude_and_its_commands() {
    let (project, server) = Cli::Claude.project(Retries::Off);
    start_busy_run(
        &project,
        &server,
        &["run", &project.write_workflow(WORKFLOW_WITH_TIMEOUT)],
    )
    .wait()
    .exits(3)
    .says("15s");
    assert_eq!(survivors(&project), 0);
    resume_to_the_end(&project, &server);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn a_signal_ends_claude_and_its_commands() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let (project, server) = Cli::Claude.project(Retries::Off);
        start_busy_run(&project, &server, &["run", "task", "Fix the app"])
            .signal(signal)
            .exits(128 + signal.as_raw());
        assert_eq!(survivors(&project), 0);
        resume_to_the_end(&project, &server);
        assert_eq!(project.commit_count(), 1);
    }
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn killing_the_engine_ends_claude_and_its_commands() {
    let (project, server) = Cli::Claude.project(Retries::Off);
    start_busy_run(&project, &server, &["run", "task", "Fix the app"]).kill();
    eventually("claude and its commands to end", || {
        survivors(&project) == 0
    });
    resume_to_the_end(&project, &server);
    assert_eq!(project.commit_count(), 1);
}
