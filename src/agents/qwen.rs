//! Qwen Code, which is run as `qwen --acp`.

use super::registry::{AcpCli, AgentCli, CliFiles, CliProtocol, StoredLogin, register_cli};
use super::sandbox::folder_from;
use crate::config::Provider;

const QWEN: AgentCli = AgentCli {
    provider: Provider::new("qwen", 60),
    install_command: "npm install -g @qwen-code/qwen-code",
    login_hint: "Log in by starting `qwen` once, or set your provider's key.",
    login_variables: &[],
    stored_logins: &[StoredLogin::Unknown],
    files: CliFiles {
        folder: || folder_from("QWEN_HOME", ".qwen"),
        settings: &[
            "settings.json",
            "trustedFolders.json",
            "QWEN.md",
            ".env",
            "agents/",
            "commands/",
            "skills/",
        ],
        disposable_folders: || {
            let folders = folder_from("QWEN_HOME", ".qwen")
                .map(|home| ["extensions", "extension-store"].map(|name| home.join(name)));
            folders.into_iter().flatten().collect()
        },
        logins: &["oauth_creds.json", ".env"],
        project_settings: &[".qwen/settings.json", ".qwen/.env"],
        variables: &[
            "QWEN_*",
            "DASHSCOPE_*",
            "OPENAI_*",
            "ANTHROPIC_*",
            "GEMINI_*",
        ],
    },
    reports_cost: false,
    supports_plugin: false,
    protocol: CliProtocol::Acp(AcpCli {
        arguments: &["--acp"],
        model_flag: Some("--model"),
        // Its `--safe-mode` would still show the judge the subjects of the latest commits.
        isolate_judge: None,
        unread_by_judge: &[".qwen/settings.json"],
    }),
};
register_cli!(QWEN);
