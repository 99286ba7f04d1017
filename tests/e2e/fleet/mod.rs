//! Tests of items on a fleet: killed processes, lost connections, stopping, budgets and outages.

mod test_fleet;

use std::collections::BTreeSet;

use base64::Engine;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::backlog::{WORKER, assert_no_worktree_leaks, landed_subjects, with_items};
use crate::harness::{RunningProcess, TestProject, assert_has, assert_lacks, eventually, is_alive};
use test_fleet::{TestFleet, as_strs};

/// An item's workflow whose second step waits for `$OUT/go`, or for a file named after the worker.
const TWO_STEPS: &str = "states:
- {name: first, run: 'echo {{ item }} >> $OUT/firsts; echo $MACHINE > first'}
- {name: wait, run: 'echo $$ >> $OUT/waiting; \
    until [ -e $OUT/go -o -e $OUT/go.$MACHINE ]; do sleep 0.05; done; echo $MACHINE > second'}
- {name: last, run: 'echo $MACHINE >> $OUT/lasts'}";

fn signal(process: &RunningProcess, signal: Signal) {
    kill_process(Pid::from_child(process.0.as_ref().unwrap()), signal).unwrap();
}

/// Returns the names of the workers that wrote the files `first` and `second` of [`TWO_STEPS`].
fn saved_files(project: &TestProject, status: &Value) -> String {
    let saved = status["outputs"]["items"][0]["saved"].as_str().unwrap();
    project.sh(&format!("git show {saved}:first {saved}:second | xargs"))
}

#[track_caller]
fn assert_pause_kind(project: &TestProject, kind: &str) {
    assert_eq!(project.status()["pause_kind"], kind);
}

/// Returns every string in a Temporal history, with the payloads decoded.
fn all_strings(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let decoded = base64::engine::general_purpose::STANDARD
                .decode(text)
                .unwrap_or_default();
            format!("{text} {}\n", String::from_utf8_lossy(&decoded))
        }
        Value::Array(items) => items.iter().map(all_strings).collect(),
        Value::Object(fields) => fields.values().map(all_strings).collect(),
        _ => String::new(),
    }
}

#[test]
#[ignore = "needs Temporal"]
fn thirty_items_land_once_each_though_a_worker_and_the_coordinator_are_killed() {
    let mut titles: Vec<String> = (1..=30)
        .map(|number| format!("Make widget{number}"))
        .collect();
    let fleet = TestFleet::new(with_items(&as_strs(&titles), json!({})));
    let project = fleet.project.init_vault();
    // The second worker dies in the middle of its second item. It has one slot, so that no judge
    // can die with it.
    let hang = "if [ $MACHINE = two ] && [ $(grep -c two $OUT/worked) -ge 2 ]; \
        then touch $OUT/hung; sleep 600; fi";
    project.worker(&format!("echo $MACHINE >> $OUT/worked; {hang}; {WORKER}"));
    let remote = project.sh("git ls-remote origin");
    let [_one, two, _three] =
        [("one", 3), ("two", 1), ("three", 2)].map(|(name, slots)| fleet.worker(name, slots));

    let running = project.spawn(&[
        "run",
        "backlog",
        "30",
        "--parallel",
        "6",
        "--temporal",
        &fleet.address,
    ]);
    project.wait_for("hung");
    two.kill();
    eventually("half of the items", || fleet.lines("worked").len() >= 18);
    running.kill();
    assert_eq!(project.status()["status"], "interrupted");
    let status = project.run(&["resume", "--json"]).exits(0).json();

    let mut subjects = landed_subjects(project);
    subjects.sort();
    titles.sort();
    assert_eq!(subjects, titles);
    project
        .run(&[
            "audit",
            "--strict",
            &format!("main..{}", status["branch"].as_str().unwrap()),
        ])
        .exits(0);
    assert_eq!(project.sh("sort -u $OUT/worked | xargs"), "one three two");
    assert_eq!(
        project.prompts("judge").len(),
        30,
        "no finished step ran again"
    );
    assert_eq!(
        project.sh("git ls-remote origin"),
        remote,
        "nothing stays on the remote"
    );
    assert_no_worktree_leaks(project);
    assert_eq!(
        project.sh("git -C $OUT/one worktree list | grep -c .; git -C $OUT/one status --porcelain"),
        "1"
    );
    assert_has(&project.run(&["logs"]).exits(0).stdout, "Make widget30");
    project
        .run(&["report", "--output", "../out/report.html"])
        .exits(0);
    assert_has(&project.read(project.out("report.html")), "widget30");

    let listed: Value = serde_json::from_str(
        &fleet
            .temporal_cli(&["workflow", "list", "-o", "json"])
            .exits(0)
            .stdout,
    )
    .unwrap();
    // An item that ends just as the resume looks at it gets a second execution, which finds nothing
    // to do.
    let ids: BTreeSet<&str> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["execution"]["workflowId"].as_str().unwrap())
        .collect();
    assert_eq!(ids.len(), 30, "an item keeps its id through a resume");
    let id = ids.first().unwrap();
    let history = fleet
        .temporal_cli(&["workflow", "show", "-w", id, "-o", "json"])
        .exits(0)
        .stdout;
    let history = all_strings(&serde_json::from_str(&history).unwrap());
    for name in ["LoopcraftItem", "Activities::drive", "generation"] {
        assert_has(&history, name);
    }
    assert_lacks(&history, "widget");
}

