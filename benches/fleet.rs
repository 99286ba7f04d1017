//! Benchmarks of what a fleet gains and what it costs. They need `temporal` on PATH.

use std::net::TcpListener;
use std::process::{Child, Command};
use std::time::Duration;

use crate::harness::{BINARY, BenchProject, side_by_side};

/// A background process that is killed when this value is dropped.
struct Daemon(Child);

impl Daemon {
    fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // The process may already have exited.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

const ITEMS: usize = 12;

pub fn fleet() {
    let project = BenchProject::new();
    let item = "states: [{name: work, agent: Go}, {name: test, run: 'true'}, \
        {name: commit, commit: Work, requires: [test]}]";
    let list = |width| {
        format!(
            "states: [{{name: all, call: ./item.yaml, each: {:?}, parallel: {width}}}]",
            Vec::from_iter(1..=ITEMS)
        )
    };
    project
        .write("item.yaml", item)
        .write("1.yaml", &list(1))
        .write("6.yaml", &list(6))
        .commit();
    project.sh(
        "git clone -q --bare . ../origin; git remote add origin \"$PWD/../origin\"; \
         for n in 1 2 3; do git clone -q ../origin ../$n; done",
    );

    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let address = format!("127.0.0.1:{port}");
    let _server = Daemon::start(&mut project.command(&[
        "temporal",
        "server",
        "start-dev",
        "--headless",
        "--ip",
        "127.0.0.1",
        "--port",
        &port,
    ]));
    let is_up = || {
        project
            .command(&["temporal", "workflow", "list", "--address", &address])
            .status()
            .unwrap()
            .success()
    };
    assert!(
        (0..100).any(|_| is_up() || {
            std::thread::sleep(Duration::from_millis(200));
            false
        }),
        "the server did not start"
    );
    let worker = |number: usize| {
        Daemon::start(
            project
                .command(&[BINARY, "worker", "--temporal", &address])
                .current_dir(project.path(&format!("../{number}"))),
        )
    };
    let run = |file, agent, flags: &[&str]| {
        project.run(&[&[BINARY, "run", file, "--worker", agent], flags].concat())
    };
    let on_fleet = ["--temporal", &address];
    let instant = "cmd:echo $$ > work";
    let sleeping = "cmd:sleep 10; echo $$ > work";

    let _first = worker(1);
    let (on_worker, local) = side_by_side(
        3,
        || run("1.yaml", instant, &on_fleet),
        || run("1.yaml", instant, &[]),
    );
    println!(
        "an instant item: {:.0} ms on a worker, {:.0} ms on this machine",
        on_worker / ITEMS as f64,
        local / ITEMS as f64
    );
    let one = run("6.yaml", sleeping, &on_fleet);
    let _others = [2, 3].map(worker);
    let three = run("6.yaml", sleeping, &on_fleet);
    println!(
        "{ITEMS} items whose agent sleeps 10 s: one worker {one:.0} ms, three {three:.0} ms; \
         {:.2}×",
        one / three
    );
}
