//! OpenCode, which is run as `opencode acp`.

use std::path::PathBuf;

use super::registry::{AcpCli, AgentCli, CliFiles, CliProtocol, StoredLogin, register_cli};
use super::sandbox::folder_from;
use crate::config::Provider;
use crate::process::LaunchSpec;

const OPENCODE: AgentCli = AgentCli {
    provider: Provider::new("opencode", 40),
    install_command: "npm install -g opencode-ai",
    login_hint: "Log in with `opencode auth login`, or set your provider's key.",
    login_variables: &["OPENCODE_API_KEY"],
    stored_logins: &[StoredLogin::Unknown],
    files: CliFiles {
        folder: || own_folder("XDG_DATA_HOME", ".local/share"),
        settings: &[],
        disposable_folders,
        logins: &["auth.json"],
        project_settings: &["opencode.json", "opencode.jsonc", ".opencode"],
        variables: &[
            "OPENCODE_*",
            "ANTHROPIC_*",
            "OPENAI_*",
            "OPENROUTER_*",
            "GEMINI_*",
            "GOOGLE_GENERATIVE_AI_API_KEY",
        ],
    },
    reports_cost: true,
    supports_plugin: false,
    protocol: CliProtocol::Acp(AcpCli {
        arguments: &["acp"],
        model_flag: None,
        isolate_judge: Some(isolate_judge),
        unread_by_judge: &[".opencode/opencode.json", ".opencode/opencode.jsonc"],
    }),
};
register_cli!(OPENCODE);

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG";

fn own_folder(variable: &str, default: &str) -> Option<PathBuf> {
    Some(folder_from(variable, default)?.join("opencode"))
}

fn disposable_folders() -> Vec<PathBuf> {
    let places = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_CACHE_HOME", ".cache"),
        ("XDG_STATE_HOME", ".local/state"),
    ];
    places
        .into_iter()
        .filter_map(|(variable, default)| own_folder(variable, default))
        .collect()
}

fn isolate_judge(launch: &mut LaunchSpec) {
    launch.push_env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    launch.push_env("OPENCODE_DISABLE_EXTERNAL_SKILLS", "1");
    launch.push_env("OPENCODE_DISABLE_CLAUDE_CODE", "1");
    // The project's config may name the provider, and may deny tools or files, so it still applies.
    let candidates = launch
        .folder
        .ancestors()
        .flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    let config = candidates.into_iter().find(|file| file.is_file());
    if let Some(file) = config.filter(|_| std::env::var_os(CONFIG_VARIABLE).is_none()) {
        launch.push_env(CONFIG_VARIABLE, file);
    }
}
