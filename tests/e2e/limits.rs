//! Tests with input that is huge, hostile or secret.

use serde_json::json;

use crate::harness::{APPROVE, FIX, TestProject, assert_has, assert_lacks};

#[test]
fn oversized_definitions_are_refused_without_a_crash() {
    let project = TestProject::empty();
    let run =
        |template: String| format!("states: [{{name: a, run: \"echo {{{{ {template} }}}}\"}}]");
    let aliases: String = (1..12)
        .map(|level| {
            format!(
                "a{level}: &a{level} [{}]\n",
                format!("*a{}, ", level - 1).repeat(9)
            )
        })
        .collect();
    for (name, source, message) in [
        ("a.yaml", "#".repeat(3 << 20), "larger than the limit"),
        ("a.yaml", "[".repeat(100_000), "error["),
        (
            "a.yaml",
            format!("a: {}1{}", "[".repeat(40), "]".repeat(40)),
            "nested more than 32",
        ),
        ("a.yaml", format!("a0: &a0 x\n{aliases}"), "too-large"),
        (
            "a.yaml",
            run("(".repeat(900) + "1" + &")".repeat(900)),
            "error[template]",
        ),
        ("a.yaml", run("1+".repeat(200_000) + "1"), "too long"),
        (
            "a.yaml",
            run("'}}'~".to_owned() + &"1+".repeat(500_000) + "1"),
            "error[template]",
        ),
        (
            "a.yaml",
            run("1 }}{% if 1 %}".to_owned() + &"{% elif 1 %}".repeat(100_000) + "{% endif %}{{ 1"),
            "error[template]",
        ),
        ("a.kdl", "a {".repeat(100_000), "nested more than 32"),
        (
            "a.kdl",
            "a /-{".repeat(25) + &"}".repeat(25),
            "nested too deeply",
        ),
        ("a.kdl", "/*".repeat(100_000), "never closed"),
        (
            "a.kdl",
            format!("/*\n{}*/", " * line\n".repeat(100_000)),
            "no states",
        ),
        (
            "a.kdl",
            "a ".to_owned() + &"(".repeat(100_000),
            "error[syntax]",
        ),
        ("a.kdl", "=".repeat(120_000), "error["),
        ("a.kdl", "a\0b".to_owned(), "not UTF-8 text"),
    ] {
        project
            .write(name, &source)
            .run(&["check", name])
            .exits(2)
            .says(message);
    }
}

#[test]
fn a_template_that_does_too_much_pauses_the_run() {
    for (template, message) in [
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "more work than the limit",
        ),
        ("{{ 'x' * 2000000 }}!", "limit"),
        (
            "{% set s = namespace(v='xx') %}{% for a in range(60) %}{% set s.v = s.v ~ s.v \
             %}{% endfor %}",
            "limit",
        ),
        (
            "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
            "recursion",
        ),
    ] {
        TestProject::empty()
            .run_workflow(
                &format!("states: [{{name: a, set: {{x: \"{template}\"}}}}]"),
                &[],
            )
            .exits(3)
            .says(message);
    }
    TestProject::empty()
        .run_workflow("states: [{name: a, run: \"echo {{ 'x' * 200000 }}\"}]", &[])
        .exits(3)
        .says("Pass it in a file");
}

#[test]
fn huge_output_is_truncated_in_the_middle() {
    let project = TestProject::with_failing_gate();
    let flood = "echo FIRST; head -c 30000000 /dev/zero | tr '\\0' x; echo; echo LAST";
    project
        .commit_config(json!({"gates": [format!("sh tests/app.sh || {{ {flood}; false; }}")]}))
        .worker(&format!("touch a; [ $CALL = 1 ] || {FIX}; {flood}"))
        .run_task(&[])
        .exits(0);
    let steps = project.path_in_run("steps");
    let gate_log = project.sh(&format!("ls '{}'/*-gates.log | head -1", steps.display()));
    for text in [project.read(gate_log), project.prompts("worker").remove(1)] {
        assert!(
            text.len() < 10 << 20
                && ["FIRST", "bytes cut", "LAST"]
                    .iter()
                    .all(|part| text.contains(part))
        );
    }
    assert!(project.read(project.path_in_run("journal.jsonl")).len() < 200_000);
}

#[test]
fn a_large_diff_reaches_the_judge_as_a_file() {
    let project = TestProject::with_failing_gate();
    project
        .worker(&format!("{FIX}; seq 300000 > big.txt"))
        .judge(&format!(
            "grep -qx +299999 \"$(sed -n 's/.*from this file: //p' $PROMPT)\" && {APPROVE}"
        ));
    project.run_task(&[]).exits(0);
    assert!(project.prompts("judge")[0].len() < 5000);
}

#[test]
fn secrets_are_masked_everywhere_and_escapes_are_neutralised() {
    let mut project = TestProject::with_failing_gate();
    let secret = "tok-9f8e7d6c5b4a";
    project.env.push(("DEPLOY_TOKEN".into(), secret.into()));
    project.commit_config(json!({
        "gates": ["printf '\\033]0;title\\007\\033[31mkey %s\\n' $DEPLOY_TOKEN; sh tests/app.sh"],
        "notify": "echo $LOOPCRAFT_MESSAGE > $OUT/told",
    }));
    project.worker(&format!(
        "echo $DEPLOY_TOKEN | tee leak.txt $OUT/seen; [ $CALL = 1 ] || {FIX}"
    ));
    let ran = project
        .run(&["run", "task", &format!("Use {secret}")])
        .exits(0)
        .says("key [masked:DEPLOY_TOKEN]");
    let stored =
        project.sh("find .git/loopcraft .loop/journal -type f ! -name '*index' -exec cat {} +");
    let shown = [
        ran.printed(),
        project.run(&["logs"]).printed(),
        project.prompts("worker").concat(),
        project.prompts("judge").concat(),
        project.last_commit_message(),
    ]
    .concat();
    assert_lacks(&[stored, shown.clone()].concat(), secret);
    assert_lacks(&shown, "\x1b");
    assert_has(&project.read(project.out("seen")), secret);
}

#[cfg(target_os = "linux")]
#[test]
fn the_program_starts_with_less_memory_than_its_usual_stack() {
    for limit in ["-d", "-v"] {
        assert!(
            TestProject::empty()
                .sh(&format!("ulimit {limit} 240000; \"$LOOPCRAFT\" check task"))
                .ends_with("0 warnings")
        );
    }
}
