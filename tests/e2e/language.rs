//! Tests of the workflow language, which run small workflows.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has};

const EXAMPLE_YAML: &str = r#"inputs:
  task: What to build
states:
  - name: implement
    agent: "{{ inputs.task }}\n\n{{ failure }}"
    max: 3
  - name: test
    run: cargo test
    on: { fail: implement }
  - name: review
    judge: "The change does this and nothing else: {{ inputs.task }}"
    on: { fail: implement }
  - name: commit
    commit: "{{ inputs.task | subject }}"
    requires: [test, review]
"#;

const EXAMPLE_KDL: &str = r#"input task "What to build"
state implement max=3 { agent "{{ inputs.task }}\n\n{{ failure }}" }
state test { run "cargo test"; on fail=implement }
state review { judge "The change does this and nothing else: {{ inputs.task }}"; on fail=implement }
state commit { commit "{{ inputs.task | subject }}"; requires test review }
"#;

#[test]
fn the_short_example_runs_in_both_formats_however_it_was_saved() {
    for (name, source) in [("a.yaml", EXAMPLE_YAML), ("a.kdl", EXAMPLE_KDL)] {
        for source in [
            source.to_owned(),
            format!("\u{feff}{}", source.replace('\n', "\r\n")),
        ] {
            let project = TestProject::with_failing_gate();
            project
                .agent("cargo", "sh tests/app.sh")
                .worker(&format!("[ $CALL = 1 ] || {FIX}"))
                .write(name, &source);
            assert_eq!(
                project
                    .run(&["run", name, "Fix the app", "--json"])
                    .exits(0)
                    .json()["visits"],
                json!({"implement": 2, "test": 2, "review": 1, "commit": 1})
            );
            assert_has(&project.prompts("worker")[1], "app says broken");
            assert_has(&project.last_commit_message(), "Loop-Verified: 1/1");
            assert_eq!(project.last_commit_files(), "app.txt");
        }
    }
}

#[test]
fn commands_route_on_their_results_outside_git() {
    let project = TestProject::empty();
    let flow = r#"
outputs: { total: "{{ vars.total }}", last: "{{ states.probe.output }}", failure: "{{ failure }}" }
states:
  - { name: probe, run: "test -f ready && echo up || exit 2", max: 3, on: { ok: read, fail: [{ if: states.probe.exit == 2, to: setup }, failed] } }
  - { name: setup, run: [touch, ready], on: { ok: probe } }
  - { name: read, run: 'echo "{\"n\": [1, $N]}"; echo noise >&2', output: json, env: { N: 20 } }
  - { name: never, run: exit 1, if: "states.read.data.n[1] < 5" }
  - { name: red, run: "false", expect: fail }
  - { name: add, set: { total: "{{ states.read.data.n | sum }}" } }
"#;
    let status = project.run_workflow(flow, &["--json"]).exits(0).json();
    assert_eq!(
        status["outputs"],
        json!({"total": 21, "last": "up", "failure": ""})
    );
    assert_eq!(
        (&status["visits"]["probe"], &status["visits"]["never"]),
        (&json!(2), &json!(1))
    );
    assert!(
        status["dir"]
            .as_str()
            .unwrap()
            .contains(".loop/state/runs/")
    );
    assert_eq!(
        project.run(&["runs", "--json"]).exits(0).json()[0]["id"],
        status["id"]
    );
}

