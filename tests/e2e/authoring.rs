//! Tests of the tools for workflow authors (`test`, `graph`, `eject`, `run --dry-run`), and of the
//! examples.

use serde_json::json;

use crate::backlog::{run_backlog, with_items};
use crate::harness::{APPROVE, FIX, TestProject, assert_has};

const FLOW: &str = r#"
inputs: { task: What }
states:
  - { name: work, agent: "{{ inputs.task }} {{ failure }}", max: 2 }
  - { name: test, run: "touch $OUT/ran", on: { fail: work } }
  - { name: end, commit: x, requires: [test], label: '<&">' }
"#;

pub fn example_path(name: &str) -> String {
    format!("{}/docs/examples/{name}.yaml", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_built_ins_and_the_examples_take_all_their_transitions() {
    let project = TestProject::empty();
    let tested = project.run(&["test", "--strict", "--json"]).exits(0).json();
    let files = project.sh(&format!(
        "find '{}/workflows' -name '*.yaml' ! -name '*.test.yaml' -o -name '*.kdl' | grep -c .",
        env!("CARGO_MANIFEST_DIR")
    ));
    assert_eq!(
        tested["suites"].as_array().unwrap().len().to_string(),
        files,
        "every built-in file has cases"
    );
    project
        .run(&[
            "test",
            "--strict",
            &example_path("approve"),
            &example_path("flaky"),
            &example_path("two-judges"),
        ])
        .exits(0);
}

#[test]
fn a_test_case_fails_on_each_unmet_expectation() {
    let project = TestProject::empty();
    let test = |case: &str, flags: &[&str]| {
        project.write(".loop/workflows/w.yaml", FLOW).write(
            ".loop/workflows/w.test.yaml",
            &format!("defaults: {{inputs: {{task: Go}}}}\ncases:\n  - {{{case}}}\n"),
        );
        project.run(&[&["test"], flags].concat())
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
    assert!(!project.out("ran").exists());
    project.sh("cd .loop/workflows; mv w.test.yaml w.test.yml");
    project
        .run(&["test"])
        .exits(2)
        .says("w.test.yml would not be run");
    project.sh("rm .loop/workflows/w.test.yml");
    project.run(&["test"]).exits(2).says("has no tests");
}

#[test]
fn what_the_defaults_expect_holds_for_every_case() {
    let project = TestProject::empty();
    let cases = "defaults: {inputs: {task: SECRET}, prompts_lack: {work: SECRET}}\n\
        cases: [{name: plain, ending: done}]";
    project
        .write("w.yaml", FLOW)
        .write("w.test.yaml", cases)
        .run(&["test", "w.yaml"])
        .exits(1)
        .says("SECRET");
}

#[test]
fn a_graph_is_drawn_three_ways() {
    let project = TestProject::empty();
    project.write(
        "w.yaml",
        &FLOW.replace(
            "fail: work",
            r#"fail: [{ if: 'failure < "]]>"', to: failed }, work]"#,
        ),
    );
    let drawn = |format| {
        project
            .run(&["graph", "w.yaml", "--format", format])
            .exits(0)
            .stdout
    };
    insta::assert_snapshot!(["mermaid", "dot", "svg"].map(drawn).join("\n"));
    assert_eq!(
        project.run(&["graph", "w.yaml", "--json"]).json()["transitions"][0],
        json!({"from": "work", "outcomes": ["ok"], "if": null, "to": "test"})
    );
}

#[test]
fn an_ejected_copy_is_complete_and_replaces_the_built_in_everywhere() {
    let project = with_items(&["Make a"], json!({"tests": {}}));
    project.agent("tester", "true").write(
        ".loop/workflows/prompts/verify.md",
        "My own question about {{ inputs.task }}",
    );
    project
        .run(&["eject", "task"])
        .exits(0)
        .says("kept    .loop/workflows/prompts/verify.md")
        .says("memory/hand-off.test.yaml");
    project
        .run(&["eject", "task"])
        .exits(2)
        .says("there already");
    project
        .run(&["eject", "tsak"])
        .exits(2)
        .says("did you mean `task`?");
    project.sh("echo 'Mind the gap.' >> .loop/workflows/prompts/work.md");
    run_backlog(&project, &[]).exits(0);
    assert_has(&project.prompts("worker")[0], "Mind the gap.");
    assert_has(&project.prompts("judge")[0], "My own question");

    for name in ["backlog", "checklist", "distill", "plan", "tdd"] {
        project.run(&["eject", name]).exits(0);
    }
    project.run(&["test", "--strict"]).exits(0);
    project.sh("echo 'Mind the step.' >> .loop/workflows/prompts/backlog-tests.md");
    project.write("BACKLOG.md", "- Make b\n");
    run_backlog(&project, &[]).exits(0);
    assert_has(&project.prompts("tester")[1], "Mind the step.");
    assert!(
        !project
            .read(project.path_in_run("pinned-1.json"))
            .contains("builtin:"),
        "nothing is taken from the binary"
    );
}

#[test]
fn a_dry_run_shows_the_real_prompts_and_does_nothing() {
    let project = with_items(
        &["Make a"],
        json!({"notify": "touch $OUT/ran", "gates": ["touch $OUT/ran"]}),
    );
    project.init_vault().write(
        "TASKS.md",
        "- [ ] Paint the shed | verify: touch $OUT/ran\n",
    );
    let everything = || {
        project
            .sh("find . $HOME $OUT -type f | sort | while read -r file; do cksum \"$file\"; done")
    };
    let before = everything();
    let dry = |words: &[&str]| {
        project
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
    project
        .run(&["run", "task", "--dry-run"])
        .exits(2)
        .says("required");
    assert_eq!(everything(), before);
}

#[test]
fn the_examples_run_for_real() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FIX}; echo '{{\"plan\": \"Plan '$CALL'\"}}'"));
    project
        .run(&["run", &example_path("approve"), "Fix it"])
        .exits(3)
        .says("Plan 1");
    for answer in ["revise", "Be brief"] {
        project.run(&["answer", answer]).exits(3);
    }
    assert_eq!(project.read("app.txt"), "broken\n");
    project.run(&["answer", "yes"]).exits(0);
    assert_has(&project.prompts("worker")[2], "Plan 2");

    let project = TestProject::with_failing_gate();
    project
        .write(
            "flaky.sh",
            "echo >> $OUT/runs; grep -q fixed app.txt || test $(($(wc -l < $OUT/runs) % 7)) != 0",
        )
        .commit_all();
    project.worker(&format!("test $CALL = 1 && echo other > app.txt || {FIX}"));
    project
        .run(&["run", &example_path("flaky"), "sh flaky.sh"])
        .exits(0);
    assert_eq!(
        (
            project.read(project.out("runs")).len(),
            project.commit_count()
        ),
        (7 + 7 + 20, 1)
    );

    let project = TestProject::with_failing_gate();
    project
        .agent("other", r#"echo '{"criteria_met": false, "reason": "no"}'"#)
        .judge(APPROVE);
    project
        .run(&[
            "run",
            &example_path("two-judges"),
            "Fix it",
            "--second-judge-provider",
            "cmd:other",
        ])
        .exits(1)
        .says("claude is not installed, so the role `first_judge` is played by cmd:judge");
    assert_eq!(
        (project.prompts("other").len(), project.commit_count()),
        (3, 0)
    );
}
