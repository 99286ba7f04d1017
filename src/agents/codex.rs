//! Codex, which is run as `codex exec --json`.

use std::ops::ControlFlow;
use std::path::Path;

use super::events::string_or_empty;
use super::faults;
use super::registry::{AgentCli, CliDriver, CliFiles, StoredLogin, register_cli};
use super::reply::{AgentReply, AgentUsage};
use super::request::AgentRequest;
use super::sandbox::folder_from;
use crate::config::Provider;
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;

const CODEX: AgentCli = AgentCli {
    provider: Provider::new("codex", 20),
    install_command: "npm install -g @openai/codex",
    login_hint: "Log in with `codex login`.",
    login_variables: &["CODEX_API_KEY"],
    stored_login: StoredLogin::StatusCommand(&["login", "status"]),
    files: CliFiles {
        folder: || folder_from("CODEX_HOME", ".codex"),
        settings: &[
            CONFIG_FILE,
            "hooks.json",
            "AGENTS.md",
            "plugins/",
            "prompts/",
            "rules/",
        ],
        logins: &["auth.json"],
        project_settings: &[".codex"],
        variables: &["CODEX_*", "OPENAI_*"],
    },
    reports_cost: false,
    supports_plugin: true,
    describe_event,
    new_driver: || Box::<CodexDriver>::default(),
};
register_cli!(CODEX);

const CONFIG_FILE: &str = "config.toml";
/// Codex's own sandbox cannot start inside loopcraft's as root or on macOS, and every command would
/// then fail.
const NO_OWN_SANDBOX: &str = r#"sandbox_mode="danger-full-access""#;
/// These are passed as settings and not as flags, so that a user's `--sandbox` overrides them.
const UNATTENDED_SETTINGS: [&str; 4] = [
    r#"approval_policy="never""#,
    r#"sandbox_mode="workspace-write""#,
    "sandbox_workspace_write.network_access=true",
    "features.unbounded_connection_retries=false",
];
/// These keep the project's instructions and memory away from a judge.
const JUDGE_SETTINGS: [&str; 3] = [
    "project_doc_max_bytes=0",
    "features.memories=false",
    "skills.include_instructions=false",
];
const SKILL_FOLDERS: [&str; 2] = [".agents/skills", ".codex/skills"];

#[derive(Default)]
struct CodexDriver {
    last_message: String,
    tokens: Option<u64>,
    is_turn_complete: bool,
    /// The latest error. Codex also reports errors in turns that go on to succeed.
    last_error: Option<String>,
}

impl CliDriver for CodexDriver {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        launch.push_args(["exec", "--json", "--skip-git-repo-check"]);
        let mut settings = Vec::from(UNATTENDED_SETTINGS.map(String::from));
        if let Some(confinement) = &mut launch.confinement {
            settings.push(NO_OWN_SANDBOX.into());
            // Codex installs its bundled skills there whenever it starts.
            if let Some(folder) = (CODEX.files.folder)() {
                confinement.discard_writes_to(&folder.join("skills"))?;
            }
            for variable in provider_key_variables().unwrap_or_default() {
                confinement.show_variables(&variable);
            }
        }
        if let Some(effort) = request.thinking {
            settings.push(format!("model_reasoning_effort={}", Json::from(effort)));
        }
        if request.is_judge {
            let no_skills = setting_to_disable_skills(&launch.folder);
            launch.push_args(["--ephemeral", "-c", &no_skills]);
            settings.extend(JUDGE_SETTINGS.map(String::from));
        }
        for setting in &settings {
            launch.push_args(["-c", setting]);
        }
        if let Some(model) = model {
            launch.push_args(["-m", model]);
        }
        if request.schema.is_some_and(is_fully_specified)
            && let Some(file) = request.write_schema()?
        {
            launch.push_args(["--output-schema".as_ref(), file.as_os_str()]);
        }
        Ok(())
    }

    fn read_event(&mut self, event: Json) -> ControlFlow<()> {
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                self.last_message = string_or_empty(&event["item"]["text"]);
            }
            Some("turn.completed") => {
                self.is_turn_complete = true;
                self.tokens = ["input_tokens", "output_tokens"]
                    .iter()
                    .filter_map(|field| event["usage"][field].as_u64())
                    .reduce(u64::saturating_add);
            }
            Some("turn.failed") => {
                self.is_turn_complete = false;
                self.last_error = Some(string_or_empty(&event["error"]["message"]));
            }
            Some("error") => self.last_error = Some(string_or_empty(&event["message"])),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn into_reply(self: Box<Self>, process: &ProcessResult) -> AgentReply {
        let fault = if self.is_turn_complete {
            None
        } else {
            let message = self
                .last_error
                .unwrap_or_else(|| faults::no_result_message(&CODEX, process));
            Some(faults::classify(&CODEX, message))
        };
        AgentReply {
            text: self.last_message,
            usage: AgentUsage {
                cost_usd: None,
                tokens: self.tokens,
            },
            fault,
            ..AgentReply::default()
        }
    }
}

/// Returns the variables in which the user's own model providers look for their keys.
fn provider_key_variables() -> Option<Vec<String>> {
    let text = std::fs::read_to_string((CODEX.files.folder)()?.join(CONFIG_FILE)).ok()?;
    let config: toml::Table = text.parse().ok()?;
    let providers = config.get("model_providers")?.as_table()?.values();
    let names = providers.filter_map(|provider| provider.get("env_key")?.as_str());
    Some(names.map(str::to_owned).collect())
}

/// Returns the setting that disables every skill that Codex could find from `folder`.
///
/// A `$name` in the prompt loads that skill even if skills are not listed to the model, and Codex
/// can only disable skills one by one.
fn setting_to_disable_skills(folder: &Path) -> String {
    let skill_folders = folder
        .ancestors()
        .flat_map(|ancestor| SKILL_FOLDERS.map(|name| ancestor.join(name)));
    let files = skill_folders.flat_map(|skill_folder| {
        ignore::WalkBuilder::new(skill_folder)
            .standard_filters(false)
            .follow_links(true)
            .build()
            .flatten()
    });
    let entries: Vec<String> = files
        .filter(|file| file.file_name() == "SKILL.md")
        .map(|file| Json::from(file.path().to_string_lossy()))
        .map(|quoted_path| format!("{{path={quoted_path},enabled=false}}"))
        .collect();
    format!("skills.config=[{}]", entries.join(","))
}

/// Returns whether the schema gives the properties of every object and the items of every array.
/// The API accepts only such schemas.
fn is_fully_specified(schema: &Json) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"]
            .as_object()
            .is_some_and(|properties| properties.values().all(is_fully_specified)),
        Some("array") => schema.get("items").is_some_and(is_fully_specified),
        _ => true,
    }
}

fn describe_event(event: &Json) -> Option<String> {
    let item = &event["item"];
    match event["type"].as_str()? {
        "item.started" => item["command"].as_str().map(str::to_owned),
        "item.completed" if item["type"] == "file_change" => {
            let path = item["changes"][0]["path"].as_str()?;
            Some(format!("edit {path}"))
        }
        "item.completed" => item["text"].as_str().map(str::to_owned),
        _ => None,
    }
}
