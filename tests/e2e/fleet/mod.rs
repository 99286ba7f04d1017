//! Items on a fleet: deaths, cut lines, stopping, budgets and outages.

mod rig;

use std::collections::BTreeSet;

use base64::Engine;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::backlog::{WORKER, assert_no_worktree_leaks, landed, with_items};
use crate::sandbox::{Running, Sandbox, assert_has, assert_lacks, eventually, is_alive};
use rig::{Rig, words};

/// Its second step waits for `$OUT/go`, or for a file named after the worker.
const TWO_STEPS: &str = "states:
- {name: first, run: 'echo {{ item }} >> $OUT/firsts; echo $MACHINE > first'}
- {name: wait, run: 'echo $$ >> $OUT/waiting; until [ -e $OUT/go -o -e $OUT/go.$MACHINE ]; do sleep 0.05; done; echo $MACHINE > second'}
- {name: last, run: 'echo $MACHINE >> $OUT/lasts'}";

fn signal(process: &Running, signal: Signal) {
    kill_process(Pid::from_child(process.0.as_ref().unwrap()), signal).unwrap();
}

fn saved_files(sandbox: &Sandbox, status: &Value) -> String {
    let saved = status["outputs"]["items"][0]["saved"].as_str().unwrap();
    sandbox.sh(&format!("git show {saved}:first {saved}:second | xargs"))
}

/// Every string in a history, with the payloads decoded.
fn texts(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let decoded = base64::engine::general_purpose::STANDARD
                .decode(text)
                .unwrap_or_default();
            format!("{text} {}\n", String::from_utf8_lossy(&decoded))
        }
        Value::Array(items) => items.iter().map(texts).collect(),
        Value::Object(fields) => fields.values().map(texts).collect(),
        _ => String::new(),
    }
}

#[test]
#[ignore = "needs Temporal"]
fn thirty_items_land_once_each_though_a_worker_and_the_coordinator_are_killed() {
    let mut titles: Vec<String> = (1..=30)
        .map(|number| format!("Make widget{number}"))
        .collect();
    let rig = Rig::new(with_items(&words(&titles), json!({})));
    let sandbox = rig.sandbox.vault();
    // The second worker dies in the middle of its second item. It has one slot, so that no judge can die with it.
    let hang = "if [ $MACHINE = two ] && [ $(grep -c two $OUT/worked) -ge 2 ]; then touch $OUT/hung; sleep 600; fi";
    sandbox.worker(&format!("echo $MACHINE >> $OUT/worked; {hang}; {WORKER}"));
    let remote = sandbox.sh("git ls-remote origin");
    let [_one, two, _three] =
        [("one", 3), ("two", 1), ("three", 2)].map(|(name, slots)| rig.worker(name, slots));

    let running = sandbox.spawn(&[
        "run",
        "backlog",
        "30",
        "--parallel",
        "6",
        "--temporal",
        &rig.address,
    ]);
    sandbox.wait_for("hung");
    two.kill();
    eventually("half of the items", || rig.lines("worked").len() >= 18);
    running.kill();
    assert_eq!(sandbox.status()["status"], "interrupted");
    let status = sandbox.run(&["resume", "--json"]).exits(0).json();

    let mut subjects = landed(sandbox);
    subjects.sort();
    titles.sort();
    assert_eq!(subjects, titles);
    sandbox
        .run(&[
            "audit",
            "--strict",
            &format!("main..{}", status["branch"].as_str().unwrap()),
        ])
        .exits(0);
    assert_eq!(sandbox.sh("sort -u $OUT/worked | xargs"), "one three two");
    assert_eq!(
        sandbox.prompts("judge").len(),
        30,
        "no finished step ran again"
    );
    assert_eq!(
        sandbox.sh("git ls-remote origin"),
        remote,
        "nothing stays on the remote"
    );
    assert_no_worktree_leaks(sandbox);
    assert_eq!(
        sandbox.sh("git -C $OUT/one worktree list | grep -c .; git -C $OUT/one status --porcelain"),
        "1"
    );
    assert_has(&sandbox.run(&["logs"]).exits(0).stdout, "Make widget30");
    sandbox
        .run(&["report", "--output", "../out/report.html"])
        .exits(0);
    assert_has(&sandbox.read(sandbox.out("report.html")), "widget30");

    let listed: Value =
        serde_json::from_str(&rig.ask(&["workflow", "list", "-o", "json"]).exits(0).stdout)
            .unwrap();
    // An item that ends just as the resume looks at it gets a second execution, which finds nothing to do.
    let ids: BTreeSet<&str> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["execution"]["workflowId"].as_str().unwrap())
        .collect();
    assert_eq!(ids.len(), 30, "an item keeps its id through a resume");
    let id = ids.first().unwrap();
    let history = rig
        .ask(&["workflow", "show", "-w", id, "-o", "json"])
        .exits(0)
        .stdout;
    let history = texts(&serde_json::from_str(&history).unwrap());
    assert_has(&history, "generation");
    assert_lacks(&history, "widget");
}

