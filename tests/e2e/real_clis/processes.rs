//! Claude Code runs each command in a session of its own, out of reach of a signal to its group.

use rustix::process::Signal;

use super::cli::{Cli, Retries};
use super::server::ModelServer;
use crate::sandbox::{Running, Sandbox, eventually, is_alive};

const BROOD: &str = r#"nohup sleep 600 >/dev/null 2>&1 &
printf '%s\n' $! $$ $CLAUDE_PID > "$OUT/pids"; touch "$OUT/busy"; exec sleep 600"#;

const TIMED: &str = "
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

fn survivors(sandbox: &Sandbox) -> usize {
    sandbox
        .read(sandbox.out("pids"))
        .lines()
        .filter(|pid| is_alive(pid))
        .count()
}

fn busy(sandbox: &Sandbox, server: &ModelServer, arguments: &[&str]) -> Running {
    server.script([Cli::Claude.shell(BROOD)]);
    let running = sandbox.spawn(arguments);
    sandbox.wait_for("busy");
    assert_eq!(survivors(sandbox), 3);
    running
}

fn finish(sandbox: &Sandbox, server: &ModelServer) {
    server.script(Cli::Claude.fix_and_approve());
    assert_eq!(
        sandbox.run(&["resume", "--json"]).exits(0).json()["status"],
        "done"
    );
    assert_eq!(sandbox.read("app.txt"), "fixed\n");
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn a_timeout_ends_claude_and_its_commands() {
    let (sandbox, server) = Cli::Claude.project(Retries::Off);
    busy(&sandbox, &server, &["run", &sandbox.flow_file(TIMED)])
        .wait()
        .exits(3)
        .says("15s");
    assert_eq!(survivors(&sandbox), 0);
    finish(&sandbox, &server);
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn a_signal_ends_claude_and_its_commands() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let (sandbox, server) = Cli::Claude.project(Retries::Off);
        busy(&sandbox, &server, &["run", "task", "Fix the app"])
            .signal(signal)
            .exits(128 + signal.as_raw());
        assert_eq!(survivors(&sandbox), 0);
        finish(&sandbox, &server);
        assert_eq!(sandbox.commits(), 1);
    }
}

#[test]
#[ignore = "needs the agent CLIs; .ci/run installs them"]
fn killing_the_engine_ends_claude_and_its_commands() {
    let (sandbox, server) = Cli::Claude.project(Retries::Off);
    busy(&sandbox, &server, &["run", "task", "Fix the app"]).kill();
    eventually("claude and its commands to end", || {
        survivors(&sandbox) == 0
    });
    finish(&sandbox, &server);
    assert_eq!(sandbox.commits(), 1);
}