#[test]
#[ignore = "needs Temporal"]
fn a_resume_deletes_the_refs_of_an_item_that_ended_as_the_coordinator_was_killed() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let _one = fleet.worker("one", 1);
    let hold = "touch $OUT/deleting; until [ -e $OUT/killed ]; do sleep 0.05; done; exit 1";
    fleet.on_deletion(&format!("[ -e $OUT/deleting ] || {{ {hold}; }}"));
    let running = project
        .write(project.out("go"), "")
        .spawn(&as_strs(&fleet.run_arguments(TWO_STEPS, "a")));
    project.wait_for("deleting");
    running.kill();
    project.write(project.out("killed"), "");
    assert_has(&fleet.refs_on_the_remote(), "/state");

    assert_eq!(
        saved_files(project, &project.run(&["resume", "--json"]).exits(0).json()),
        "one one"
    );
    assert_eq!(fleet.refs_on_the_remote(), "");
    assert_eq!(fleet.lines("lasts"), ["one"]);
}

#[test]
#[ignore = "needs Temporal"]
fn refs_that_the_remote_will_not_delete_are_named_and_cost_no_item() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let _one = fleet.worker("one", 1);
    fleet.on_deletion("exit 1");
    let status = project
        .write(project.out("go"), "")
        .run(&as_strs(&fleet.run_arguments(TWO_STEPS, "a")))
        .exits(0)
        .json();
    assert_eq!(saved_files(project, &status), "one one");
    let left = fleet.refs_on_the_remote();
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
        let fleet = TestFleet::new(TestProject::with_failing_gate());
        let project = &fleet.project;
        let one = fleet.worker("one", 1);
        let running = project.spawn(&as_strs(&fleet.run_arguments(TWO_STEPS, "a")));
        project.wait_for("waiting");
        one.signal(death);
        eventually("its step to end", || !is_alive(&fleet.lines("waiting")[0]));
        let _two = fleet.worker("two", 1);
        project.write(project.out("go"), "");
        assert_eq!(
            saved_files(project, &running.wait().exits(0).json()),
            "one two"
        );
        assert_eq!(fleet.lines("firsts"), ["a"]);
        let _back = fleet.worker("one", 1);
        assert_eq!(project.sh("git -C $OUT/one worktree list | grep -c ."), "1");
    }
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_that_comes_back_cannot_overwrite_the_newer_attempt() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let one = fleet.worker("one", 1);
    let running = project.spawn(&as_strs(&fleet.run_arguments(TWO_STEPS, "a")));
    project.wait_for("waiting");
    signal(&one, Signal::STOP);
    let _two = fleet.worker("two", 1);
    eventually("the takeover", || fleet.lines("waiting").len() == 2);
    project.write(project.out("go.one"), "");
    eventually("the old attempt's step", || {
        !is_alive(&fleet.lines("waiting")[0])
    });
    signal(&one, Signal::CONT);
    fleet.wait_for_log("one", "another worker has taken the item over");
    project.write(project.out("go"), "");
    assert_eq!(
        saved_files(project, &running.wait().exits(0).json()),
        "one two"
    );
    assert_eq!(fleet.lines("lasts"), ["two"]);
}

