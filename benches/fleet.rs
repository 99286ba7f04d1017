//! Benchmarks of what a fleet gains and what it costs. They need `temporal` on PATH.

use std::net::{SocketAddr, TcpListener};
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

/// Makes a project with a remote and three clones of it. Its workflows `1.yaml` and `6.yaml` run
/// the items one at a time and six at a time.
fn project_with_clones() -> BenchProject {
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
    project
}

/// Starts a Temporal server on `address`, and waits until it answers.
fn start_server(project: &BenchProject, address: SocketAddr) -> Daemon {
    let server = Daemon::start(&mut project.command(&[
        "temporal",
        "server",
        "start-dev",
        "--headless",
        "--ip",
        &address.ip().to_string(),
        "--port",
        &address.port().to_string(),
    ]));
    let address = address.to_string();
    for _ in 0..100 {
        let mut request = project.command(&["temporal", "workflow", "list", "--address", &address]);
        if request.status().unwrap().success() {
            return server;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    panic!("the server did not start");
}

fn free_address() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap()
}

pub fn fleet() {
    let project = project_with_clones();
    let address = free_address();
    let _server = start_server(&project, address);
    let address = address.to_string();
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
