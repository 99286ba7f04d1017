//! Snapshots of the interface that other programs may rely on.
//!
//! A snapshot here may gain lines, and a list of names in it may gain names. Any other change
//! breaks compatibility.

use serde_json::{Value, json};

use crate::backlog::{run_backlog, with_items};
use crate::harness::TestProject;

#[test]
fn help() {
    let project = TestProject::empty();
    let help = |words: &str| {
        format!(
            "$ loopcraft {words} --help\n{}\n",
            project
                .run(
                    &words
                        .split_whitespace()
                        .chain(["--help"])
                        .collect::<Vec<_>>()
                )
                .exits(0)
                .stdout
        )
    };
    let top = help("");
    let listed = top
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty());
    let commands = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    let inner = [
        "memory search",
        "adapter github",
        "adapter github list",
        "adapter gitlab",
        "adapter gitea",
        "adapter jira",
        "adapter jira list",
    ];
    // The flags that all workflows share are listed under `run`.
    let inputs = [
        "backlog",
        "best-of",
        "checklist",
        "distill",
        "feature",
        "follow-up",
        "optimize",
        "plan",
        "redo",
        "reject",
        "review",
        "take",
        "task",
        "tdd",
    ]
    .map(|name| {
        format!(
            "$ loopcraft run {name} --help\nInputs:{}\n\n",
            help(&format!("run {name}"))
                .split("Inputs:")
                .nth(1)
                .unwrap()
                .split("\n\n")
                .next()
                .unwrap()
        )
    });
    insta::assert_snapshot!(
        [top.clone()]
            .into_iter()
            .chain(commands.chain(inner).map(help))
            .chain(inputs)
            .collect::<String>()
    );
}

/// Returns one line for each field, with the type of its value.
fn shape(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(_)
            if [".visits", ".agent_calls"]
                .iter()
                .any(|map| path.ends_with(map)) =>
        {
            vec![format!("{path}: map")]
        }
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| shape(&format!("{path}.{key}"), value))
            .collect(),
        Value::Array(items) => items
            .first()
            .map_or(vec![format!("{path}: list")], |first| {
                shape(&format!("{path}[]"), first)
            }),
        Value::String(_) => vec![format!("{path}: text")],
        Value::Number(_) => vec![format!("{path}: number")],
        Value::Bool(_) => vec![format!("{path}: bool")],
        Value::Null => vec![format!("{path}: null")],
    }
}

#[test]
fn json_shapes() {
    let project = with_items(&["Make a", "Break b"], json!({}));
    let mut shapes = Vec::new();
    let mut note = |words: &[&str]| {
        shapes.extend(shape(
            words[0],
            &project.run(&[words, &["--json"]].concat()).json(),
        ))
    };
    note(&["init", "--yes"]);
    project
        .write(
            ".loop/memory/notes/a.md",
            "---\ntitle: Parsers\n---\nSee [[b]]",
        )
        .write("bad.yaml", "states: [{name: a, rnu: x}]")
        .commit_all();
    note(&["run", "task", "Make c"]);
    for words in [
        &["run", "task", "Go", "--dry-run"][..],
        &["status"],
        &["runs"],
        &["logs"],
        &["report"],
        &["audit"],
        &["memory", "search", "parsers"],
        &["memory", "check"],
        &["check", "bad.yaml", "task"],
        &["test", "distill"],
        &["graph", "plan"],
        &["list"],
        &["schema"],
        &["doctor"],
    ] {
        note(words);
    }
    run_backlog(&project, &[]).exits(1);
    for words in [
        &["status"][..],
        &["say", "Hello"],
        &["clean"],
        &["eject", "plan"],
    ] {
        note(words);
    }
    let mut seen = std::collections::HashSet::new();
    shapes.retain(|line| seen.insert(line.clone()));
    insta::assert_snapshot!(shapes.join("\n"));
}
