//! Tests of what `loopcraft check` finds, and of how it reports that.

use crate::harness::TestProject;

/// Checks a workflow file with this name and text, and returns the messages and the exit code.
fn check(name: &str, source: &str) -> String {
    let project = TestProject::empty();
    let ran = project.write(name, source).run(&["check", name]);
    format!("{}exit {}", ran.stderr, ran.code.unwrap())
}

/// Checks a workflow file, and returns each finding as `line:column code`.
fn findings(name: &str, source: &str) -> String {
    let project = TestProject::empty();
    let report = project
        .write(name, source)
        .write("p.md", "ok\n{{ inputs.nope }}")
        .run(&["check", name, "--json"])
        .json();
    let brief = |finding: &serde_json::Value| {
        format!(
            "{}:{} {}",
            finding["line"],
            finding["column"],
            finding["code"].as_str().unwrap()
        )
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn all_problems_are_reported_at_once_with_their_lines() {
    let source = "inputs:\n  task: 할 일\nquality_gates: [x]\n\
        states:\n  - name: work\n    agent: \"할 일: {{ inputs.taks }}\"\n    maxx: 3\n  - name: \
        test\n    use: gate\n    on: { fail: wrok }\n";
    insta::assert_snapshot!(check("w.yaml", source));
}

#[test]
fn kdl_problems_point_at_their_place_too() {
    insta::assert_snapshot!(check(
        "w.kdl",
        "state work max=3 max=4 { agent \"{{ task }}\" }\n\
         state test { run \"true\"; on fail=wrok }\ninput task \"What\"\n"
    ));
}

#[test]
fn a_path_that_skips_a_check_is_printed() {
    let source = "states:\n  - {name: work, agent: Go, max: 3}\n  - {name: test, run: make, \
        on: {fail: work}}\n  - {name: polish, agent: Tidy, \
        if: config.maxRetries > 1}\n  - {name: commit, commit: Done, requires: [test]}\n";
    insta::assert_snapshot!(check("w.yaml", source));
}

#[test]
fn done_straight_after_an_agent_is_a_warning_and_with_requires_an_error() {
    let states = "states:\n  - {name: work, agent: Go, on: {ok: done, fail: gate}}\n  - {name: \
        gate, run: make}\n";
    let warned = check("w.yaml", states);
    let refused = check("w.yaml", &format!("requires: [gate]\n{states}"));
    assert!(
        warned.contains("warning[unchecked-done]") && warned.ends_with("exit 0"),
        "{warned}"
    );
    assert!(
        refused.contains("without `gate` having passed")
            && refused.contains("work → done")
            && refused.ends_with("exit 2"),
        "{refused}"
    );
}

#[test]
fn each_mistake_gives_one_finding() {
    for (source, expected) in [
        ("", "1:1 missing-key"),
        ("version: 2\nstates: [{name: a, run: x}]", "1:10 version"),
        ("states:\n- name: a\n  run: x\n  run: y", "4:3 repeated-key"),
        (
            "states:\n- {name: a, run: x}\n- {name: a, run: y}",
            "3:10 repeated-key",
        ),
        ("states:\n- name: a\n  agent: {{ x }}", "3:10 syntax"),
        ("states:\n- {name: a, rnu: x}", "2:13 state-kind"),
        ("states:\n- {name: a, run: x, judge: y}", "2:21 state-kind"),
        ("states:\n- {name: my-state, run: x}", "2:10 bad-name"),
        ("states:\n- {name: a, run: x, max: 0}", "2:26 bad-value"),
        (
            "states:\n- {name: a, run: x, timeout: soon}",
            "2:30 bad-value",
        ),
        (
            "states:\n- {name: a, run: x, patience: 2}",
            "2:21 unknown-key",
        ),
        (
            "states:\n- {name: a, run: x, on: {failed: done}}",
            "2:26 unknown-outcome",
        ),
        (
            "states:\n- {name: a, run: x, on: {fail: [{if: 'true', to: done}]}}",
            "2:26 missing-route",
        ),
        (
            "states:\n- {name: a, ask: x, choices: [go, stop], on: {go: done}}",
            "2:35 missing-route",
        ),
        (
            "states:\n- {name: a, run: x, on: {ok: done}}\n- {name: b, run: y}",
            "3:10 unreachable",
        ),
        (
            "states:\n- {name: a, run: x}\n- {name: b, run: y, on: {fail: a}}",
            "2:10 endless-cycle",
        ),
        (
            "states:\n- {name: a, run: x, max: 2, on: {fail: a, exhausted: a}}",
            "2:10 endless-cycle",
        ),
        (
            "states:\n- {name: a, run: x, if: 'true'}\n- {name: b, commit: y, requires: a}",
            "3:34 missing-evidence",
        ),
        (
            "states:\n- {name: a, run: x, on: {fail: b}}\n- {name: b, commit: y, requires: a}",
            "3:34 missing-evidence",
        ),
        (
            "states:\n- {name: a, run: x}\n- {name: t, call: task, with: {task: y}}\n\
             - {name: b, commit: y, requires: a}",
            "4:34 missing-evidence",
        ),
        (
            "states:\n- {name: a, run: x}\n- {name: t, agent: y, readonly: true}\n\
             - {name: b, commit: y, requires: a}",
            "",
        ),
        (
            "states:\n- {name: a, run: x, on: {ok: c, fail: b}}\n- {name: b, ask: y}\n\
             - {name: c, commit: y, requires: [{any: [a, b]}]}",
            "",
        ),
        (
            "states:\n- {name: a, agent: x}\n- {name: b, run: y, requires: a}",
            "3:31 not-evidence",
        ),
        (
            "states:\n- {name: a, commit: x, trailers: {Loop-Verified: 1/1}}",
            "2:35 bad-name",
        ),
        (
            "states:\n- {name: a, call: ./w.yaml}",
            "2:19 recursive-call",
        ),
        ("states:\n- {name: a, call: tsak}", "2:19 unknown-workflow"),
        ("states:\n- {name: a, call: task}", "2:19 missing-argument"),
        (
            "states:\n- {name: a, use: sleep, with: {fro: 1s}}",
            "2:32 unknown-argument",
        ),
        (
            "states:\n- {name: a, judge: '{% include \"q.md\" %}'}",
            "2:33 missing-file",
        ),
        (
            "states:\n- {name: a, judge: '{% include \"p.md\" %}'}",
            "2:4 unknown-name",
        ),
        (
            "states:\n- {name: a, run: x, if: states.a.exitt == 1}",
            "2:25 unknown-name",
        ),
        (
            "states:\n- {name: a, run: 'echo {{ config.gatez }}'}",
            "2:27 unknown-name",
        ),
        (
            "states:\n- {name: a, run: 'echo {{ 1 + }}'}",
            "2:24 template",
        ),
        (
            "states:\n- {name: a, run: \"echo '{{ failure }}'\"}",
            "2:25 shell-quoting",
        ),
        (
            "inputs: {name: Who}\nstates: [{name: a, run: x}]",
            "1:10 bad-name",
        ),
    ] {
        assert_eq!(findings("w.yaml", source), expected, "{source}");
    }
}

#[test]
fn included_files_are_held_to_the_same_rules() {
    let project = TestProject::empty();
    project.write("script", "true\necho '{{ run.id }}'").write(
        "w.yaml",
        r#"states: [{name: a, run: '{% include "script" %}'}]"#,
    );
    project
        .run(&["check", "w.yaml"])
        .exits(2)
        .says("script:2")
        .says("single quotes");
    let as_text = r#"states: [{name: a, run: "cat <<END\n{% include 'script' %}\nEND"}]"#;
    project
        .write("w.yaml", as_text)
        .run(&["check", "w.yaml"])
        .exits(0);
    project
        .write("task", "true")
        .write("w.yaml", r#"states: [{name: a, run: '{% include "task" %}'}, {name: b, call: task, with: {task: x}}]"#);
    project
        .run(&["check", "w.yaml"])
        .exits(2)
        .says("both a called workflow and an included file");
}

#[test]
fn a_template_keyword_is_an_unknown_name_outside_its_statement() {
    assert_eq!(
        findings("w.yaml", "states: [{name: a, run: 'echo {{ include }}'}]"),
        "1:34 unknown-name"
    );
}

#[test]
fn an_exclamation_mark_inside_a_value_and_a_standard_tag_are_accepted() {
    let source = "# Note: ! is fine here\nstates:\n\
        - {name: a, run: 'true; ! false', label: !!str 5}\n- name: b\n  run: |\n    ! false\n";
    assert_eq!(findings("w.yaml", source), "");
}

#[test]
fn a_workflow_with_errors_never_starts() {
    let project = TestProject::empty();
    project
        .run_workflow("states:\n- {name: a, run: touch ran, on: {ok: a}}", &[])
        .exits(2)
        .says("could go on for ever");
    assert!(!project.exists("ran") && !project.exists(".loop"));
}

#[test]
fn the_built_ins_have_no_findings() {
    TestProject::empty()
        .run(&["check"])
        .exits(0)
        .says("0 errors, 0 warnings");
}
