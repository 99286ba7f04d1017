//! Tests that loopcraft says so when it goes beyond the user's own agent settings, and that `doctor`
//! finds each kind of login. The CLIs here are scripts.

use serde_json::json;

use crate::harness::{TestProject, assert_has, assert_lacks};

/// Runs a task whose worker is a `cli` that only fails, with this file in the home folder.
fn run_with_settings(cli: &str, file: &str, settings: &str, flags: &[&str]) -> TestProject {
    let project = TestProject::with_failing_gate();
    let settings = settings.replace("PROJECT", project.dir.to_str().unwrap());
    project
        .agent(cli, "echo \"$@\" > $OUT/arguments; exit 1")
        .write(project.home().join(file), &settings);
    project
        .run_task(&[&["--worker", cli], flags].concat())
        .exits(3);
    project
}

fn codex_arguments(config: &str, flags: &[&str]) -> String {
    let project = run_with_settings("codex", ".codex/config.toml", config, flags);
    project.read(project.out("arguments"))
}

#[test]
fn a_narrower_setting_that_is_overridden_is_named_in_the_summary() {
    for (cli, file, settings, warning) in [
        (
            "claude",
            ".claude/settings.json",
            r#"{"permissions": {"defaultMode": "plan"}}"#,
            "`plan`",
        ),
        (
            "codex",
            ".codex/config.toml",
            "sandbox_mode = 'read-only'",
            "`read-only`",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"general": {"defaultApprovalMode": "plan"}}"#,
            "`plan`",
        ),
        (
            "gemini",
            ".gemini/trustedFolders.json",
            r#"{"PROJECT": "DO_NOT_TRUST"}"#,
            "trusts this folder",
        ),
    ] {
        assert_has(
            &run_with_settings(cli, file, settings, &[]).warnings(),
            warning,
        );
        assert_eq!(run_with_settings(cli, file, "", &[]).warnings(), "");
    }
}

#[test]
fn codexs_permission_profile_is_kept_wherever_it_is_chosen() {
    for (config, flags) in [
        ("default_permissions = 'mine'", &[][..]),
        (
            "profile = 'a'\n[profiles.a]\ndefault_permissions = 'mine'",
            &[],
        ),
        (
            "[profiles.a]\ndefault_permissions = 'mine'",
            &["--worker-arg=--profile=a"],
        ),
        (
            "",
            &["--worker-arg=-c", "--worker-arg=default_permissions=mine"],
        ),
    ] {
        assert_lacks(&codex_arguments(config, flags), "sandbox_mode");
    }
    assert_has(&codex_arguments("", &[]), "sandbox_mode");
}

#[test]
fn codex_gets_no_network_if_its_config_forbids_that() {
    assert_lacks(
        &codex_arguments("sandbox_workspace_write.network_access = false", &[]),
        "network_access",
    );
}

#[test]
fn doctor_finds_a_provider_of_the_users_own_and_geminis_other_logins() {
    for (cli, file, settings) in [
        (
            "codex",
            ".codex/config.toml",
            "model_provider = 'own'\nmodel_providers.own.env_key = 'OUT'",
        ),
        ("gemini", ".gemini/gemini-credentials.json", "{}"),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}}"#,
        ),
    ] {
        let project = TestProject::with_failing_gate();
        project
            .agent(cli, "[ \"$1\" = --version ]")
            .commit_config(json!({"agents": {"worker": cli}}));
        project.run(&["doctor"]).exits(1).says("no login was found");
        project
            .write(project.home().join(file), settings)
            .run(&["doctor"])
            .exits(0);
    }
}