#[test]
#[ignore = "needs Temporal"]
fn a_resume_deletes_the_refs_of_an_item_that_ended_as_the_coordinator_was_killed() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 1));
    let hold = "touch $OUT/deleting; until [ -e $OUT/killed ]; do sleep 0.05; done; exit 1";
    rig.on_deletion(&format!("[ -e $OUT/deleting ] || {{ {hold}; }}"));
    let running = sandbox
        .write(sandbox.out("go"), "")
        .spawn(&words(&rig.flow(TWO_STEPS, "a")));
    sandbox.wait_for("deleting");
    running.kill();
    sandbox.write(sandbox.out("killed"), "");
    assert_has(&rig.refs_on_the_remote(), "/state");

    assert_eq!(
        saved_files(sandbox, &sandbox.run(&["resume", "--json"]).exits(0).json()),
        "one one"
    );
    assert_eq!(rig.refs_on_the_remote(), "");
    assert_eq!(rig.lines("lasts"), ["one"]);
}

#[test]
#[ignore = "needs Temporal"]
fn refs_that_the_remote_will_not_delete_are_named_and_cost_no_item() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 1));
    rig.on_deletion("exit 1");
    let status = sandbox
        .write(sandbox.out("go"), "")
        .run(&words(&rig.flow(TWO_STEPS, "a")))
        .exits(0)
        .json();
    assert_eq!(saved_files(sandbox, &status), "one one");
    let left = rig.refs_on_the_remote();
    let (folder, _) = left.lines().next().unwrap().rsplit_once('/').unwrap();
    assert_has(
        &status["warnings"].to_string(),
        &format!("{folder}/ stays on the remote"),
    );
}

#[test]
#[ignore = "needs Temporal"]
fn another_worker_goes_on_from_the_last_finished_step() {
    for death in [Signal::KILL, Signal::TERM] {
        let rig = Rig::new(Sandbox::project());
        let (sandbox, one) = (&rig.sandbox, rig.worker("one", 1));
        let running = sandbox.spawn(&words(&rig.flow(TWO_STEPS, "a")));
        sandbox.wait_for("waiting");
        one.signal(death);
        eventually("its step to end", || !is_alive(&rig.lines("waiting")[0]));
        let _two = rig.worker("two", 1);
        sandbox.write(sandbox.out("go"), "");
        assert_eq!(
            saved_files(sandbox, &running.wait().exits(0).json()),
            "one two"
        );
        assert_eq!(rig.lines("firsts"), ["a"]);
        let _back = rig.worker("one", 1);
        assert_eq!(sandbox.sh("git -C $OUT/one worktree list | grep -c ."), "1");
    }
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_that_comes_back_cannot_overwrite_the_newer_attempt() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, one) = (&rig.sandbox, rig.worker("one", 1));
    let running = sandbox.spawn(&words(&rig.flow(TWO_STEPS, "a")));
    sandbox.wait_for("waiting");
    signal(&one, Signal::STOP);
    let _two = rig.worker("two", 1);
    eventually("the takeover", || rig.lines("waiting").len() == 2);
    sandbox.write(sandbox.out("go.one"), "");
    eventually("the old attempt's step", || {
        !is_alive(&rig.lines("waiting")[0])
    });
    signal(&one, Signal::CONT);
    rig.await_log("one", "another worker has taken the item over");
    sandbox.write(sandbox.out("go"), "");
    assert_eq!(
        saved_files(sandbox, &running.wait().exits(0).json()),
        "one two"
    );
    assert_eq!(rig.lines("lasts"), ["two"]);
}

