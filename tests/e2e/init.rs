//! Tests of `loopcraft init`.

use serde_json::{Value, json};

use crate::harness::{FIX, TestProject, assert_has};

#[test]
fn gates_and_set_up_are_found_in_each_ecosystem() {
    let package = r#"{"scripts": {"test": "jest", "lint": "eslint .", "start": "x"}}"#;
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files, Value, Value); 13] = [
        (
            &[("Cargo.toml", "[package]"), ("Cargo.lock", "")],
            json!(["cargo test"]),
            json!("cargo fetch"),
        ),
        (
            &[("package.json", package), ("package-lock.json", "")],
            json!(["npm run lint", "npm test"]),
            json!("npm ci"),
        ),
        (
            &[("package.json", package), ("pnpm-lock.yaml", "")],
            json!(["pnpm run lint", "pnpm test"]),
            json!("pnpm install --frozen-lockfile"),
        ),
        (
            &[("package.json", package), ("yarn.lock", "")],
            json!(["yarn run lint", "yarn test"]),
            json!("yarn install --frozen-lockfile"),
        ),
        (
            &[(
                "package.json",
                r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
            )],
            json!([]),
            json!(null),
        ),
        (
            &[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")],
            json!(["uv run python -m pytest"]),
            json!("uv sync --frozen"),
        ),
        (
            &[("setup.py", ""), ("tests/test_a.py", "class A(TestCase)")],
            json!(["python3 -m unittest discover -s tests"]),
            json!(null),
        ),
        (
            &[("go.mod", ""), ("go.sum", "")],
            json!(["go vet ./...", "go test ./..."]),
            json!("go mod download"),
        ),
        (&[("pom.xml", "")], json!(["mvn -B test"]), json!(null)),
        (
            &[("build.gradle.kts", ""), ("gradlew", "")],
            json!(["./gradlew test"]),
            json!(null),
        ),
        (
            &[("My App.sln", ""), ("a.csproj", "")],
            json!(["dotnet test 'My App.sln'"]),
            json!(null),
        ),
        (
            &[
                (
                    "Makefile",
                    ".PHONY: lint\ntest := 1\nall check: a\n\ttrue\n",
                ),
                ("go.mod", ""),
            ],
            json!(["make check"]),
            json!(null),
        ),
        (
            &[("justfile", "lint:\n  x\ntest *args: lint\n  y\n")],
            json!(["just lint", "just test"]),
            json!(null),
        ),
    ];
    for (files, gates, setup) in cases {
        let project = TestProject::empty();
        for (name, text) in files {
            project.write(name, text);
        }
        project.run(&["init", "--yes"]).exits(0);
        let config: Value = serde_json::from_str(&project.read(".loop/config.json")).unwrap();
        assert_eq!(
            (&config["gates"], &config["worktree"]["setup"]),
            (&gates, &setup),
            "{files:?}"
        );
    }
}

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
        ".loop/memory/INDEX.md .loop/memory/LEDGER.md .loop/memory/STATE.md"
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
