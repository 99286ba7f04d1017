//! Tests of the server of `loopcraft ui`, without a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::backlog::{run_backlog, with_items};
use crate::harness::{RunningProcess, TestProject, assert_has, assert_lacks, eventually};

pub const ASKING_WORKFLOW: &str = "states:
  - {name: first, run: 'echo building; until [ -e \"$OUT/go\" ]; do sleep 0.05; done'}
  - {name: colour, ask: 'Which <b>colour</b>?', answer: text}
  - {name: write, run: 'echo {{ states.colour.data.choice }} >> \"$OUT/answers\"'}
  - {name: again, ask: Once more?, on: {ok: write, fail: done}, max: 3}
";

pub struct Ui {
    /// It ends with a slash.
    pub url: String,
    pub server: RunningProcess,
}

impl Ui {
    pub fn start(project: &TestProject) -> Self {
        Self::of(project.spawn(&["ui", "--no-open"]))
    }

    fn of(mut server: RunningProcess) -> Self {
        let printed = BufReader::new(server.0.as_mut().unwrap().stdout.as_mut().unwrap());
        let url = printed
            .lines()
            .map(Result::unwrap)
            .find(|line| line.starts_with("http"));
        Self {
            url: url.unwrap(),
            server,
        }
    }

    fn host_and_base(&self) -> (&str, &str) {
        let address = self.url.strip_prefix("http://").unwrap();
        address.split_at(address.find('/').unwrap())
    }

