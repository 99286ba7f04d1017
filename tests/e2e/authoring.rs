//! `test`, `graph`, `eject` and `run --dry-run`, and the examples.

use serde_json::json;

use crate::backlog::{backlog, with_items};
use crate::sandbox::{APPROVE, FIX, Sandbox, assert_has};

const FLOW: &str = r#"
inputs: { task: What }
states:
  - { name: work, agent: "{{ inputs.task }} {{ failure }}", max: 2 }
  - { name: test, run: "touch $OUT/ran", on: { fail: work } }
  - { name: end, commit: x, requires: [test], label: '<&">' }
"#;

pub fn example(name: &str) -> String {
    format!("{}/docs/examples/{name}.yaml", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_built_ins_and_the_examples_take_all_their_transitions() {
    let sandbox = Sandbox::new();
    let tested = sandbox.run(&["test", "--strict", "--json"]).exits(0).json();
    let files = sandbox.sh(&format!(
        "find '{}/workflows' -name '*.yaml' ! -name '*.test.yaml' -o -name '*.kdl' | grep -c .",
        env!("CARGO_MANIFEST_DIR")
    ));
    assert_eq!(
        tested["suites"].as_array().unwrap().len().to_string(),
        files,
        "every built-in file has cases"
    );
    sandbox
        .run(&[
            "test",
            "--strict",
            &example("approve"),
            &example("flaky"),
            &example("two-judges"),
        ])
        .exits(0);
}

#[test]
fn a_case_fails_on_each_thing_that_it_expects() {
    let sandbox = Sandbox::new();
    let test = |case: &str, flags: &[&str]| {
        sandbox.write(".loop/workflows/w.yaml", FLOW).write(
            ".loop/workflows/w.test.yaml",
            &format!("defaults: {{inputs: {{task: Go}}}}\ncases:\n  - {{{case}}}\n"),
        );
        sandbox.run(&[&["test"], flags].concat())
    };
    test("path: [work, ..., end]", &[])
        .exits(0)
        .says("not taken: test (fail) → work")
        .says("3 of 7 transitions");
    test("path: [work, ..., end]", &["w", "--strict"]).exits(1);
    for (case, said) in [
        (
            "path: [work, end]",
            "the path was [work, test, end], not [work, end]",
        ),
        ("path: [..., end, ..., test, ...]", "the path was"),
        (
            "outcomes: {test: fail}, ending: done",
            "it ended blocked, not done: `work` has used its 2 attempts",
        ),
        (
            "outcomes: {test: error}, path: [work, test]",
            "it ended paused",
        ),
        (
            "outcomes: {test: {exit: 1}}, ending: done",
            "it ended blocked",
        ),
        (
            "outcomes: {test: [ok, fail]}, ending: done",
            "`test` is scripted for 2 visits, and had 1",
        ),
        ("prompts: {work: Stop}", "lacks \"Stop\""),
        ("prompts_lack: {work: Go}", "holds \"Go\""),
        (
            "prompts_lack: {work#2: Go}",
            "`work#2` was never given anything",
        ),
    ] {
        test(case, &[]).exits(1).says(said).says("w.test.yaml:3");
    }
    for (case, said) in [
        ("path: [...]", "expects nothing"),
        (
            "outcomes: {test: {outcome: ok, exit: 1}}, ending: done",
            "no real `test`",
        ),
        ("config: {gatez: []}, ending: done", "did you mean `gates`?"),
        ("endng: done", "did you mean `ending`?"),
        ("ending: finished", "choose from: done"),
        (
            "outcomes: {tset: fail}, ending: done",
            "did you mean `test`?",
        ),
        (
            "outcomes: {test: failed}, ending: done",
            "did you mean `fail`?",
        ),
        (
            "outcomes: {work: exhausted}, ending: done",
            "use up its `max`",
        ),
        (
            "outcomes: {test: {outptu: x}}, ending: done",
            "did you mean `output`?",
        ),
        (
            "outcomes: {end: {data: {shaa: x}}}, ending: done",
            "did you mean `sha`?",
        ),
        ("inputs: {tsak: x}, ending: done", "did you mean `task`?"),
        ("path: [wrok]", "did you mean `work`?"),
    ] {
        test(case, &[]).exits(2).says(said).says("w.test.yaml:3:");
    }
    assert!(!sandbox.out("ran").exists());
    sandbox.sh("cd .loop/workflows; mv w.test.yaml w.test.yml");
    sandbox
        .run(&["test"])
        .exits(2)
        .says("w.test.yml would not be run");
    sandbox.sh("rm .loop/workflows/w.test.yml");
    sandbox.run(&["test"]).exits(2).says("has no tests");
}

#[test]
fn what_the_defaults_expect_holds_for_every_case() {
    let sandbox = Sandbox::new();
    let cases = "defaults: {inputs: {task: SECRET}, prompts_lack: {work: SECRET}}\ncases: [{name: plain, ending: done}]";
    sandbox
        .write("w.yaml", FLOW)
        .write("w.test.yaml", cases)
        .run(&["test", "w.yaml"])
        .exits(1)
        .says("SECRET");
}

#[test]
fn a_graph_is_drawn_three_ways() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.yaml",
        &FLOW.replace(
            "fail: work",
            r#"fail: [{ if: 'failure < "]]>"', to: failed }, work]"#,
        ),
    );
    let drawn = |format| {
        sandbox
            .run(&["graph", "w.yaml", "--format", format])
            .exits(0)
            .stdout
    };
    insta::assert_snapshot!(["mermaid", "dot", "svg"].map(drawn).join("\n"));
    assert_eq!(
        sandbox.run(&["graph", "w.yaml", "--json"]).json()["transitions"][0],
        json!({"from": "work", "outcomes": ["ok"], "if": null, "to": "test"})
    );
}

