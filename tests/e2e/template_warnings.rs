//! Tests of what `check` says about filters, macros and durations in KDL.

use crate::harness::{CommandOutput, TestProject};

fn check(name: &str, source: &str) -> CommandOutput {
    TestProject::empty()
        .write("macros.md", "{% macro greet() %}Hello{% endmacro %}")
        .write(name, source)
        .run(&["check", name])
}

#[test]
fn a_filter_with_wrong_arguments_is_warned_of() {
    check(
        "w.yaml",
        "states: [{name: a, run: 'echo {{ failure | subject(3) }}'}]",
    )
    .says("warning[filter-arguments]");
}

#[test]
fn a_macro_that_its_file_lacks_is_warned_of() {
    let source = r#"states: [{name: a, run: '{% from "macros.md" import gret %}{{ gret() }}'}]"#;
    check("w.yaml", source).says("warning[unknown-macro]");
}

#[test]
fn a_duration_without_quotes_in_kdl_gets_the_fix_at_its_line() {
    check("w.kdl", "state a {\n  run make\n  timeout 10m\n}\n")
        .exits(2)
        .says("w.kdl:3:")
        .says(r#"quote a duration: `"10m"`"#);
}
