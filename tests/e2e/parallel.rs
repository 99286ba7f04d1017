//! Tests of `parallel` and `then` in custom workflows: budgets, stopping, questions and kills.

use serde_json::json;

use crate::harness::{TestProject, assert_has, assert_lacks, eventually, is_alive};

/// Writes a workflow that calls `item` for a, b, c and d, with `keys` added to the call. Returns
/// its path.
fn write_batch_workflow(project: &TestProject, item: &str, keys: &str) -> String {
    project.write(project.out("item.yaml"), item);
    project.write_workflow(&format!(
        "outputs: {{items: \"{{{{ states.all.data.items }}}}\"}}\n\
         states: [{{name: all, call: ./item.yaml, each: [a, b, c, d], {keys}}}]"
    ))
}

/// A `then` workflow that logs each try. It fails for item b, and if two copies of it run at once.
const THEN: &str = r#"
inputs: {ending: "", try: {type: int}, saved: "", outputs: {type: map}, word: ""}
outputs: {seen: "{{ inputs.word }} {{ inputs.ending }} {{ inputs.outputs.name }}"}
states: [{name: take, run: 'mkdir $OUT/alone; echo {{ item }}{{ inputs.try }} >> $OUT/then; sleep 0.1; rmdir $OUT/alone; test {{ item }} != b'}]"#;

#[test]
fn then_runs_for_one_item_at_a_time_and_can_retry_it_but_not_make_it_pass() {
    for parallel in ["", "parallel: 4, "] {
        let project = TestProject::with_failing_gate();
        project.write(project.out("then.yaml"), THEN);
        let item =
            "outputs: {name: '{{ item }}'}\nstates: [{name: go, run: 'test {{ item }} != c'}]";
        let flow = write_batch_workflow(
            &project,
            item,
            &format!("{parallel}then: ./then.yaml, tries: 2, with: {{word: hi}}"),
        );
        let ran = project.run(&["run", &flow, "--json"]).exits(1);
        for shown in [&ran.stderr, &project.run(&["logs"]).stdout] {
            assert_eq!(
                shown.contains("[4] ✓ take"),
                !parallel.is_empty(),
                "{shown}"
            );
        }
        let items = &ran.json()["outputs"]["items"];
        let endings: Vec<_> = (0..4).map(|at| &items[at]["ending"]).collect();
        assert_eq!(endings, ["done", "failed", "failed", "done"]);
        assert_eq!(items[2]["then"], json!({"seen": "hi failed c"}));
        assert_eq!(project.sh("sort $OUT/then | xargs"), "a1 b1 b2 c1 d1");
    }
}

#[test]
fn items_run_at_once_in_worktrees_of_their_own_and_nothing_is_lost_without_a_then() {
    let project = TestProject::with_failing_gate();
    let item = "states: [{name: go, run: 'echo {{ item }} >> mine; git init -q inner; \
        pwd > $OUT/at.{{ item }}; until [ -e $OUT/at.c ]; do sleep 0.05; done'}]";
    let status = project
        .run(&[
            "run",
            &write_batch_workflow(&project, item, "parallel: 3"),
            "--json",
        ])
        .exits(0)
        .says("[3] ✓ go")
        .says("no `then` takes the work of item 4")
        .json();
    assert_eq!(
        project.sh(
            "sort -u $OUT/at.* | grep -c .; git worktree list | grep -c .; git branch; \
             git status --porcelain"
        ),
        "4\n1\n* main"
    );
    assert_eq!(
        project.sh(&format!(
            "git show {}:mine",
            status["outputs"]["items"][1]["saved"].as_str().unwrap()
        )),
        "b"
    );
    assert!(project.path_in_run("items/1/2/left/inner/.git").exists());
    assert_has(&project.run(&["logs"]).exits(0).stdout, "[4] ✓ go");
    project.run(&["clean", "--history"]).exits(0);
    assert_eq!(project.sh("git for-each-ref refs/loopcraft"), "");
    project.sh("test -d .git/loopcraft/cleaned/*-2/inner/.git");
}

#[test]
fn the_report_calls_no_item_done_while_its_then_is_still_to_come() {
    let project = TestProject::with_failing_gate();
    project.write(project.out("then.yaml"), THEN);
    let item = "states: [{name: go, run: '$LOOPCRAFT stop'}]";
    project
        .run(&[
            "run",
            &write_batch_workflow(
                &project,
                item,
                "parallel: 1, then: ./then.yaml, with: {word: hi}",
            ),
        ])
        .exits(3);
    let page = project.read(project.run(&["report"]).exits(0).stdout.trim());
    assert_has(
        page.lines().find(|line| line.contains("#item-1")).unwrap(),
        "unfinished",
    );
}

#[test]
fn one_budget_covers_all_items_exactly() {
    let project = TestProject::with_failing_gate();
    let flow = write_batch_workflow(
        &project,
        "states: [{name: work, agent: Go}, {name: check, run: 'true'}]",
        "parallel: 4",
    );
    project
        .run(&["run", &flow, "--max-agent-calls", "3"])
        .exits(3)
        .says("budget of 3 agent calls");
    assert!(project.prompts("worker").len() <= 3);
    assert_eq!(
        project
            .run(&["resume", "--max-agent-calls", "4", "--json"])
            .exits(0)
            .json()["agent_calls"],
        4
    );
    assert_eq!(project.prompts("worker").len(), 4);
}

