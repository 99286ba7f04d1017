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