#[test]
#[ignore = "needs Temporal"]
fn stop_reaches_the_workers_and_resume_goes_on() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let _one = fleet.worker("one", 2);
    let running = project.spawn(&as_strs(&fleet.run_arguments(TWO_STEPS, "a, b")));
    eventually("both items", || fleet.lines("waiting").len() == 2);
    assert_eq!(project.status()["status"], "running");
    eventually("the logs", || {
        project.run(&["logs"]).stdout.contains("[2] ✓ first")
    });
    project.run(&["stop", "--now"]).exits(0);
    running.wait().exits(3);
    assert_pause_kind(project, "stopped");
    assert!(!fleet.lines("waiting").iter().any(|pid| is_alive(pid)));

    // A plain stop lets the steps under way finish, and starts no other.
    let running = project.spawn(&["resume"]);
    eventually("both items again", || fleet.lines("waiting").len() == 4);
    // The worker may have seen the earlier `stop --now` as a plain stop first.
    let pauses = || {
        project
            .read(project.out("one.log"))
            .matches("pausing after this step")
            .count()
    };
    let earlier = pauses();
    project.run(&["stop"]).exits(0);
    eventually("both to hear of it", || pauses() == earlier + 2);
    project.write(project.out("go"), "");
    running.wait().exits(3);
    assert_pause_kind(project, "stopped");
    assert!(fleet.lines("lasts").is_empty());

    project.run(&["resume"]).exits(0);
    assert_eq!(
        ["firsts", "waiting", "lasts"].map(|name| fleet.lines(name).len()),
        [2, 4, 2]
    );
}