#[test]
#[ignore = "needs Temporal"]
fn stop_reaches_the_workers_and_resume_goes_on() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 2));
    let running = sandbox.spawn(&words(&rig.flow(TWO_STEPS, "a, b")));
    eventually("both items", || rig.lines("waiting").len() == 2);
    assert_eq!(sandbox.status()["status"], "running");
    eventually("the logs", || {
        sandbox.run(&["logs"]).stdout.contains("[2] ✓ first")
    });
    sandbox.run(&["stop", "--now"]).exits(0);
    running.wait().exits(3);
    assert!(!rig.lines("waiting").iter().any(|pid| is_alive(pid)));

    // A plain stop lets the steps under way finish, and starts no other.
    let running = sandbox.spawn(&["resume"]);
    eventually("both items again", || rig.lines("waiting").len() == 4);
    // `stop --now` may have been heard as a plain stop first.
    let pauses = || {
        sandbox
            .read(sandbox.out("one.log"))
            .matches("pausing after this step")
            .count()
    };
    let earlier = pauses();
    sandbox.run(&["stop"]).exits(0);
    eventually("both to hear of it", || pauses() == earlier + 2);
    sandbox.write(sandbox.out("go"), "");
    running.wait().exits(3);
    assert!(rig.lines("lasts").is_empty());

    sandbox.run(&["resume"]).exits(0);
    assert_eq!(
        ["firsts", "waiting", "lasts"].map(|name| rig.lines(name).len()),
        [2, 4, 2]
    );
}

#[test]
#[ignore = "needs Temporal"]
fn one_budget_covers_all_workers_and_questions_come_home() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _workers) = (&rig.sandbox, [rig.worker("one", 2), rig.worker("two", 2)]);
    let flow = rig.flow(
        "states: [{name: work, agent: Go}, {name: check, run: 'true'}]",
        "a, b, c, d",
    );
    sandbox
        .run(&[&words(&flow)[..], &["--max-agent-calls", "3"]].concat())
        .exits(3)
        .says("budget of 3 agent calls");
    assert!(sandbox.prompts("worker").len() <= 3);
    assert_eq!(
        sandbox
            .run(&["resume", "--max-agent-calls", "9", "--json"])
            .exits(0)
            .json()["status"],
        "done"
    );
    assert_eq!(sandbox.prompts("worker").len(), 4);
    assert_eq!(
        sandbox.run(&words(&flow)).exits(0).json()["agent_calls"],
        4,
        "calls count without a budget too"
    );

    let flow = rig.flow("states: [{name: q, ask: 'Take {{ item }}?'}]", "a, b");
    let mut ran = sandbox.run(&words(&flow));
    for _ in 0..2 {
        let is_b = ran.exits(3).json()["reason"]
            .as_str()
            .unwrap()
            .contains("Take b?");
        ran = sandbox.run(&["answer", "--json", if is_b { "no" } else { "yes" }]);
    }
    let items = &ran.exits(1).json()["outputs"]["items"];
    assert_eq!(
        [&items[0]["ending"], &items[1]["ending"]],
        ["done", "failed"]
    );
}