    /// Sends the request line and headers in `head`, and returns the whole response.
    fn send(&self, head: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(self.host_and_base().0).unwrap();
        let length = body.len();
        let request = format!(
            "{head}\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn get(&self, path: &str) -> String {
        let (host, base) = self.host_and_base();
        self.send(&format!("GET {base}{path} HTTP/1.1\r\nHost: {host}"), "")
    }

    fn command(&self, request: &Value) -> Value {
        let (host, base) = self.host_and_base();
        let head = format!("POST {base}command HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}");
        let response = self.send(&head, &request.to_string());
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// Returns the request that a button on this item's page would send.
    fn decision(&self, verb: &str, run: &str, item: usize) -> Value {
        let version = attribute(
            &self.get(&format!("runs/{run}/items/{item}")),
            "data-version",
        );
        json!({"verb": verb, "run": run, "item": item, "version": version})
    }
}

fn attribute(page: &str, name: &str) -> String {
    let (_, rest) = page.split_once(&format!("{name}=\"")).unwrap();
    rest.split('"').next().unwrap().replace("&amp;", "&")
}

pub fn latest_run(project: &TestProject) -> String {
    project.status()["id"].as_str().unwrap().to_owned()
}

/// Returns a project whose run waits at its first question, and that run.
fn with_question() -> (TestProject, String) {
    let project = TestProject::with_failing_gate();
    project
        .write(project.out("go"), "")
        .run_workflow(ASKING_WORKFLOW, &[])
        .exits(3);
    let run = latest_run(&project);
    (project, run)
}

fn after_night(titles: &[&str]) -> (TestProject, String) {
    let project = with_items(titles, json!({}));
    run_backlog(&project, &[]);
    let run = latest_run(&project);
    (project, run)
}

#[test]
fn only_the_servers_own_page_is_answered() {
    let (project, run) = with_question();
    let ui = Ui::start(&project);
    let (host, base) = ui.host_and_base();
    let body = json!({"verb": "answer", "run": run, "text": "red", "version": "0"}).to_string();
    for head in [
        format!("GET / HTTP/1.1\r\nHost: {host}"),
        format!("GET /{}/app.js HTTP/1.1\r\nHost: {host}", "0".repeat(32)),
        format!("GET {base} HTTP/1.1\r\nHost: other.invalid"),
        format!("GET {base} HTTP/1.1\r\nHost: {host}\r\nOrigin: http://other.invalid"),
        format!("POST {base}command HTTP/1.1\r\nHost: {host}"),
        format!("POST {base}command HTTP/1.1\r\nHost: {host}\r\nOrigin: http://127.0.0.1:1"),
    ] {
        let response = ui.send(&head, if head.starts_with("POST") { &body } else { "" });
        assert_has(&response, "403 Forbidden");
        assert_lacks(&response, base);
    }
    assert_has(
        &ui.get(&format!("command?verb=answer&run={run}")),
        "405 Method",
    );
    assert_has(&ui.get(""), "default-src 'none'; script-src 'self'");
    assert_eq!(project.status()["status"], "waiting");
}

#[test]
fn only_the_files_of_steps_are_served() {
    let (project, run) = with_question();
    project.sh(&format!(
        "ln -s \"$PWD/app.txt\" .git/loopcraft/runs/{run}/steps/link.log"
    ));
    let ui = Ui::start(&project);
    assert_has(
        &ui.get(&format!("files/{run}/steps/0001-first.log")),
        "building",
    );
    for path in [
        "steps/link.log",
        "steps/..%2F..%2F..%2F..%2Fconfig",
        "pinned-1.json",
    ] {
        assert_has(&ui.get(&format!("files/{run}/{path}")), "404 Not Found");
    }
    assert_has(&ui.get("runs/..%2Fruns"), "there is no run");
}

#[test]
fn an_answer_that_is_sent_twice_does_not_answer_the_next_question() {
    let (project, run) = with_question();
    let ui = Ui::start(&project);
    let answer = |text| json!({"verb": "answer", "run": run, "text": text, "version": "0"});
    for _again in 0..2 {
        ui.command(&answer("yes"));
        eventually("the next question", || {
            project.status()["reason"] == "Once more?"
        });
    }
    let refused = ui.command(&answer("no"));
    assert_has(refused["output"].as_str().unwrap(), "has changed since");
    assert_eq!(project.read(project.out("answers")), "yes\n");
}

#[test]
fn two_requests_at_once_start_one_redo() {
    let (project, run) = after_night(&["Make a"]);
    let ui = Ui::start(&project);
    let mut request = ui.decision("redo", &run, 1);
    request["text"] = "--worker=x $(touch pwned)".into();
    let results = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| ui.command(&request)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(results.map(|result| result["ok"].clone()), [true, true]);
    eventually("the redo ends", || project.status()["status"] != "running");
    assert_eq!(
        project
            .run(&["runs", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_has(&project.prompts("worker")[1], "--worker=x $(touch pwned)");
}

#[test]
fn work_that_has_changed_since_it_was_shown_is_not_taken() {
    let (project, run) = after_night(&["Make a"]);
    let ui = Ui::start(&project);
    let request = ui.decision("take", &run, 1);
    project
        .worker("echo unseen > a")
        .run(&["redo", "1", "More"])
        .exits(0);
    assert_eq!(ui.command(&request)["ok"], false);
    assert!(!project.exists("a"));
}

#[test]
fn an_item_whose_take_has_a_question_leads_there_and_cannot_be_taken_again() {
    let (project, run) = after_night(&["Make a"]);
    project.write("a", "mine\n").commit_all();
    let ui = Ui::start(&project);
    assert_eq!(ui.command(&ui.decision("take", &run, 1))["ok"], false);
    let page = ui.get(&format!("runs/{run}/items/1"));
    assert_has(&page, &format!("runs/{}", latest_run(&project)));
    assert_lacks(&page, "data-verb=\"take\"");
    assert_has(&ui.get(""), &format!("take item 1 of {run}"));
}

#[test]
fn a_take_goes_on_when_the_server_is_killed() {
    let (project, run) = after_night(&["Make a"]);
    project
        .write(
            "tests/app.sh",
            "touch $OUT/gating; until [ -e $OUT/go ]; do sleep 0.05; done",
        )
        .commit_all();
    let ui = Ui::start(&project);
    let (host, base) = ui.host_and_base();
    let body = ui.decision("take", &run, 1).to_string();
    let mut stream = TcpStream::connect(host).unwrap();
    let head = format!("POST {base}command HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}");
    write!(
        stream,
        "{head}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
    project.wait_for("gating");
    ui.server.kill();
    project.write(project.out("go"), "");
    eventually("the take ends", || project.status()["status"] == "done");
    assert!(project.exists("a"));
}

#[test]
fn the_inbox_has_what_is_open_and_follows_the_terminals_decisions() {
    let (project, _) = after_night(&["Make a", "Break b", "Make c"]);
    let ui = Ui::start(&project);
    let open = || {
        let page = ui.get("");
        ["Make a", "Break b", "Make c"].map(|title| page.contains(&format!("<b>{title}</b>")))
    };
    assert_eq!(open(), [true, true, true]);
    project.run(&["take", "1"]).exits(0);
    project.run(&["reject", "2", "No"]).exits(0);
    assert_eq!(open(), [false, false, true]);
}

#[test]
fn a_damaged_run_hides_no_other() {
    let (project, run) = with_question();
    project.write(".git/loopcraft/runs/broken/journal.jsonl", "nonsense\n");
    let ui = Ui::start(&project);
    assert_has(&ui.get(""), &format!("runs/{run}"));
    assert_has(&ui.get("runs/broken"), "the journal is damaged");
}

#[test]
fn a_diff_comes_by_file_and_by_page_with_secrets_masked() {
    let mut project = TestProject::with_failing_gate();
    project
        .env
        .push(("API_TOKEN".into(), "s3cr3t-if-value".into()));
    project.worker("echo fixed > app.txt; { echo 'x = s3cr3t-if-value'; seq 700; } > 'a *&é.py'");
    project.run_task(&[]).exits(0);
    let ui = Ui::start(&project);
    let page = ui.get(&format!("runs/{}/items/1", latest_run(&project)));
    let source = attribute(&page, "data-source");
    let source = source.strip_prefix(ui.host_and_base().1).unwrap();
    let first = ui.get(source);
    assert_has(&first, "class=\"code-digit\">400<");
    for absent in ["s3cr3t", "fixed", ">700<"] {
        assert_lacks(&first, absent);
    }
    assert_has(
        &ui.get(&format!("{source}&skip={}", attribute(&first, "data-skip"))),
        ">700<",
    );
}

#[test]
fn no_verdict_is_shown_for_work_that_the_judge_has_not_seen() {
    let project = TestProject::with_failing_gate();
    project
        .worker("if [ $CALL = 1 ]; then echo fixed; else echo broken again; fi > app.txt")
        .judge(r#"echo '{"criteria_met": false, "reason": "an earlier verdict"}'"#)
        .commit_config(json!({"maxRetries": 1}));
    project.run_task(&[]).exits(1);
    let page = Ui::start(&project).get(&format!("runs/{}/items/1", latest_run(&project)));
    assert_has(&page, "No judge has graded the latest attempt");
}

#[test]
fn the_demo_shows_a_night_with_its_evidence_and_its_vault() {
    let mut project = TestProject::empty();
    project.env.push(("DEMO_PAUSE".into(), "0".into()));
    let ui = Ui::of(project.spawn(&["demo", ".", "--ui", "--no-open"]));
    eventually("the night ends", || project.status()["status"] != "running");
    let items = crate::night::items(&project);
    assert_eq!(
        crate::night::results(&project),
        "done done done question blocked"
    );
    // The worker has been asked for a lesson since, which is no attempt.
    assert_eq!(
        json!([
            items[0]["verified"],
            items[0]["attempts"].as_array().unwrap().len()
        ]),
        json!(["3/3", 2])
    );
    let page = ui.get(&format!("runs/{}/items/1", latest_run(&project)));
    let (_, evidence) = page.split_once("id=\"evidence\"").unwrap();
    for text in [
        "Empty and blank emails are refused",
        "tests/empty.sh",
        "Signup now refuses",
    ] {
        assert_has(evidence, text);
    }
    let found = ui.get("vault?search=mail");
    let (facts, hypotheses) = found.split_once("Hypotheses").unwrap();
    assert_lacks(facts, "mail server");
    assert_has(hypotheses, "mail server");
    assert_has(
        &ui.get("vault/slow-mail"),
        "An empty check must also refuse spaces",
    );
}