#[test]
#[ignore = "needs Temporal"]
fn one_budget_covers_all_workers_and_questions_reach_the_coordinator() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let _workers = [fleet.worker("one", 2), fleet.worker("two", 2)];
    let arguments = fleet.run_arguments(
        "states: [{name: work, agent: Go}, {name: check, run: 'true'}]",
        "a, b, c, d",
    );
    project
        .run(&[&as_strs(&arguments)[..], &["--max-agent-calls", "3"]].concat())
        .exits(3)
        .says("budget of 3 agent calls");
    assert_pause_kind(project, "call_budget");
    assert!(project.prompts("worker").len() <= 3);
    assert_eq!(
        project
            .run(&["resume", "--max-agent-calls", "9", "--json"])
            .exits(0)
            .json()["status"],
        "done"
    );
    assert_eq!(project.prompts("worker").len(), 4);
    assert_eq!(
        project.run(&as_strs(&arguments)).exits(0).json()["agent_calls"],
        4,
        "calls count without a budget too"
    );

    let arguments = fleet.run_arguments("states: [{name: q, ask: 'Take {{ item }}?'}]", "a, b");
    let mut ran = project.run(&as_strs(&arguments));
    for _ in 0..2 {
        let is_b = ran.exits(3).json()["reason"]
            .as_str()
            .unwrap()
            .contains("Take b?");
        ran = project.run(&["answer", "--json", if is_b { "no" } else { "yes" }]);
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
    let mut fleet = TestFleet::without_server(TestProject::with_failing_gate());
    let arguments = fleet.run_arguments(TWO_STEPS, "a");
    let unreachable = format!("cannot use Temporal at {}", fleet.address);
    fleet
        .project
        .run(&["worker", "--temporal", &fleet.address])
        .exits(2)
        .says(&unreachable);
    fleet
        .project
        .run(&[&as_strs(&arguments)[..], &["--exchange", "nowhere"]].concat())
        .exits(2)
        .says("no remote `nowhere`")
        .says(r#""kind":"usage""#);
    fleet
        .project
        .run(&as_strs(&arguments))
        .exits(3)
        .says(&unreachable);
    assert_pause_kind(&fleet.project, "fleet");

    fleet.start_server();
    let project = &fleet.project;
    let _one = fleet.worker("one", 1);
    let running = project.spawn(&["resume"]);
    project.wait_for("waiting");
    project.sh("mv $OUT/origin.git $OUT/away.git; touch $OUT/go");
    running
        .wait()
        .exits(3)
        .says("cannot use the remote `origin`");
    project
        .run(&["resume"])
        .exits(3)
        .says("cannot use the remote `origin`");
    assert_pause_kind(project, "fleet");
    project.sh("mv $OUT/away.git $OUT/origin.git");
    assert_eq!(
        saved_files(project, &project.run(&["resume", "--json"]).exits(0).json()),
        "one one"
    );
    assert_eq!(fleet.lines("firsts"), ["a"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_remote_that_refuses_for_a_moment_costs_no_agent_call() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = fleet
        .project
        .worker("echo work > app.txt; : >> $OUT/refused");
    let _one = fleet.worker("one", 1);
    let refuse_four = "[ -e $OUT/refused ] && [ $(wc -l < $OUT/refused) -lt 4 ] || exit 0; \
        echo >> $OUT/refused; exit 1";
    project.write_executable(&project.out("origin.git/hooks/pre-receive"), refuse_four);
    project
        .run(&as_strs(&fleet.run_arguments(
            "states: [{name: work, agent: Go}, {name: check, run: 'true'}]",
            "a",
        )))
        .exits(0);
    assert_eq!(
        (
            fleet.lines("refused").len(),
            project.prompts("worker").len()
        ),
        (4, 1)
    );
}

#[test]
#[ignore = "needs Temporal"]
fn a_note_waits_for_an_item_that_can_still_get_it() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let _one = fleet.worker("one", 1);
    let arguments = fleet.run_arguments(
        "states: [{name: wait, if: item == 'a', use: pause}, {name: work, agent: Go}, \
         {name: check, run: 'true'}]",
        "a, b",
    );
    project
        .write(
            &arguments[1],
            &project
                .read(&arguments[1])
                .replace("parallel: 4", "parallel: 1"),
        )
        .run(&as_strs(&arguments))
        .exits(3);
    assert_pause_kind(project, "workflow_pause");
    project.run(&["say", "MIND THE GAP"]).exits(0);
    project.run(&["resume"]).exits(0);
    assert_has(&project.prompts("worker").concat(), "MIND THE GAP");
}

#[test]
#[ignore = "needs Temporal"]
fn temporals_own_variables_choose_the_server_the_namespace_and_the_queue() {
    let mut fleet = TestFleet::new(TestProject::with_failing_gate());
    let _on_the_default_queue = fleet.worker("other", 1);
    let variables = [
        ("ADDRESS", fleet.address.as_str()),
        ("NAMESPACE", "night"),
        ("TASK_QUEUE", "ours"),
    ];
    fleet
        .project
        .env
        .extend(variables.map(|(name, value)| (format!("TEMPORAL_{name}"), value.to_owned())));
    let project = &fleet.project;
    let _one = fleet.worker("one", 1);
    let arguments = fleet.run_arguments(
        "states: [{name: go, run: 'echo $MACHINE >> $OUT/ran'}]",
        "a, b",
    );
    project.run(&as_strs(&arguments[..4])).exits(0);
    assert_eq!(fleet.lines("ran"), ["one", "one"]);
    assert_has(
        &fleet
            .temporal_cli(&["workflow", "list", "--namespace", "night"])
            .exits(0)
            .stdout,
        "loopcraft-",
    );

    // The server speaks no TLS, so asking for it must fail rather than fall back.
    fleet
        .project
        .env
        .push(("TEMPORAL_TLS".into(), "true".into()));
    fleet
        .project
        .run(&as_strs(&arguments))
        .exits(3)
        .says("cannot use Temporal");
}

#[test]
#[ignore = "needs Temporal"]
fn a_blocked_items_work_and_lessons_reach_the_coordinator() {
    let fleet = TestFleet::new(with_items(&["Break a", "Make b"], json!({})));
    let project = fleet.project.init_vault();
    let _one = fleet.worker("one", 1);
    let status = project
        .run(&["run", "backlog", "--json", "--temporal", &fleet.address])
        .exits(1)
        .json();
    assert_eq!(landed_subjects(project), ["Make b"]);
    assert_has(&project.saved_versions("junk-a"), "a 1");
    let vault = project.sh(&format!(
        "git diff main {} -- .loop/memory",
        status["branch"].as_str().unwrap()
    ));
    assert_has(&vault, "Break a");
    assert_has(&vault, "tests/app.sh");
}

#[test]
#[ignore = "needs Temporal"]
fn a_stop_and_the_time_budget_need_no_worker() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let arguments = fleet.run_arguments(TWO_STEPS, "a");
    project
        .run(&[&as_strs(&arguments)[..], &["--max-time", "3s"]].concat())
        .exits(3)
        .says("budget");
    assert_pause_kind(project, "time_budget");
    let running = project.spawn(&["resume", "--max-time", "1h"]);
    eventually("the item to be queued", || {
        fleet
            .temporal_cli(&["workflow", "list"])
            .stdout
            .contains("Running")
    });
    project.run(&["stop"]).exits(0);
    running.wait().exits(3);
    let _one = fleet.worker("one", 1);
    project
        .write(project.out("go"), "")
        .run(&["resume"])
        .exits(0);
}

#[test]
#[ignore = "needs Temporal"]
fn a_budget_that_a_resume_adds_applies_to_running_items() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let project = &fleet.project;
    let _one = fleet.worker("one", 1);
    let item = format!(
        "{TWO_STEPS}\n- {{name: work, agent: Go}}\n- {{name: more, agent: Go}}\n\
         - {{name: check, run: 'true'}}"
    );
    let running = project.spawn(&as_strs(&fleet.run_arguments(&item, "a")));
    project.wait_for("waiting");
    let order = || project.sh("git ls-remote origin 'refs/loopcraft/*/order'");
    let before = order();
    running.kill();
    let running = project.spawn(&["resume", "--max-agent-calls", "1"]);
    eventually("the new order", || order() != before);
    project.write(project.out("go"), "");
    running.wait().exits(3).says("budget of 1 agent call");
    assert_pause_kind(project, "call_budget");
    assert_eq!(project.prompts("worker").len(), 1);
}