#[test]
#[ignore = "needs Temporal"]
fn an_unreachable_server_or_remote_pauses_the_run() {
    let mut rig = Rig::without_server(Sandbox::project());
    let (flow, unreachable) = (
        rig.flow(TWO_STEPS, "a"),
        format!("cannot use Temporal at {}", rig.address),
    );
    rig.sandbox
        .run(&["worker", "--temporal", &rig.address])
        .exits(2)
        .says(&unreachable);
    rig.sandbox
        .run(&[&words(&flow)[..], &["--exchange", "nowhere"]].concat())
        .exits(2)
        .says("no remote `nowhere`");
    rig.sandbox.run(&words(&flow)).exits(3).says(&unreachable);

    rig.start_server();
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 1));
    let running = sandbox.spawn(&["resume"]);
    sandbox.wait_for("waiting");
    sandbox.sh("mv $OUT/origin.git $OUT/away.git; touch $OUT/go");
    running
        .wait()
        .exits(3)
        .says("cannot use the remote `origin`");
    sandbox
        .run(&["resume"])
        .exits(3)
        .says("cannot use the remote `origin`");
    sandbox.sh("mv $OUT/away.git $OUT/origin.git");
    assert_eq!(
        saved_files(sandbox, &sandbox.run(&["resume", "--json"]).exits(0).json()),
        "one one"
    );
    assert_eq!(rig.lines("firsts"), ["a"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_remote_that_refuses_for_a_moment_costs_no_agent_call() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _one) = (
        rig.sandbox.worker("echo work > app.txt; : >> $OUT/refused"),
        rig.worker("one", 1),
    );
    let refuse_four = "[ -e $OUT/refused ] && [ $(wc -l < $OUT/refused) -lt 4 ] || exit 0; echo >> $OUT/refused; exit 1";
    sandbox.executable(&sandbox.out("origin.git/hooks/pre-receive"), refuse_four);
    sandbox
        .run(&words(&rig.flow(
            "states: [{name: work, agent: Go}, {name: check, run: 'true'}]",
            "a",
        )))
        .exits(0);
    assert_eq!(
        (rig.lines("refused").len(), sandbox.prompts("worker").len()),
        (4, 1)
    );
}

#[test]
#[ignore = "needs Temporal"]
fn a_note_waits_for_an_item_that_can_still_get_it() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 1));
    let flow = rig.flow(
        "states: [{name: wait, if: item == 'a', use: pause}, {name: work, agent: Go}, {name: check, run: 'true'}]",
        "a, b",
    );
    sandbox
        .write(
            &flow[1],
            &sandbox.read(&flow[1]).replace("parallel: 4", "parallel: 1"),
        )
        .run(&words(&flow))
        .exits(3);
    sandbox.run(&["say", "MIND THE GAP"]).exits(0);
    sandbox.run(&["resume"]).exits(0);
    assert_has(&sandbox.prompts("worker").concat(), "MIND THE GAP");
}

#[test]
#[ignore = "needs Temporal"]
fn temporals_own_variables_choose_the_server_the_namespace_and_the_queue() {
    let mut rig = Rig::new(Sandbox::project());
    let _on_the_default_queue = rig.worker("other", 1);
    let variables = [
        ("ADDRESS", rig.address.as_str()),
        ("NAMESPACE", "night"),
        ("TASK_QUEUE", "ours"),
    ];
    rig.sandbox
        .env
        .extend(variables.map(|(name, value)| (format!("TEMPORAL_{name}"), value.to_owned())));
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 1));
    let flow = rig.flow(
        "states: [{name: go, run: 'echo $MACHINE >> $OUT/ran'}]",
        "a, b",
    );
    sandbox.run(&words(&flow[..4])).exits(0);
    assert_eq!(rig.lines("ran"), ["one", "one"]);
    assert_has(
        &rig.ask(&["workflow", "list", "--namespace", "night"])
            .exits(0)
            .stdout,
        "loopcraft-",
    );

    // The server speaks no TLS, so asking for it must fail rather than fall back.
    rig.sandbox.env.push(("TEMPORAL_TLS".into(), "true".into()));
    rig.sandbox
        .run(&words(&flow))
        .exits(3)
        .says("cannot use Temporal");
}

