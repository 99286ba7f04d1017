//! `parallel` and `then` in workflows of one's own: budgets, stopping, questions and deaths.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, assert_lacks, eventually, is_alive};

fn flow(sandbox: &Sandbox, item: &str, keys: &str) -> String {
    sandbox.write(sandbox.out("item.yaml"), item);
    sandbox.flow_file(&format!("outputs: {{items: \"{{{{ states.all.data.items }}}}\"}}\nstates: [{{name: all, call: ./item.yaml, each: [a, b, c, d], {keys}}}]"))
}

const THEN: &str = r#"
inputs: {ending: "", try: {type: int}, saved: "", outputs: {type: map}, word: ""}
outputs: {seen: "{{ inputs.word }} {{ inputs.ending }} {{ inputs.outputs.name }}"}
states: [{name: take, run: 'mkdir $OUT/alone; echo {{ item }}{{ inputs.try }} >> $OUT/then; sleep 0.1; rmdir $OUT/alone; test {{ item }} != b'}]"#;

#[test]
fn then_follows_each_item_alone_and_can_send_it_back_but_not_mend_it() {
    for parallel in ["", "parallel: 4, "] {
        let sandbox = Sandbox::project();
        sandbox.write(sandbox.out("then.yaml"), THEN);
        let item =
            "outputs: {name: '{{ item }}'}\nstates: [{name: go, run: 'test {{ item }} != c'}]";
        let flow = flow(
            &sandbox,
            item,
            &format!("{parallel}then: ./then.yaml, tries: 2, with: {{word: hi}}"),
        );
        let ran = sandbox.run(&["run", &flow, "--json"]).exits(1);
        for shown in [&ran.stderr, &sandbox.run(&["logs"]).stdout] {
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
        assert_eq!(sandbox.sh("sort $OUT/then | xargs"), "a1 b1 b2 c1 d1");
    }
}

#[test]
fn items_run_at_once_in_worktrees_of_their_own_and_nothing_is_lost_without_a_then() {
    let sandbox = Sandbox::project();
    let item = "states: [{name: go, run: 'echo {{ item }} >> mine; git init -q inner; pwd > $OUT/at.{{ item }}; until [ -e $OUT/at.c ]; do sleep 0.05; done'}]";
    let status = sandbox
        .run(&["run", &flow(&sandbox, item, "parallel: 3"), "--json"])
        .exits(0)
        .says("[3] ✓ go")
        .says("no `then` takes the work of item 4")
        .json();
    assert_eq!(
        sandbox.sh("sort -u $OUT/at.* | grep -c .; git worktree list | grep -c .; git branch; git status --porcelain"),
        "4\n1\n* main"
    );
    assert_eq!(
        sandbox.sh(&format!(
            "git show {}:mine",
            status["outputs"]["items"][1]["saved"].as_str().unwrap()
        )),
        "b"
    );
    assert!(sandbox.run_file("items/1/2/left/inner/.git").exists());
    assert_has(&sandbox.run(&["logs"]).exits(0).stdout, "[4] ✓ go");
    sandbox.run(&["clean", "--history"]).exits(0);
    assert_eq!(sandbox.sh("git for-each-ref refs/loopcraft"), "");
    sandbox.sh("test -d .git/loopcraft/cleaned/*-2/inner/.git");
}

#[test]
fn the_report_calls_no_item_done_while_its_then_is_still_to_come() {
    let sandbox = Sandbox::project();
    sandbox.write(sandbox.out("then.yaml"), THEN);
    let item = "states: [{name: go, run: '$LOOPCRAFT stop'}]";
    sandbox
        .run(&[
            "run",
            &flow(
                &sandbox,
                item,
                "parallel: 1, then: ./then.yaml, with: {word: hi}",
            ),
        ])
        .exits(3);
    let page = sandbox.read(sandbox.run(&["report"]).exits(0).stdout.trim());
    assert_has(
        page.lines().find(|line| line.contains("#item-1")).unwrap(),
        "unfinished",
    );
}

#[test]
fn one_budget_covers_all_items_exactly() {
    let sandbox = Sandbox::project();
    let flow = flow(
        &sandbox,
        "states: [{name: work, agent: Go}, {name: check, run: 'true'}]",
        "parallel: 4",
    );
    sandbox
        .run(&["run", &flow, "--max-agent-calls", "3"])
        .exits(3)
        .says("budget of 3 agent calls");
    assert!(sandbox.prompts("worker").len() <= 3);
    assert_eq!(
        sandbox
            .run(&["resume", "--max-agent-calls", "4", "--json"])
            .exits(0)
            .json()["agent_calls"],
        4
    );
    assert_eq!(sandbox.prompts("worker").len(), 4);
}

#[test]
fn stopping_or_killing_the_run_ends_every_items_processes_and_each_resumes() {
    for way in ["stop", "kill", "kill an item"] {
        let sandbox = Sandbox::project();
        let item = "states: [{name: first, run: 'echo {{ item }} >> $OUT/firsts; touch kept'}, \
            {name: wait, run: 'echo $PPID > $OUT/engine.{{ item }}; echo $$ > $OUT/pid.{{ item }}; until [ -e $OUT/go ]; do sleep 0.05; done; test -e kept'}]";
        let running = sandbox.spawn(&["run", &flow(&sandbox, item, "parallel: 2")]);
        eventually("two items", || {
            sandbox.sh("cat $OUT/pid.* 2>/dev/null | wc -l").trim() == "2"
        });
        match way {
            "stop" => drop((
                sandbox.run(&["stop", "--now"]).exits(0),
                running.wait().exits(3),
            )),
            "kill" => drop(running.kill()),
            _ => {
                sandbox.sh("kill -9 $(cat $OUT/engine.a $OUT/engine.b)");
                running.wait().exits(3).says("its engine was killed");
            }
        }
        eventually("the steps to end", || {
            !sandbox.sh("cat $OUT/pid.*").lines().any(is_alive)
        });
        sandbox
            .write(sandbox.out("go"), "")
            .run(&["resume"])
            .exits(0);
        assert_eq!(
            sandbox.sh("sort $OUT/firsts | xargs; git worktree list | grep -c ."),
            "a b c d\n1",
            "{way}"
        );
    }
}

const HELD_THEN: &str =
    "states: [{name: take, run: 'touch $OUT/held; until [ -e $OUT/go ]; do sleep 0.05; done'}]";

#[test]
fn discard_reaches_a_half_done_item_though_a_then_goes_on_first() {
    let sandbox = Sandbox::project();
    sandbox.write(sandbox.out("then.yaml"), HELD_THEN).worker(
        "grep -q 'Item b' $PROMPT || exit 0; ls > $OUT/saw; [ -e $OUT/go ] || { echo HALF > half; touch $OUT/busy; sleep 600; }",
    );
    let item = "states: [{name: work, agent: 'Item {{ item }}'}, {name: check, run: 'true'}]";
    let running = sandbox.spawn(&[
        "run",
        &flow(&sandbox, item, "parallel: 2, then: ./then.yaml"),
    ]);
    sandbox.wait_for("held");
    sandbox.wait_for("busy");
    running.kill();
    sandbox
        .write(sandbox.out("go"), "")
        .run(&["resume", "--discard"])
        .exits(0);
    assert_lacks(&sandbox.read(sandbox.out("saw")), "half");
    assert_has(&sandbox.saved("half"), "HALF");
}

#[test]
fn a_resume_counts_misses_in_the_order_in_which_the_items_ended() {
    let sandbox = Sandbox::project();
    sandbox.write(sandbox.out("then.yaml"), HELD_THEN);
    let item = "states: [{name: go, run: 'until [ -e $OUT/go -o -e $OUT/go.{{ item }} ]; do sleep 0.05; done; echo {{ item }} >> $OUT/ran; test {{ item }} = b'}]";
    let running = sandbox.spawn(&[
        "run",
        &flow(
            &sandbox,
            item,
            "parallel: 3, stop_after: 2, then: ./then.yaml",
        ),
    ]);
    sandbox.write(sandbox.out("go.a"), "").wait_for("held");
    for (item, number) in [("c", 3), ("b", 2)] {
        let journal = sandbox
            .write(sandbox.out(&format!("go.{item}")), "")
            .run_file(&format!("items/1/{number}/journal.jsonl"));
        eventually("the item to end", || {
            sandbox.read(&journal).contains("\"ended\"")
        });
    }
    running.kill();
    sandbox
        .write(sandbox.out("go"), "")
        .run(&["resume"])
        .exits(1);
    assert_eq!(sandbox.read(sandbox.out("ran")), "a\nc\nb\n");
}

#[test]
fn each_items_question_gets_its_own_answer() {
    let sandbox = Sandbox::project();
    let mut ran = sandbox.run(&[
        "run",
        &flow(
            &sandbox,
            "states: [{name: q, ask: 'Take {{ item }}?'}]",
            "parallel: 4",
        ),
        "--json",
    ]);
    while ran.code == Some(3) {
        let is_b = ran.json()["reason"].as_str().unwrap().contains("Take b?");
        ran = sandbox.run(&["answer", "--json", if is_b { "no" } else { "yes" }]);
    }
    let items = &ran.exits(1).json()["outputs"]["items"];
    assert_eq!(
        (0..4).map(|at| &items[at]["ending"]).collect::<Vec<_>>(),
        ["done", "failed", "done", "done"]
    );
}

#[test]
fn keys_that_need_another_say_so() {
    let sandbox = Sandbox::project();
    sandbox.write(sandbox.out("then.yaml"), THEN);
    for (keys, said) in [
        ("tries: 2", "`tries` needs `then`"),
        ("from: main", "`from` needs `parallel`"),
        ("then: ./then.yaml", "needs `word`"),
        ("then: ./flow.yaml", "leads back"),
    ] {
        sandbox
            .run(&[
                "check",
                &flow(&sandbox, "states: [{name: a, run: 'true'}]", keys),
            ])
            .exits(2)
            .says(said);
    }
    let outside = Sandbox::new();
    outside
        .run(&[
            "run",
            &flow(&outside, "states: [{name: a, run: 'true'}]", "parallel: 2"),
        ])
        .exits(3)
        .says("not in a git repository");
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_a_fleet_says_how_to_get_one() {
    let sandbox = Sandbox::project();
    let flow = flow(&sandbox, "states: [{name: a, run: 'true'}]", "parallel: 2");
    for arguments in [
        &["worker"][..],
        &["run", &flow, "--temporal", "127.0.0.1:1"],
    ] {
        sandbox.run(arguments).exits(2).says("--features temporal");
    }
    assert!(!sandbox.exists(".git/loopcraft/runs"));
}