#[test]
#[ignore = "needs Temporal and bubblewrap"]
fn a_worker_confines_the_items_of_a_run_that_has_a_sandbox() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    let one = fleet.worker("one", 1);
    let item = "states: [{name: a, run: 'touch $OUT/outside; echo $MACHINE | tee first > second'}]";
    let mut arguments = fleet.run_arguments(item, "a");
    arguments.push("--sandbox".into());
    let status = fleet.project.run(&as_strs(&arguments)).exits(0).json();
    one.signal(Signal::TERM).exits(0);
    assert!(!fleet.project.out("outside").exists());
    assert_eq!(saved_files(&fleet.project, &status), "one one");
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_may_share_the_coordinators_clone() {
    let fleet = TestFleet::new(TestProject::with_failing_gate());
    fleet.project.sh("ln -s \"$PWD\" $OUT/one; touch $OUT/go");
    let project = &fleet.project;
    let one = fleet.worker("one", 1);
    let status = project
        .run(&as_strs(&fleet.run_arguments(TWO_STEPS, "a")))
        .exits(0)
        .json();
    one.signal(Signal::TERM).exits(0);
    assert_eq!(saved_files(project, &status), "one one");
}

#[test]
fn a_login_in_the_exchanges_url_is_refused() {
    let fleet = TestFleet::without_server(TestProject::with_failing_gate());
    let arguments = fleet.run_arguments(TWO_STEPS, "a");
    for command in [
        &as_strs(&arguments)[..],
        &["worker", "--temporal", &fleet.address],
    ] {
        let ran = fleet.project.run(
            &[
                command,
                &["--exchange", "https://bot:hunter2@127.0.0.1:1/r.git"],
            ]
            .concat(),
        );
        assert_lacks(&ran.exits(2).says("git remote add").printed(), "hunter2");
    }
}