#[test]
fn stopping_or_killing_the_run_ends_every_items_processes_and_each_resumes() {
    for way in ["stop", "kill", "kill an item"] {
        let project = TestProject::with_failing_gate();
        let item = "states: [{name: first, run: 'echo {{ item }} >> $OUT/firsts; touch kept'}, \
            {name: wait, run: 'echo $PPID > $OUT/engine.{{ item }}; echo $$ > $OUT/pid.{{ item }}; until [ -e $OUT/go ]; do sleep 0.05; done; test -e kept'}]";
        let running = project.spawn(&["run", &write_batch_workflow(&project, item, "parallel: 2")]);
        eventually("two items", || {
            project.sh("cat $OUT/pid.* 2>/dev/null | wc -l").trim() == "2"
        });
        match way {
            "stop" => drop((
                project.run(&["stop", "--now"]).exits(0),
                running.wait().exits(3),
            )),
            "kill" => drop(running.kill()),
            _ => {
                project.sh("kill -9 $(cat $OUT/engine.a $OUT/engine.b)");
                running.wait().exits(3).says("its engine was killed");
            }
        }
        eventually("the steps to end", || {
            !project.sh("cat $OUT/pid.*").lines().any(is_alive)
        });
        project
            .write(project.out("go"), "")
            .run(&["resume"])
            .exits(0);
        assert_eq!(
            project.sh("sort $OUT/firsts | xargs; git worktree list | grep -c ."),
            "a b c d\n1",
            "{way}"
        );
    }
}

/// A `then` workflow that waits until `$OUT/go` exists.
const WAITING_THEN: &str =
    "states: [{name: take, run: 'touch $OUT/held; until [ -e $OUT/go ]; do sleep 0.05; done'}]";

#[test]
fn discard_reaches_a_half_done_item_though_a_then_goes_on_first() {
    let project = TestProject::with_failing_gate();
    project
        .write(project.out("then.yaml"), WAITING_THEN)
        .worker(
            "grep -q 'Item b' $PROMPT || exit 0; ls > $OUT/saw; \
             [ -e $OUT/go ] || { echo HALF > half; touch $OUT/busy; sleep 600; }",
        );
    let item = "states: [{name: work, agent: 'Item {{ item }}'}, {name: check, run: 'true'}]";
    let running = project.spawn(&[
        "run",
        &write_batch_workflow(&project, item, "parallel: 2, then: ./then.yaml"),
    ]);
    project.wait_for("held");
    project.wait_for("busy");
    running.kill();
    project
        .write(project.out("go"), "")
        .run(&["resume", "--discard"])
        .exits(0);
    assert_lacks(&project.read(project.out("saw")), "half");
    assert_has(&project.saved_versions("half"), "HALF");
}

#[test]
fn a_resume_counts_failures_in_the_order_in_which_the_items_ended() {
    let project = TestProject::with_failing_gate();
    project.write(project.out("then.yaml"), WAITING_THEN);
    let item = "states: [{name: go, run: 'until [ -e $OUT/go -o -e $OUT/go.{{ item }} ]; \
        do sleep 0.05; done; echo {{ item }} >> $OUT/ran; test {{ item }} = b'}]";
    let running = project.spawn(&[
        "run",
        &write_batch_workflow(
            &project,
            item,
            "parallel: 3, stop_after: 2, then: ./then.yaml",
        ),
    ]);
    project.write(project.out("go.a"), "").wait_for("held");
    for (item, number) in [("c", 3), ("b", 2)] {
        let journal = project
            .write(project.out(&format!("go.{item}")), "")
            .path_in_run(&format!("items/1/{number}/journal.jsonl"));
        eventually("the item to end", || {
            project.read(&journal).contains("\"ended\"")
        });
    }
    running.kill();
    project
        .write(project.out("go"), "")
        .run(&["resume"])
        .exits(1);
    assert_eq!(project.read(project.out("ran")), "a\nc\nb\n");
}

#[test]
fn each_items_question_gets_its_own_answer() {
    let project = TestProject::with_failing_gate();
    let mut ran = project.run(&[
        "run",
        &write_batch_workflow(
            &project,
            "states: [{name: q, ask: 'Take {{ item }}?'}]",
            "parallel: 4",
        ),
        "--json",
    ]);
    while ran.code == Some(3) {
        let is_b = ran.json()["reason"].as_str().unwrap().contains("Take b?");
        ran = project.run(&["answer", "--json", if is_b { "no" } else { "yes" }]);
    }
    let items = &ran.exits(1).json()["outputs"]["items"];
    assert_eq!(
        (0..4).map(|at| &items[at]["ending"]).collect::<Vec<_>>(),
        ["done", "failed", "done", "done"]
    );
}

#[test]
fn keys_that_need_another_say_so() {
    let project = TestProject::with_failing_gate();
    project.write(project.out("then.yaml"), THEN);
    for (keys, said) in [
        ("tries: 2", "`tries` needs `then`"),
        ("from: main", "`from` needs `parallel`"),
        ("then: ./then.yaml", "needs `word`"),
        ("then: ./flow.yaml", "leads back"),
    ] {
        project
            .run(&[
                "check",
                &write_batch_workflow(&project, "states: [{name: a, run: 'true'}]", keys),
            ])
            .exits(2)
            .says(said);
    }
    let outside = TestProject::empty();
    outside
        .run(&[
            "run",
            &write_batch_workflow(&outside, "states: [{name: a, run: 'true'}]", "parallel: 2"),
        ])
        .exits(3)
        .says("not in a git repository");
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_a_fleet_says_how_to_get_one() {
    let project = TestProject::with_failing_gate();
    let flow = write_batch_workflow(&project, "states: [{name: a, run: 'true'}]", "parallel: 2");
    for arguments in [
        &["worker"][..],
        &["run", &flow, "--temporal", "127.0.0.1:1"],
    ] {
        project.run(arguments).exits(2).says("--features temporal");
    }
    assert!(!project.exists(".git/loopcraft/runs"));
}