#[test]
fn an_ejected_copy_is_whole_and_replaces_the_built_in_everywhere() {
    let sandbox = with_items(&["Make a"], json!({"tests": {}}));
    sandbox.agent("tester", "true").write(
        ".loop/workflows/prompts/verify.md",
        "My own question about {{ inputs.task }}",
    );
    sandbox
        .run(&["eject", "task"])
        .exits(0)
        .says("kept    .loop/workflows/prompts/verify.md")
        .says("memory/hand-off.test.yaml");
    sandbox
        .run(&["eject", "task"])
        .exits(2)
        .says("there already");
    sandbox
        .run(&["eject", "tsak"])
        .exits(2)
        .says("did you mean `task`?");
    sandbox.sh("echo 'Mind the gap.' >> .loop/workflows/prompts/work.md");
    backlog(&sandbox, &[]).exits(0);
    assert_has(&sandbox.prompts("worker")[0], "Mind the gap.");
    assert_has(&sandbox.prompts("judge")[0], "My own question");

    for name in ["backlog", "checklist", "distill", "plan", "tdd"] {
        sandbox.run(&["eject", name]).exits(0);
    }
    sandbox.run(&["test", "--strict"]).exits(0);
    sandbox.sh("echo 'Mind the step.' >> .loop/workflows/prompts/backlog-tests.md");
    sandbox.write("BACKLOG.md", "- Make b\n");
    backlog(&sandbox, &[]).exits(0);
    assert_has(&sandbox.prompts("tester")[1], "Mind the step.");
    assert!(
        !sandbox
            .read(sandbox.run_file("pinned-1.json"))
            .contains("builtin:"),
        "nothing is taken from the binary"
    );
}

#[test]
fn a_dry_run_shows_the_real_prompts_and_does_nothing() {
    let sandbox = with_items(
        &["Make a"],
        json!({"notify": "touch $OUT/ran", "gates": ["touch $OUT/ran"]}),
    );
    sandbox.vault().write(
        "TASKS.md",
        "- [ ] Paint the shed | verify: touch $OUT/ran\n",
    );
    let everything = || {
        sandbox
            .sh("find . $HOME $OUT -type f | sort | while read -r file; do cksum \"$file\"; done")
    };
    let before = everything();
    let dry = |words: &[&str]| {
        sandbox
            .run(&[&["run"], words, &["--dry-run"]].concat())
            .exits(0)
    };
    dry(&["task", "Fix the app", "--isolated"])
        .says("→ work (agent: worker, cmd:worker)\n    │ Make this change")
        .says("    │ Fix the app")
        .says("commit → record → hand_off → done");
    dry(&["backlog"])
        .says("→ items.task.task.work")
        .says("│ Make a");
    dry(&["checklist"]).says("Paint the shed");
    dry(&["tdd", "- [ ] It adds"]).says("iteration.green");
    dry(&["distill", "It hangs"]).says("<diagnosis>");
    assert_eq!(
        dry(&["plan", "Go", "--max-iterations", "2", "--json"]).json()["agent_calls"],
        6
    );
    dry(&["task", "Go", "--worker", "claude"]).says("a real run would not start");
    sandbox
        .run(&["run", "task", "--dry-run"])
        .exits(2)
        .says("required");
    assert_eq!(everything(), before);
}

#[test]
fn the_examples_run_for_real() {
    let sandbox = Sandbox::project();
    sandbox.worker(&format!("{FIX}; echo '{{\"plan\": \"Plan '$CALL'\"}}'"));
    sandbox
        .run(&["run", &example("approve"), "Fix it"])
        .exits(3)
        .says("Plan 1");
    for answer in ["revise", "Be brief"] {
        sandbox.run(&["answer", answer]).exits(3);
    }
    assert_eq!(sandbox.read("app.txt"), "broken\n");
    sandbox.run(&["answer", "yes"]).exits(0);
    assert_has(&sandbox.prompts("worker")[2], "Plan 2");

    let sandbox = Sandbox::project();
    sandbox
        .write(
            "flaky.sh",
            "echo >> $OUT/runs; grep -q fixed app.txt || test $(($(wc -l < $OUT/runs) % 7)) != 0",
        )
        .commit_all();
    sandbox.worker(&format!("test $CALL = 1 && echo other > app.txt || {FIX}"));
    sandbox
        .run(&["run", &example("flaky"), "sh flaky.sh"])
        .exits(0);
    assert_eq!(
        (sandbox.read(sandbox.out("runs")).len(), sandbox.commits()),
        (7 + 7 + 20, 1)
    );

    let sandbox = Sandbox::project();
    sandbox
        .agent("other", r#"echo '{"criteria_met": false, "reason": "no"}'"#)
        .judge(APPROVE);
    sandbox
        .run(&[
            "run",
            &example("two-judges"),
            "Fix it",
            "--second-judge-provider",
            "cmd:other",
        ])
        .exits(1)
        .says("claude is not installed, so the role `first_judge` is played by cmd:judge");
    assert_eq!((sandbox.prompts("other").len(), sandbox.commits()), (3, 0));
}
