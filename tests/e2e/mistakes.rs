//! Tests that each typical mistake in a workflow gives one message, at its line, with the fix.

use crate::harness::TestProject;

const VALID_WORKFLOW: &str = r#"inputs:
  task: What to build
states:
  - name: plan
    agent: "Plan {{ inputs.task }}"
    readonly: true
    returns: { steps: string }
  - name: implement
    agent: '{% include "work.md" %}'
    max: 3
  - name: gates
    use: gates
    on: { fail: implement }
  - name: test
    run: make test
    on: { fail: implement }
  - name: commit
    commit: "{{ inputs.task | subject }}"
    requires: [gates, test]
"#;
const PROMPT: &str = "Follow this:\n{{ states.plan.data.steps }}\n\n{{ failure }}\n";

/// Each entry holds a name, the correct text, the mistake that replaces it, and the line that must
/// be reported. Line 2 means the line in the prompt file.
const MISTAKES: [(&str, &str, &str, u64); 39] = [
    ("another tool's word for states", "states:", "steps:", 3),
    ("a misspelt inputs", "inputs:", "input:", 1),
    (
        "an unclosed quote",
        "Plan {{ inputs.task }}\"",
        "Plan {{ inputs.task }}",
        5,
    ),
    (
        "a list without brackets",
        "[gates, test]",
        "gates, test",
        19,
    ),
    (
        "an unquoted outcome",
        "[gates, test]",
        "[gates, test]\n    if: states.gates.outcome == ok",
        20,
    ),
    ("a misspelt key", "requires:", "require:", 19),
    (
        "a key from another tool",
        "states:",
        "quality_gates: [make test]\nstates:",
        3,
    ),
    ("a misspelt kind", "run: make", "rnu: make", 15),
    (
        "two kinds",
        "run: make test",
        "run: make test\n    agent: Fix it",
        16,
    ),
    (
        "a key of another kind",
        "run: make test",
        "run: make test\n    patience: 2",
        16,
    ),
    (
        "a misspelt target",
        "use: gates\n    on: { fail: implement }",
        "use: gates\n    on: { fail: implment }",
        13,
    ),
    (
        "a misspelt outcome",
        "use: gates\n    on: { fail:",
        "use: gates\n    on: { failure:",
        13,
    ),
    (
        "an outcome that cannot happen",
        "make test\n    on: { fail:",
        "make test\n    on: { exhausted:",
        16,
    ),
    (
        "a comparison that never holds",
        "[gates, test]",
        "[gates, test]\n    if: states.gates.outcome == 'failed'",
        20,
    ),
    ("no max", "    max: 3\n", "", 8),
    ("a max in words", "max: 3", "max: three", 10),
    (
        "a path round a check",
        "make test\n    on: { fail: implement }",
        "make test\n    on: { fail: commit }",
        19,
    ),
    (
        "an agent as evidence",
        "[gates, test]",
        "[implement, test]",
        19,
    ),
    (
        "a state that nothing reaches",
        "use: gates\n    on: { fail: implement }",
        "use: gates\n    on: { fail: implement, ok: test }\n  - { name: lint, run: make lint }",
        14,
    ),
    (
        "a misspelt input",
        "Plan {{ inputs.task }}",
        "Plan {{ inputs.tsak }}",
        5,
    ),
    (
        "an input without its prefix",
        "Plan {{ inputs.task }}",
        "Plan {{ task }}",
        5,
    ),
    (
        "a misspelt input in a slice",
        "Plan {{ inputs.task }}",
        "Plan {{ inputs.tsak[:10] }}",
        5,
    ),
    (
        "a misspelt returned field in a prompt file",
        "data.steps",
        "data.step",
        2,
    ),
    (
        "a misspelt field of an action",
        "Plan {{ inputs.task }}",
        "Plan {{ states.gates.data['faild'] }}",
        5,
    ),
    ("an unknown filter", "| subject", "| subjct", 18),
    ("a Python method", " | subject", ".strip()", 18),
    (
        "an unquoted template",
        "\"{{ inputs.task | subject }}\"",
        "{{ inputs.task | subject }}",
        18,
    ),
    (
        "an unclosed template",
        "Plan {{ inputs.task }}",
        "Plan {{ inputs.task }",
        5,
    ),
    (
        "a guard in C",
        "[gates, test]",
        "[gates, test]\n    if: inputs.task != '' && run.git",
        20,
    ),
    (
        "a value in single quotes",
        "make test",
        "make test NAME='{{ inputs.task }}'",
        15,
    ),
    ("a missing prompt file", "work.md", "wrok.md", 9),
    ("a misspelt action", "use: gates", "use: gate", 12),
    (
        "a misspelt argument",
        "use: gates",
        "use: gates\n    with: { comands: [make] }",
        13,
    ),
    ("a colon in plain text", "make test", "echo result: ok", 15),
    ("a tab", "    max: 3", "\tmax: 3", 10),
    ("a repeated key", "    max: 3", "    max: 3\n    max: 5", 11),
    ("a hyphen in a name", "name: commit", "name: commit-it", 17),
    (
        "a command that is negated without quotes",
        "make test",
        "! grep TODO main.c",
        15,
    ),
    (
        "a guard that is negated with a bang",
        "[gates, test]",
        "[gates, test]\n    if: !run.git",
        20,
    ),
];

