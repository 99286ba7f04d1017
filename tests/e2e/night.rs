//! A scripted backlog run, for the tests of what comes after it.

use serde_json::{Value, json};

use crate::backlog::backlog_project;
use crate::harness::TestProject;

/// A worker script that does what the first line of its task says.
///
/// `Make NAME` writes that file, and `Append NAME` adds to a file that all items share. `Break`
/// turns the gate red. `Ask NAME` starts its file and asks a question, until it is told "blue".
/// `Use NAME` needs that file.
pub const WORKER: &str = r#"set -- $(sed -n '/^<task>/{n;p;q;}' "$PROMPT")
case $1 in
  Make) echo made > $2; echo "CAVEAT: $2 is small";;
  Append) echo $2 >> shared.txt;;
  Break) echo "attempt $LOOPCRAFT_VISIT" > $2; touch RED;;
  Ask) if grep -q blue "$PROMPT"; then echo blue >> $2; else echo begun > $2; echo 'QUESTION: Which colour?'; fi;;
  Use) cp $2 uses-$2 || echo "BLOCKED: there is no $2";;
esac"#;

/// Creates a project whose backlog has these items. In each, ` <- WORDS` names a prerequisite.
pub fn with_boxes(items: &[&str], config: Value) -> TestProject {
    let project = backlog_project(config);
    let to_box = |item: &&str| format!("- [ ] {}\n", item.replace(" <- ", "\n  - Depends on: "));
    project
        .worker(WORKER)
        .write(
            "tests/app.sh",
            "test ! -e RED || { echo RED is there; exit 1; }\n",
        )
        .write("BACKLOG.md", &String::from_iter(items.iter().map(to_box)))
        .commit_all();
    project
}

/// Runs a backlog of these items, which must exit with `code`.
pub fn night(items: &[&str], code: i32) -> TestProject {
    let project = with_boxes(items, json!({"maxRetries": 1}));
    project.run(&["run", "backlog", "20"]).exits(code);
    project
}

pub fn items(project: &TestProject) -> Vec<Value> {
    let table = project.run(&["items", "--json"]).exits(0).json();
    table.as_array().unwrap().clone()
}

/// Returns the result of each item of the latest night, with spaces between them.
pub fn results(project: &TestProject) -> String {
    let items = items(project);
    Vec::from_iter(items.iter().map(|item| item["result"].as_str().unwrap())).join(" ")
}

/// Returns all that a command must leave alone if it changes nothing of the user's.
pub fn checkout_state(project: &TestProject) -> String {
    project.sh("git rev-parse HEAD; git status --porcelain; git diff; git diff --cached")
}