#[test]
fn an_interpolated_value_is_one_word_whatever_it_holds() {
    let project = TestProject::empty();
    let flow = r#"
inputs: { text: Any text, command: { default: "echo a b | tr a-z A-Z" } }
states:
  - name: show
    run: |
      printf '[%s]' {{ inputs.text }} "in {{ inputs.text }}" {{ '' }} {{ inputs.text | tojson | length }} > bare
      cat > here <<END
      {{ inputs.text }}
      END
      {{ inputs.command | shell }} > command; v=abc; echo ${#v} >> command
"#;
    let text = "it's \"$(touch pwned)\" `id` *\n$HOME";
    project.run_workflow(flow, &[text]).exits(0);
    assert_eq!(
        project.read("bare"),
        format!("[{text}][in {text}][][{}]", json!(text).to_string().len())
    );
    assert_eq!(
        (
            project.read("here"),
            project.read("command").as_str(),
            project.exists("pwned")
        ),
        (format!("{text}\n"), "A B\n3\n", false)
    );
}

#[test]
fn inputs_come_from_flags_then_a_file_then_defaults() {
    let project = TestProject::empty();
    let flow = r#"
inputs_from: given.json
inputs:
  note: A note
  max_iterations: { type: int, default: 9 }
  loud: { type: bool, default: true }
  tag: { type: list, default: [] }
  wait: { type: duration, default: 90 }
  version: { default: 1.10 }
outputs: { all: "{{ inputs }}" }
states: [{ name: spin, run: "false", max: "{{ inputs.max_iterations }}", on: { fail: spin, exhausted: done } }]
"#;
    project
        .write(
            "given.json",
            r#"{"_comment": 1, "max-iterations": 5, "wait": "2h"}"#,
        )
        .write("note.txt", "\u{feff}from a file\r\n");
    for flags in [&["--max-iterations", "3"][..], &["--max-iterations=3"]] {
        let status = project
            .run_workflow(
                flow,
                &[
                    flags,
                    &[
                        "--note-file",
                        "note.txt",
                        "--no-loud",
                        "--tag",
                        "a",
                        "--tag",
                        "b c",
                        "--json",
                    ],
                ]
                .concat(),
            )
            .exits(0)
            .json();
        assert_eq!(
            status["outputs"]["all"],
            json!({
                "note": "from a file\n",
                "max_iterations": 3,
                "loud": false,
                "tag": ["a", "b c"],
                "wait": "2h",
                "version": "1.10",
            })
        );
        assert_eq!(status["visits"]["spin"], 3);
    }
    assert_eq!(
        project.run_workflow(flow, &["x", "--json"]).exits(0).json()["visits"]["spin"],
        5
    );
    project
        .run_workflow(flow, &["--help"])
        .exits(0)
        .says("--max-iterations <INT>")
        .says("A note");
    project
        .run_workflow(flow, &["x", "--max-iterations", "lots"])
        .exits(2)
        .says("expected a whole number");
    project
        .write("given.json", r#"{"max-iteration": 5}"#)
        .run_workflow(flow, &["x"])
        .exits(2)
        .says("did you mean `max_iterations`?");
}

#[test]
fn a_question_waits_for_its_answer() {
    let project = TestProject::empty();
    let flow = r#"
states:
  - { name: sure, ask: "Go on?" }
  - { name: pick, ask: "Which?", choices: [left, right], on: { left: failed, right: note } }
  - { name: note, run: "echo {{ states.pick.data.choice }} > picked" }
"#;
    assert_eq!(
        project
            .run_workflow(flow, &["--json"])
            .exits(3)
            .says(" 'yes|no'")
            .json()["status"],
        "waiting"
    );
    project.run(&["answer", "maybe"]).exits(2).says("yes, no");
    project.run(&["resume"]).exits(3).says("Go on?");
    project.run(&["answer", "yes"]).exits(3).says("Which?");
    project.run(&["answer", "flow", "right"]).exits(0);
    assert_eq!(
        (
            project.read("picked").as_str(),
            &project.status()["visits"]["sure"]
        ),
        ("right\n", &json!(1))
    );
    project.run(&["answer", "yes"]).exits(2).says("not waiting");
}

#[test]
fn a_call_returns_outputs_endings_and_errors() {
    let project = TestProject::empty();
    let callee = r#"input how "How to end"
output twice "{{ inputs.how }}{{ inputs.how }}"
state act {
    run "{{ inputs.how }}" "-c" "exit 0"
    on { fail { - if="inputs.how == 'false'" to=failed; - blocked } }
}
"#;
    project.write(project.out("callee.kdl"), callee);
    let flow = r#"
outputs: { seen: "{{ [states.a.data.twice, states.b.outcome, states.c.outcome] }}" }
states:
  - { name: a, call: ./callee.kdl, with: { how: sh } }
  - { name: b, call: ./callee.kdl, with: { how: false }, on: { fail: c } }
  - { name: c, call: ./callee.kdl, with: { how: no-such-tool }, on: { error: d } }
  - { name: d, call: ./callee.kdl, with: { how: late-tool } }
"#;
    assert_eq!(
        project
            .run_workflow(flow, &["--json"])
            .exits(3)
            .says("there is no program `late-tool`")
            .json()["state"],
        "d"
    );
    project.agent("late-tool", "true");
    assert_eq!(
        project.run(&["resume", "--json"]).exits(0).json()["outputs"]["seen"],
        json!(["shsh", "fail", "error"])
    );
}

#[test]
fn each_item_is_a_child_run_that_is_never_repeated() {
    let project = TestProject::empty();
    let callee = r#"
inputs: { n: { type: int } }
outputs: { square: "{{ inputs.n * inputs.n }}" }
states:
  - { name: log, run: "echo {{ item }} >> seen" }
  - { name: ask, ask: "Two?", if: inputs.n == 2 }
  - { name: small, run: "test {{ inputs.n }} -lt 3" }
"#;
    project.write(project.out("one.yaml"), callee);
    let flow = r#"
outputs: { items: "{{ states.all.data.items }}" }
states: [{ name: all, call: ./one.yaml, each: "{{ range(1, 9) | list }}", with: { n: "{{ item }}" }, stop_after: 2 }]
"#;
    project.run_workflow(flow, &[]).exits(3).says("Two?");
    let items = project
        .run(&["answer", "yes", "--json"])
        .exits(1)
        .says("2 of 8 items done")
        .json()["outputs"]["items"]
        .clone();
    assert_eq!(project.read("seen"), "1\n2\n3\n4\n");
    assert_eq!(
        (&items[1], &items[3]["ending"]),
        (
            &json!({"item": 2, "ending": "done", "outputs": {"square": 4}, "reason": ""}),
            &json!("failed")
        )
    );
    project
        .run(&["logs"])
        .exits(0)
        .says("item 4 of 8")
        .says("`test 4 -lt 3` exited 1");
}

#[test]
fn ten_tasks_with_the_same_words_and_different_diffs_all_land() {
    let project = TestProject::with_failing_gate();
    project.worker(&format!("{FIX}; touch $CALL.txt; echo Done."));
    project
        .run_workflow(
            "states: [{ name: all, call: task, each: '{{ range(10) | list }}', \
             with: { task: 'Task {{ item }}' } }]",
            &[],
        )
        .exits(0);
    assert_eq!(
        (
            project.commit_count(),
            project.last_commit_files().as_str(),
            project.status()["commits"].as_array().unwrap().len()
        ),
        (10, "10.txt", 10)
    );
}

#[test]
fn evidence_is_for_one_tree_only() {
    let project = TestProject::with_failing_gate();
    let flow = |spoiler: &str| {
        format!(
            "states:\n- {{name: work, agent: Go}}\n- {{name: test, run: sh tests/app.sh}}\n\
             - {{name: spoil, run: 'echo spoilt > app.txt', {spoiler}}}\n\
             - {{name: commit, commit: Fix, requires: test}}"
        )
    };
    project
        .run_workflow(&flow(""), &[])
        .exits(1)
        .says("the work has changed since `test` passed");
    assert_eq!(project.commit_count(), 0);
    project.sh("git checkout -q app.txt");
    project.run_workflow(&flow("readonly: true"), &[]).exits(0);
    assert_eq!(project.sh("git show HEAD:app.txt"), "fixed");

    let ending =
        "requires: test\nstates:\n- {name: test, run: 'true'}\n- {name: spoil, run: 'touch late'}";
    project
        .run_workflow(ending, &[])
        .exits(1)
        .says("the work has changed since `test` passed");
}

#[test]
fn a_required_call_stands_for_its_own_requirements_and_judges() {
    let project = TestProject::with_failing_gate();
    project
        .write(
            ".loop/rubrics/two.md",
            "1. A\n   - Run: true\n2. B\n   - Run: true\n",
        )
        .commit_all();
    project.write(
        project.out("checks.yaml"),
        "requires: review\nstates: [{name: review, judge: Good?, rubric: two}]",
    );
    let flow = "states:\n- {name: work, agent: Go}\n- {name: checks, call: ./checks.yaml}\n\
        - {name: commit, commit: Fix, trailers: {Refs: '#12'}, requires: checks}";
    project.run_workflow(flow, &[]).exits(0);
    assert_eq!(
        project.sh("git log -1 --format='%(trailers:key=Refs,key=Loop-Verified)'"),
        "Refs: #12\nLoop-Verified: 2/2"
    );
}

#[test]
fn an_agent_returns_checked_data_under_its_own_role() {
    let project = TestProject::with_failing_gate();
    project.agent("planner", r#"touch scribble; if [ $CALL = 1 ]; then echo '{"steps": "two", "risky": true}'; else echo 'Plan: {"steps": 2, "risky": false}'; fi"#);
    let flow = "outputs: {plan: '{{ states.plan.data }}'}\n\
        states: [{name: plan, agent: Plan it, role: planner, readonly: true, \
        returns: {steps: int, risky: bool}}]";
    assert_eq!(
        project
            .run_workflow(flow, &["--planner-provider", "cmd:planner", "--json"])
            .exits(0)
            .json()["outputs"]["plan"],
        json!({"steps": 2, "risky": false})
    );
    assert_has(
        &project.prompts("planner")[1],
        "`steps` is not a whole number",
    );
    assert!(!project.exists("scribble"));
}

#[test]
fn records_go_into_the_next_commit_and_agents_cannot_edit_them() {
    let project = TestProject::with_failing_gate();
    project
        .write("LOG.md", "start\n")
        .commit_all()
        .write("LOG.md", "start\nuncommitted\n");
    project.worker(&format!(
        "{FIX}; echo forged >> LOG.md; echo junk > notes.tmp"
    ));
    let flow = r#"
records: [LOG.md]
scratch: ["*.tmp"]
requires: test
states:
  - { name: work, agent: Go }
  - { name: test, use: gates }
  - { name: log, run: echo passed >> LOG.md }
  - { name: commit, commit: Work, requires: test }
  - { name: again, run: echo more >> LOG.md }
  - { name: alone, commit: Log, requires: test }
"#;
    project
        .run_workflow(flow, &[])
        .exits(0)
        .says("changes to LOG.md were undone");
    assert_eq!(
        project.sh("git show HEAD^:LOG.md; git show --format= --name-only HEAD^"),
        "start\nuncommitted\npassed\nLOG.md\napp.txt"
    );
    assert_has(&project.saved_versions("LOG.md"), "forged");
    assert!(
        !project.last_commit_message().contains("Loop-Verified") && project.exists("notes.tmp")
    );
    project
        .run(&["audit", "--strict", "HEAD~2.."])
        .exits(0)
        .says("1 verified, 1 records");
}

#[test]
fn agents_and_evidence_work_outside_git() {
    let project = TestProject::empty();
    project
        .write("app.txt", "broken\n")
        .write("keep.txt", "mine\n")
        .judge(APPROVE)
        .worker(&format!("{FIX}; [ $CALL = 2 ] || rm keep.txt"));
    let flow = "protect: keep.txt\nrequires: review\nstates:\n\
        - {name: work, agent: '{{ failure }}', max: 2}\n- {name: review, judge: Good?}";
    project
        .run_workflow(flow, &["--worker", "cmd:worker", "--judge", "cmd:judge"])
        .exits(0);
    assert_has(&project.prompts("judge")[0], "-broken\n+fixed");
    assert_eq!(
        (project.read("keep.txt").as_str(), project.exists(".git")),
        ("mine\n", false)
    );
}

#[test]
fn actions_save_restore_read_write_and_pause() {
    let project = TestProject::with_failing_gate();
    let flow = r#"
outputs: { read: "{{ states.read.data.text }}", files: "{{ states.back.data.files }}" }
states:
  - { name: first, use: file.write, with: { path: a/b.txt, text: "one" } }
  - { name: keep, use: work.save }
  - { name: second, run: echo two > a/b.txt; touch c.txt }
  - { name: nap, use: sleep, with: { for: 1ms } }
  - { name: back, use: work.restore, with: { tree: "{{ states.keep.data.tree }}" } }
  - { name: hold, use: pause, with: { reason: Have a look } }
  - { name: read, use: file.read, with: { path: a/b.txt } }
  - { name: clear, use: work.restore }
  - { name: none, use: work.changed, expect: fail }
"#;
    project.run_workflow(flow, &[]).exits(3).says("Have a look");
    assert_eq!(
        project.run(&["resume", "--json"]).exits(0).json()["outputs"],
        json!({"read": "one", "files": ["a/b.txt", "c.txt"]})
    );
    assert_has(&project.saved_versions("a/b.txt"), "two");
    assert!(!project.exists("a"));
}

#[test]
fn a_time_out_is_not_the_failure_that_was_expected() {
    TestProject::empty()
        .run_workflow(
            "states: [{name: red, run: sleep 600, timeout: 100ms, expect: fail}]",
            &[],
        )
        .exits(1)
        .says("timed out after 100ms");
}

#[test]
fn a_step_that_has_begun_is_finished_whatever_its_own_edits_do_to_its_conditions() {
    let project = TestProject::with_failing_gate();
    project.write(
        project.out("one.yaml"),
        "scratch: junk\n\
         states: [{name: work, agent: Go}, {name: junk, run: touch junk}, \
         {name: sure, ask: Sure?}]",
    );
    let flow = r#"
inputs: { note: { default: go, live: true } }
states:
  - { name: base, run: "true" }
  - { name: all, call: ./one.yaml, each: [1, 2], requires: base, if: inputs.note == 'go' }
  - { name: commit, commit: Both }
"#;
    project.run_workflow(flow, &[]).exits(3);
    project.run(&["say", "--amend", "no longer"]).exits(0);
    project.run(&["answer", "yes"]).exits(3);
    project
        .run(&["answer", "yes"])
        .exits(0)
        .says("2 of 2 items done");
    assert_eq!(project.last_commit_files(), "app.txt");
}

#[test]
fn a_check_is_evidence_only_for_the_files_that_it_saw() {
    let project = TestProject::with_failing_gate();
    let readonly = "requires: t\n\
        states: [{name: t, run: 'echo fixed > app.txt; sh tests/app.sh', readonly: true}]";
    project
        .run_workflow(readonly, &[])
        .exits(1)
        .says("says nothing about the work");
    project
        .run_workflow(
            "states: [{name: red, run: 'cd . && nosuchtool', expect: fail}]",
            &[],
        )
        .exits(3)
        .says("no program `nosuchtool`");

    let asking = |check: &str| {
        format!(
            "requires: t\n\
             states: [{{name: t, run: '{check}'}}, {{name: sure, ask: Ship?, requires: t}}, \
             {{name: ship, run: touch $OUT/shipped}}]"
        )
    };
    project.run_workflow(&asking("true"), &[]).exits(3);
    project
        .write("late.txt", "x")
        .run(&["answer", "yes"])
        .exits(1)
        .says("has changed since `t` passed");
    project.run_workflow(&asking("true"), &[]).exits(3);
    project.write_workflow(&asking("false"));
    project.run(&["resume", "--reload"]).exits(1);
    assert!(!project.out("shipped").exists());
}

#[test]
fn a_call_passes_its_settings_down_and_keeps_the_results_of_its_items() {
    let project = TestProject::empty();
    let callee = r#"
inputs: { v: A version }
outputs: { said: "{{ states.say.output }}", late: "{{ vars.late }}" }
states:
  - { name: say, run: "echo $WHO {{ inputs.v }}; test {{ inputs.v }} != slow || sleep 600" }
  - { name: broken, run: [nosuchtool], if: inputs.v == 'bad' }
  - { name: late, set: { late: 1 } }
"#;
    project.write(project.out("one.yaml"), callee);
    let flow = r#"
inputs: { n: { type: int, default: 0 } }
outputs: { got: "{{ states.all.data.items | map(attribute='outputs') | list }}" }
states:
  - { name: never, run: "false", max: "{{ inputs.n }}", on: { exhausted: all } }
  - { name: all, call: ./one.yaml, each: [3.10, slow, bad], with: { v: "{{ item }}" }, env: { WHO: me }, timeout: 2s, on: { error: done } }
"#;
    let got = project.run_workflow(flow, &["--json"]).exits(0).json()["outputs"]["got"].clone();
    assert_eq!(
        got,
        json!([{"said": "me 3.10", "late": 1}, {"said": "me slow", "late": null}])
    );

    project.write(
        project.out("one.yaml"),
        "states: [{name: deploy, run: 'echo x | tee -a deployed', output: json}]",
    );
    project
        .run_workflow("states: [{name: a, call: ./one.yaml, once: true}]", &[])
        .exits(3);
    project.run(&["resume"]).exits(3).says("may run only once");
    assert_eq!(project.read("deployed"), "x\n");
}

#[test]
fn an_invalid_expect_value_is_not_treated_as_ok() {
    let flow = "inputs: {red: ''}\nstates: [{name: t, run: 'true', expect: '{{ inputs.red }}'}]";
    for (word, code) in [("ok", 0), ("fail", 1), ("true", 3), ("Fails", 3)] {
        TestProject::empty().run_workflow(flow, &[word]).exits(code);
    }
}

#[test]
fn a_check_that_brings_a_deleted_file_back_has_to_pass_again() {
    let project = TestProject::with_failing_gate();
    let flow = "requires: t\n\
        states: [{name: work, agent: Go}, {name: t, run: 'test ! -e app.txt && \
        echo made > app.txt'}]";
    project
        .worker("rm app.txt")
        .run_workflow(flow, &[])
        .exits(1)
        .says("rewrote app.txt");
}

#[test]
fn a_state_that_an_input_rules_out_is_skipped_though_nothing_else_needs_the_work() {
    for kind in [
        "agent: Go",
        "judge: Good?",
        "commit: Done",
        "use: work.changed",
    ] {
        let flow = format!(
            "inputs: {{more: {{type: bool, default: false}}}}\n\
             states: [{{name: a, if: inputs.more, {kind}}}, {{name: b, run: 'true'}}]"
        );
        TestProject::empty()
            .run_workflow(&flow, &[])
            .exits(0)
            .says("✓ b");
    }
}

#[test]
fn a_check_that_failed_on_the_current_work_is_not_evidence() {
    let project = TestProject::with_failing_gate();
    let flow = r#"
states:
  - { name: work, agent: Go }
  - { name: first, run: sh tests/app.sh }
  - { name: spoil, run: echo spoilt > app.txt }
  - { name: second, run: sh tests/app.sh, on: { fail: commit } }
  - { name: commit, commit: Fix, requires: [{ any: [first, second] }] }
"#;
    project
        .run_workflow(flow, &[])
        .exits(1)
        .says("the work has changed since");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn an_edit_from_outside_just_before_the_commit_is_not_committed() {
    let project = TestProject::with_failing_gate();
    // The hook plays the part of an editor. It writes while `work.save` creates its ref, which is
    // after the last snapshot.
    project.git_hook(
        "reference-transaction",
        "[ ! -e $OUT/checked ] || echo spoilt > app.txt",
    );
    let flow = r#"
states:
  - { name: work, agent: Go }
  - { name: test, run: sh tests/app.sh && touch $OUT/checked }
  - { name: save, use: work.save }
  - { name: commit, commit: Fix, requires: test }
"#;
    project
        .run_workflow(flow, &[])
        .exits(1)
        .says("the work changed after it was checked");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_verdict_does_not_cover_an_edit_made_while_the_judge_was_unavailable() {
    let project = TestProject::with_failing_gate();
    project.judge(&format!("[ $CALL = 2 ] || exit 1; {APPROVE}"));
    let flow = r#"
when: { agent_error: echo unseen > app.txt }
states:
  - { name: work, agent: Go }
  - { name: review, judge: Good? }
  - { name: commit, commit: Fix, requires: review }
"#;
    project
        .run_workflow(flow, &[])
        .exits(1)
        .says("the work has changed since `review` passed");
    assert_eq!(project.commit_count(), 0);
}

#[test]
fn a_once_check_that_rewrites_the_work_fails_without_a_second_run() {
    let project = TestProject::with_failing_gate();
    let flow = "requires: tidy\nstates: [{name: tidy, run: tidy, once: true}]";
    project
        .agent("tidy", FIX)
        .run_workflow(flow, &[])
        .exits(1)
        .says("may not run a second time");
    assert_eq!(project.prompts("tidy").len(), 1);
}

#[test]
fn a_max_of_zero_allows_no_entry_whatever_its_input_is_called() {
    let flow = r#"
inputs: { NAME: { type: int, default: 0 } }
states: [{ name: never, run: touch ran, max: "{{ inputs.NAME }}", on: { exhausted: done } }]
"#;
    for name in ["tries", "env_vars", "us_states"] {
        let project = TestProject::empty();
        project
            .run_workflow(&flow.replace("NAME", name), &[])
            .exits(0);
        assert!(
            !project.exists("ran"),
            "the state ran with an input called `{name}`"
        );
    }
}

#[test]
fn a_max_that_reads_a_later_state_allows_the_first_entry_even_from_an_included_file() {
    for max in ["{{ states.later.visits }}", r#"{% include "max" %}"#] {
        let project = TestProject::empty();
        project.write(project.out("max"), "{{ states.later.visits }}");
        let flow = format!(
            "states: [{{name: first, run: touch ran, max: '{max}'}}, {{name: later, run: 'true'}}]"
        );
        project.run_workflow(&flow, &[]).exits(0);
        assert!(project.exists("ran"), "{max}");
    }
}
