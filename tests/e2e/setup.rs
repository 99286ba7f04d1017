//! Tests of `doctor`, `completions` and the install script.

use serde_json::json;

use crate::harness::{CommandOutput, TestProject, assert_has, assert_lacks};

#[test]
fn doctor_names_what_would_stop_an_unattended_run() {
    let project = TestProject::with_failing_gate();
    project
        .run(&["doctor"])
        .exits(0)
        .says("✓ git: git version")
        .says("✓ gate: `sh tests/app.sh` (not run")
        .says("! plugin");
    project
        .run(&["doctor", "--gates"])
        .exits(1)
        .says("✗ gate: `sh tests/app.sh` fails")
        .says("app says broken");
    project.commit_config(json!({
        "gates": ["CI=1 nosuchtool test"],
        "agents": {"worker": "cmd:nosuchagent", "judge": ["gemini", "codex"]},
    }));
    project
        .write_executable(&project.bin().join("gemini"), "echo 1.2.3")
        .write(".loop/workflows/mine.yaml", "states: [{name: a, rnu: x}]");
    let checks = project.run(&["doctor", "--json"]).exits(1).json()["checks"].clone();
    let problems: Vec<_> = checks
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["status"] == "problem")
        .map(|check| &check["name"])
        .collect();
    assert_eq!(
        problems,
        ["workflow mine", "codex", "gemini", "agent", "gate"]
    );
    project
        .write(".loop/config.json", "{")
        .run(&["doctor"])
        .exits(1)
        .says("✗ config: .loop/config.json:1");
    TestProject::empty()
        .run(&["doctor"])
        .exits(1)
        .says("not in a git repository")
        .says("agents: none of claude")
        .says("`loopcraft init`");
}

#[test]
fn doctor_warns_of_a_pipe_that_hides_an_exit_code_wherever_it_is() {
    let project = TestProject::with_failing_gate();
    let rubric = "---\ngates: [\"sh a.sh | head\"]\n---\n1. Fast\n   - Run: `sh b.sh | tee log`\n";
    project
        .write(".loop/rubrics/speed.md", rubric)
        .commit_config(json!({"gates": ["sh tests/app.sh | tail -3", "sh c.sh | grep -q 5"]}));
    let printed = project.run(&["doctor"]).exits(0).printed();
    assert_has(&printed, "! gate: the pipe into `tail`");
    assert_has(&printed, "! rubric speed: the pipe into `head`");
    assert_has(&printed, "! rubric speed: the pipe into `tee`");
    assert_lacks(&printed, "into `grep`");
}

#[test]
fn doctor_runs_gates_under_bash_with_the_base_and_no_changed_files() {
    let project = TestProject::with_failing_gate();
    let variables = "source /dev/null && [[ $LOOPCRAFT_BASE == $(git rev-parse HEAD) ]] && \
                     [[ -f $LOOPCRAFT_CHANGED && ! -s $LOOPCRAFT_CHANGED ]]";
    project.commit_config(json!({"gates": [variables, "sh tests/app.sh &> $OUT/log"]}));
    let report = project
        .run(&["doctor", "--gates", "--json"])
        .exits(1)
        .json();
    let checks = report["checks"].as_array().unwrap().iter();
    let gates = checks.filter(|check| check["name"] == "gate");
    let statuses: Vec<_> = gates.map(|check| &check["status"]).collect();
    assert_eq!(statuses, ["ok", "problem"]);
}

#[test]
fn doctor_names_a_gate_in_watch_mode_and_does_not_start_it() {
    let project = TestProject::with_failing_gate();
    project
        .write("package.json", r#"{"scripts": {"test": "jest --watch"}}"#)
        .write_executable(&project.bin().join("npm"), "touch \"$OUT/started\"")
        .commit_config(json!({"gates": ["npm test"]}));
    project
        .run(&["doctor", "--gates"])
        .exits(1)
        .says("✗ gate: `npm test` never exits, because `jest --watch` runs in watch mode")
        .says("Use `npm test -- --watch=false`.");
    assert!(!project.out("started").exists());
}

#[test]
fn completions_know_commands_flags_and_workflows() {
    let project = TestProject::empty();
    for shell in ["zsh", "fish"] {
        assert_lacks(
            &project
                .run(&["completions", shell])
                .exits(0)
                .says("dry-run")
                .stdout,
            "__guard",
        );
    }
    let offered = |words: &str| {
        let script = format!(
            r#"eval "$("$LOOPCRAFT" completions bash)"; COMP_WORDS=(loopcraft {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _loopcraft loopcraft "${{COMP_WORDS[$COMP_CWORD]}}" x; echo "${{COMPREPLY[@]}}""#
        );
        CommandOutput::from(
            project
                .program("bash")
                .args(["-c", &script])
                .output()
                .unwrap(),
        )
        .exits(0)
        .stdout
    };
    assert_eq!(
        ["rep", "run back", "resume --ret"].map(offered),
        ["report\n", "backlog\n", "--retry\n"]
    );
}

#[test]
#[ignore = "needs curl"]
fn the_install_script_takes_a_release_only_if_its_checksum_holds() {
    let project = TestProject::empty();
    let scripts = format!("{}/.github", env!("CARGO_MANIFEST_DIR"));
    project.sh(&format!(
        "cd $OUT; for target in x86_64-unknown-linux-musl aarch64-unknown-linux-musl; \
         do mkdir -p $target; printf '#!/bin/sh\\necho loopcraft 9\\n' > $target/loopcraft; \
         chmod +x $target/loopcraft; sh '{scripts}/pack.sh' $target $target/loopcraft release; \
         done"
    ));
    let install = format!("LOOPCRAFT_RELEASE=file://$OUT/release sh '{scripts}/install.sh'");
    assert_has(&project.sh(&install), "loopcraft 9");
    project.sh(
        "rm ~/.local/bin/loopcraft; for archive in $OUT/release/*.tgz; do echo >> $archive; done",
    );
    assert_has(
        &project.sh(&format!(
            "{install} 2>&1 || test ! -e ~/.local/bin/loopcraft"
        )),
        "does not match its checksum",
    );
}

#[test]
fn doctor_notices_a_missing_adapter_script() {
    for command in [
        ".loop/adapters/list.sh",
        "bash -e '.loop/adapters/list.sh' --all",
    ] {
        let project = TestProject::with_failing_gate();
        project.commit_config(json!({"backlog": {"source": "script", "list": command}}));
        project
            .run(&["doctor"])
            .exits(1)
            .says("needs the script .loop/adapters/list.sh");
        project.write_executable(&project.dir.join(".loop/adapters/list.sh"), "echo []");
        project.run(&["doctor"]).exits(0).says("✓ backlog.list");
    }
}

#[test]
fn doctor_says_when_git_ignores_the_vault() {
    let project = TestProject::with_failing_gate();
    project
        .write(".gitignore", ".*\n")
        .run(&["init", "--yes"])
        .exits(0);
    project
        .run(&["doctor"])
        .exits(0)
        .says("! vault: git ignores it");
}