#[test]
#[ignore = "needs Temporal"]
fn a_blocked_items_work_and_what_it_learned_come_home() {
    let rig = Rig::new(with_items(&["Break a", "Make b"], json!({})));
    let (sandbox, _one) = (rig.sandbox.vault(), rig.worker("one", 1));
    let status = sandbox
        .run(&["run", "backlog", "--json", "--temporal", &rig.address])
        .exits(1)
        .json();
    assert_eq!(landed(sandbox), ["Make b"]);
    assert_has(&sandbox.saved("junk-a"), "a 1");
    let vault = sandbox.sh(&format!(
        "git diff main {} -- .loop/memory",
        status["branch"].as_str().unwrap()
    ));
    assert_has(&vault, "Break a");
    assert_has(&vault, "tests/app.sh");
}

#[test]
#[ignore = "needs Temporal"]
fn a_stop_and_the_time_budget_need_no_worker() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, flow) = (&rig.sandbox, rig.flow(TWO_STEPS, "a"));
    sandbox
        .run(&[&words(&flow)[..], &["--max-time", "3s"]].concat())
        .exits(3)
        .says("budget");
    let running = sandbox.spawn(&["resume", "--max-time", "1h"]);
    eventually("the item to be queued", || {
        rig.ask(&["workflow", "list"]).stdout.contains("Running")
    });
    sandbox.run(&["stop"]).exits(0);
    running.wait().exits(3);
    let _one = rig.worker("one", 1);
    sandbox
        .write(sandbox.out("go"), "")
        .run(&["resume"])
        .exits(0);
}

#[test]
#[ignore = "needs Temporal"]
fn a_budget_that_a_resume_adds_holds_for_items_in_flight() {
    let rig = Rig::new(Sandbox::project());
    let (sandbox, _one) = (&rig.sandbox, rig.worker("one", 1));
    let item = format!(
        "{TWO_STEPS}\n- {{name: work, agent: Go}}\n- {{name: more, agent: Go}}\n- {{name: check, run: 'true'}}"
    );
    let running = sandbox.spawn(&words(&rig.flow(&item, "a")));
    sandbox.wait_for("waiting");
    let order = || sandbox.sh("git ls-remote origin 'refs/loopcraft/*/order'");
    let (before, _) = (order(), running.kill());
    let running = sandbox.spawn(&["resume", "--max-agent-calls", "1"]);
    eventually("the new order", || order() != before);
    sandbox.write(sandbox.out("go"), "");
    running.wait().exits(3).says("budget of 1 agent call");
    assert_eq!(sandbox.prompts("worker").len(), 1);
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_may_share_the_coordinators_clone() {
    let rig = Rig::new(Sandbox::project());
    rig.sandbox.sh("ln -s \"$PWD\" $OUT/one; touch $OUT/go");
    let (sandbox, one) = (&rig.sandbox, rig.worker("one", 1));
    let status = sandbox
        .run(&words(&rig.flow(TWO_STEPS, "a")))
        .exits(0)
        .json();
    one.signal(Signal::TERM).exits(0);
    assert_eq!(saved_files(sandbox, &status), "one one");
}

#[test]
fn a_login_in_the_exchanges_url_is_refused() {
    let rig = Rig::without_server(Sandbox::project());
    let flow = rig.flow(TWO_STEPS, "a");
    for command in [&words(&flow)[..], &["worker", "--temporal", &rig.address]] {
        let ran = rig.sandbox.run(
            &[
                command,
                &["--exchange", "https://bot:hunter2@127.0.0.1:1/r.git"],
            ]
            .concat(),
        );
        assert_lacks(&ran.exits(2).says("git remote add").all(), "hunter2");
    }
}