#[test]
fn each_gives_one_message_at_its_line() {
    let project = TestProject::empty();
    project
        .write("w.yaml", VALID_WORKFLOW)
        .write("work.md", PROMPT)
        .run(&["check", "w.yaml"])
        .exits(0)
        .says("at most 4 agent calls");
    let mut messages = String::new();
    let mut wrong = Vec::new();
    for (name, right, slip, line) in MISTAKES {
        project
            .write("w.yaml", &VALID_WORKFLOW.replacen(right, slip, 1))
            .write("work.md", &PROMPT.replacen(right, slip, 1));
        let findings =
            project.run(&["check", "w.yaml", "--json"]).exits(2).json()["findings"].clone();
        let lines: Vec<_> = findings
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["line"].as_u64().unwrap())
            .collect();
        if lines != [line] {
            wrong.push(format!("{name}: {findings}"));
        }
        messages += &format!("# {name}\n{}", project.run(&["check", "w.yaml"]).stderr);
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    insta::assert_snapshot!(messages);
}

#[test]
fn a_template_may_set_a_name_in_a_branch_and_call_a_later_macro() {
    let text = "{% if run.git %}{% set x = 1 %}{% else %}{% set x = 2 %}{% endif %}{% macro a() %}\
        {{ b() }}{% endmacro %}{% macro b() %}b{% endmacro %}{{ x }}{{ a() }}";
    TestProject::empty()
        .run_workflow(
            &format!("states: [{{name: a, use: show, with: {{text: '{text}'}}}}]"),
            &[],
        )
        .exits(0)
        .says("\n2b\n");
}

#[test]
fn findings_become_github_annotations() {
    let mut project = TestProject::with_failing_gate();
    project.write(
        "a,b/w.yaml",
        "states:\n  - { name: a, run: '{{ 100% }}' }\n  - { name: b, agent: x, on: { ok: don } }\n",
    );
    project.env.push(("GITHUB_ACTIONS".into(), "true".into()));
    project.run(&["check", "a,b/w.yaml"]).exits(2).says(
        "::error file=a%2Cb/w.yaml,line=3,col=36,endColumn=39,title=unknown-state::there is no \
         state `don`%0Adid you mean `done`?\n",
    );
    assert_eq!(
        project
            .run(&["check", "a,b/w.yaml", "--json"])
            .stdout
            .lines()
            .count(),
        1
    );
}

#[test]
fn the_bound_on_agent_calls_follows_calls_lists_and_branches() {
    let project = TestProject::empty();
    project.write(
        "inner.yaml",
        "states: [{name: a, agent: x, max: 3}, {name: b, judge: x, on: {fail: a}}]",
    );
    for (states, bound) in [
        ("{name: a, call: ./inner.yaml}", "6"),
        (
            "{name: a, call: ./inner.yaml, each: [1, 2], max: 2, on: {fail: a}}",
            "24",
        ),
        (
            "{name: a, run: x, on: {ok: c, fail: b}}, \
             {name: b, call: ./inner.yaml, on: {ok: done}}, {name: c, judge: x}",
            "6",
        ),
        (
            "{name: a, judge: x}, {name: b, call: ./inner.yaml, max: '{{ inputs.n }}', \
             on: {fail: b}}",
            "\"1 + 6 × inputs.n\"",
        ),
        (
            "{name: a, call: ./inner.yaml, each: '{{ range(inputs.n) | list }}'}",
            "\"6 × items(a)\"",
        ),
    ] {
        project.write(
            "w.yaml",
            &format!("inputs: {{n: {{type: int}}}}\nstates: [{states}]"),
        );
        let checked = project.run(&["check", "w.yaml", "--json"]).exits(0).json();
        assert_eq!(
            checked["agent_calls"]
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap()
                .to_string(),
            bound,
            "{states}"
        );
    }
    assert_eq!(
        project
            .run(&["run", "w.yaml", "5", "--dry-run", "--json"])
            .exits(0)
            .json()["agent_calls"],
        30
    );
}
