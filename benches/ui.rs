//! The benchmark of `loopcraft ui`: how long its pages take, and its memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Instant;

use crate::harness::{BINARY, BenchProject, shell_loop};

const CONFIG: &str = r#"{
    "tests": {"author": "none"},
    "agents": {
        "worker": "cmd:cat >/dev/null; echo changed > $$.py; [ ! -e \"$BIG\" ] || cp \"$BIG\"/* .",
        "judge": "cmd:echo '{\"criteria_met\": true, \"reason\": \"ok\", \"order\": [], \"skip\": {}}'",
        "triage": "cmd:echo '{\"order\": [], \"skip\": {}}'"
    }
}"#;

struct Server {
    process: Child,
    host: String,
    base: String,
}

impl Server {
    fn start(project: &BenchProject) -> Self {
        let started = Instant::now();
        let mut command = project.command(&[BINARY, "ui", "--no-open"]);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        println!(
            "the server starts in {:.0} ms",
            started.elapsed().as_secs_f64() * 1e3
        );
        let (host, base) = url.trim_start_matches("http://").split_once('/').unwrap();
        Self {
            process,
            host: host.into(),
            base: format!("/{base}"),
        }
    }

    fn get(&self, path: &str) -> String {
        let Self { host, base, .. } = self;
        let mut stream = TcpStream::connect(host).unwrap();
        let request =
            format!("GET {base}{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
        response
    }

    /// Prints the time of the first request, and the median of five more.
    fn time(&self, what: &str, path: &str) {
        let mut times = [(); 6].map(|()| {
            let started = Instant::now();
            self.get(path);
            started.elapsed().as_secs_f64() * 1e3
        });
        times[1..].sort_by(f64::total_cmp);
        println!(
            "{what}: {:.0} ms at first, then {:.0} ms",
            times[0], times[3]
        );
    }
}

/// Runs loopcraft, and returns the id of the run.
fn run(project: &BenchProject, words: &[&str]) -> String {
    let mut command = project.command(&[&[BINARY, "run"], words, &["--json"]].concat());
    let output = command
        .env("BIG", project.path("../big"))
        .stdout(Stdio::piped())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let status: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert!(output.status.success(), "{status}");
    status["id"].as_str().unwrap().to_owned()
}

pub fn pages() {
    let project = BenchProject::new();
    let waiting = "states: [{name: a, run: 'until [ -e ../go ]; do sleep 0.01; done; echo went on; sleep 3'}]";
    project
        .write(".loop/config.json", CONFIG)
        .write("short.yaml", &shell_loop(1, "true", ""))
        .write("long.yaml", &shell_loop(100_000, "true", ""))
        .write("waiting.yaml", waiting)
        .write(
            "TODO.md",
            &String::from_iter((0..8).map(|number| format!("- Item {number}\n"))),
        )
        .commit();
    for _ in 0..1000 {
        project.run(&[BINARY, "run", "short.yaml"]);
    }
    let long = run(&project, &["long.yaml"]);
    let night = run(&project, &["backlog", "8", "--file", "TODO.md"]);
    for file in 0..5 {
        let line = |number| {
            format!("value_{number:05} = compute('file {file}', {number:05}) + 1  # note\n")
        };
        project.write(
            &format!("../big/{file}.py"),
            &String::from_iter((0..20_000).map(line)),
        );
    }
    let big = run(&project, &["task", "Add a lot", "--isolated"]);

    let mut server = Server::start(&project);
    server.time("the inbox with 1,000 runs", "");
    server.time("a run of 100,000 steps", &format!("runs/{long}"));
    server.time("a night of 8 items", &format!("runs/{night}"));
    server.time("one of its items", &format!("runs/{night}/items/8"));
    let item = format!("runs/{big}/items/1");
    server.time("an item with a 5 MB diff", &item);
    let page = server.get(&item);
    let source = page
        .split(&format!("data-source=\"{}", server.base))
        .find(|part| part.contains(";path=0%2Epy"));
    server.time(
        "a file of it",
        &source
            .unwrap()
            .split('"')
            .next()
            .unwrap()
            .replace("&amp;", "&"),
    );

    let live = format!("runs/{}", run(&project, &["waiting.yaml", "--detach"]));
    assert!(!server.get(&live).contains("went on"));
    let started = Instant::now();
    project.write("../go", "");
    while !server.get(&live).contains("went on") {}
    println!(
        "a line of output is served after {:.0} ms",
        started.elapsed().as_secs_f64() * 1e3
    );

    server.process.kill().unwrap();
    println!(
        "peak memory: {:.1} MB",
        crate::scale::wait_for_peak_memory(server.process).1
    );
    project.run(&[BINARY, "stop", "--now"]);
}
