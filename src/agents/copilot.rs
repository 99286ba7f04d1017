//! GitHub Copilot CLI, which is run as `copilot --acp`.

use super::registry::{AcpCli, AgentCli, CliFiles, CliProtocol, StoredLogin, register_cli};
use super::sandbox::folder_from;
use crate::config::Provider;

const COPILOT: AgentCli = AgentCli {
    provider: Provider::new("copilot", 50),
    install_command: "npm install -g @github/copilot",
    login_hint: "Log in with `copilot login`, or set COPILOT_GITHUB_TOKEN.",
    login_variables: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
    stored_logins: &[StoredLogin::Unknown],
    files: CliFiles {
        folder: || folder_from("COPILOT_HOME", ".copilot"),
        settings: &[
            "settings.json",
            "config.json",
            "mcp-config.json",
            "copilot-instructions.md",
            "agents/",
            "hooks/",
            "installed-plugins/",
            "skills/",
        ],
        // It unpacks its own program there.
        disposable_folders: || {
            let default = if cfg!(target_os = "macos") {
                "Library/Caches"
            } else {
                ".cache"
            };
            Vec::from_iter(
                folder_from("XDG_CACHE_HOME", default).map(|cache| cache.join("copilot")),
            )
        },
        logins: &["config.json"],
        project_settings: &[".github/hooks", PROJECT_SETTINGS],
        variables: &["COPILOT_*"],
    },
    reports_cost: false,
    supports_plugin: false,
    protocol: CliProtocol::Acp(AcpCli {
        arguments: &["--acp", "--no-auto-update"],
        model_flag: Some("--model"),
        // With `--acp`, it ignores `--no-custom-instructions`.
        isolate_judge: None,
        unread_by_judge: &[".github/hooks", PROJECT_SETTINGS],
    }),
};
register_cli!(COPILOT);

const PROJECT_SETTINGS: &str = ".github/copilot";
