//! Tests of `loopcraft init`.

use serde_json::json;

use crate::harness::{FIX, TestProject, assert_has};

#[test]
fn init_and_task_work_back_to_back() {
    let project = TestProject::empty();
    project.sh("git init -q");
    project
        .write("app.txt", "broken\n")
        .write("src/Makefile.am", "")
        .write("Cargo.toml", "[package]")
        .commit_all();
    let grades: Vec<_> = (1..=4)
        .map(|id| json!({"id": id, "verdict": "pass", "evidence": "seen"}))
        .collect();
    project
        .worker(FIX)
        .agent("cargo", "grep -q fixed app.txt")
        .judge(&format!(
            "echo '{}'",
            json!({"criteria_met": true, "reason": "ok", "criteria": grades})
        ));
    project.sh("cd src && \"$LOOPCRAFT\" init --yes && \
        \"$LOOPCRAFT\" run task Fix it --worker cmd:worker --judge cmd:judge");
    assert_has(
        &project.sh("git show --name-only HEAD^"),
        "Loop-Verified: 4/4\n\napp.txt",
    );
    assert_eq!(
        project.last_commit_files(),
        ".loop/memory/.gitattributes .loop/memory/INDEX.md .loop/memory/LEDGER.md .loop/memory/STATE.md"
    );
    assert_eq!(
        project.sh("git status --porcelain -uall | cut -c10-"),
        ".gitignore\nconfig.json\nrubrics/code.md"
    );
    project.run(&["memory", "check"]).exits(0);
}

#[test]
fn init_never_overwrites() {
    let project = TestProject::empty();
    project.run(&["init"]).exits(2).says("--yes");
    let foreign = r#"{"iterations": 3, "provider": "x"}"#;
    project
        .write(".loop/config.json", foreign)
        .run(&["init", "--yes"])
        .exits(2)
        .says("another tool");
    assert_eq!(
        (
            project.read(".loop/config.json").as_str(),
            project.exists(".loop/memory")
        ),
        (foreign, false)
    );

    project
        .write(".loop/config.json", r#"{"gates": ["mine"]}"#)
        .write(".loop/memory/STATE.md", "my notes");
    let report = project.run(&["init", "--yes", "--json"]).exits(0).json();
    assert_eq!(
        (&report["gates"], &report["kept"]),
        (&json!(["mine"]), &json!([".loop/memory/STATE.md"]))
    );
    assert_eq!(project.read(".loop/memory/STATE.md"), "my notes");
}
