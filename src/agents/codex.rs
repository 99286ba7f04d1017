//! Codex, which is run as `codex exec --json`.

use std::ops::ControlFlow;
use std::path::Path;

use super::codex_config::{CONFIG_FILE, CodexConfig};
use super::events::string_or_empty;
use super::installation::is_set;
use super::markers::blocked_reason;
use super::registry::{AgentCli, CliDriver, CliFiles, CliProtocol, StoredLogin, register_cli};
use super::reply::{AgentReply, AgentUsage};
use super::request::AgentRequest;
use super::sandbox::folder_from;
use super::{faults, giving_up};
use crate::config::{AgentConfig, Provider};
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;

const CODEX: AgentCli = AgentCli {
    provider: Provider::new("codex", 20),
    install_command: "npm install -g @openai/codex",
    login_hint: "Log in with `codex login`.",
    login_variables: &["CODEX_API_KEY"],
    stored_logins: &[
        StoredLogin::InFolder(describe_own_provider),
        StoredLogin::StatusCommand(&["login", "status"]),
    ],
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
        // Codex installs its bundled skills there whenever it starts.
        disposable_folders: || {
            Vec::from_iter(folder_from("CODEX_HOME", ".codex").map(|home| home.join("skills")))
        },
        logins: &["auth.json"],
        project_settings: &[".codex"],
        variables: &["CODEX_*", "OPENAI_*"],
    },
    reports_cost: false,
    supports_plugin: true,
    protocol: CliProtocol::Events {
        describe_event,
        new_driver: || Box::<CodexDriver>::default(),
        review_settings,
    },
};
register_cli!(CODEX);

/// Codex's own sandbox cannot start inside loopcraft's as root or on macOS, and every command would
/// then fail.
const NO_OWN_SANDBOX: &str = r#"sandbox_mode="danger-full-access""#;
/// This is passed as a setting and not as a flag, so that a user's `--sandbox` overrides them.
const OWN_SANDBOX: &str = r#"sandbox_mode="workspace-write""#;
const NETWORK: &str = "sandbox_workspace_write.network_access=true";
const UNATTENDED_SETTINGS: [&str; 2] = [
    r#"approval_policy="never""#,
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
    /// Whether a message that gives up counts although an answer that fits the schema follows it.
    takes_refusal: bool,
    refusal: Option<String>,
}

impl CliDriver for CodexDriver {
    fn prepare(
        &mut self,
        agent: &AgentConfig,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        launch.push_args(["exec", "--json", "--skip-git-repo-check"]);
        let mut settings = Vec::from(UNATTENDED_SETTINGS.map(String::from));
        let config = CodexConfig::read((CODEX.files.folder)(), &launch.folder, &agent.args);
        settings.extend(
            sandbox_settings(&config, launch)
                .into_iter()
                .map(String::from),
        );
        if let Some(confinement) = &mut launch.confinement {
            for variable in config.provider_key_variables() {
                confinement.show_variables(variable);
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
        if let Some(model) = agent.spec.model() {
            launch.push_args(["-m", model]);
        }
        self.takes_refusal = request.schema.is_some() && !request.is_judge;
        if let Some(schema) = giving_up::enforced_schema(request).filter(is_fully_specified) {
            let file = request.write_schema(&schema)?;
            launch.push_args(["--output-schema".as_ref(), file.as_os_str()]);
        }
        Ok(())
    }

    fn read_event(&mut self, event: Json) -> ControlFlow<()> {
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                self.last_message = string_or_empty(&event["item"]["text"]);
                if self.takes_refusal && blocked_reason(&self.last_message, "").is_some() {
                    self.refusal = Some(self.last_message.clone());
                }
            }
            // It has gone back to work.
            Some("item.started") => self.refusal = None,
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
                .unwrap_or_else(|| faults::no_result_message(CODEX.name(), process));
            Some(faults::classify(CODEX.name(), message))
        };
        AgentReply {
            text: self.refusal.unwrap_or(self.last_message),
            usage: AgentUsage {
                cost_usd: None,
                tokens: self.tokens,
            },
            fault,
            ..AgentReply::default()
        }
    }
}

/// Returns the settings for Codex's own sandbox. Any `sandbox_mode` would switch off the user's
/// permission profile, with all the folders that it denies, so there is none beside a profile.
fn sandbox_settings(config: &CodexConfig, launch: &LaunchSpec) -> Vec<&'static str> {
    if config.permission_profile().is_some() {
        Vec::new()
    } else if launch.confinement.is_some() {
        vec![NO_OWN_SANDBOX]
    } else if config.forbids_network() {
        vec![OWN_SANDBOX]
    } else {
        vec![OWN_SANDBOX, NETWORK]
    }
}

fn review_settings(agent: &AgentConfig, _: &AgentRequest, launch: &LaunchSpec) -> Vec<String> {
    let config = CodexConfig::read((CODEX.files.folder)(), &launch.folder, &agent.args);
    let is_confined = launch.confinement.is_some();
    let mut warnings = Vec::new();
    if let Some(profile) = config.permission_profile() {
        let mut warning = format!(
            "codex keeps to your permission profile `{profile}`, which must let a worker write to the project"
        );
        if is_confined {
            warning += "; inside loopcraft's sandbox, its commands then fail as root and on macOS";
        }
        return vec![warning];
    }
    if config.text("sandbox_mode") == Some("read-only") {
        warnings
            .push("codex may write to the project, although its config says `read-only`".into());
    }
    if is_confined && config.forbids_network() {
        warnings.push("in loopcraft's sandbox, codex's commands have the network, although its config turns that off".into());
    }
    warnings
}

/// A provider of the user's own needs no login with OpenAI.
fn describe_own_provider(folder: &Path) -> Option<String> {
    let config = CodexConfig::read(Some(folder.to_owned()), Path::new(""), &[]);
    let (name, key_variable) = config.own_provider()?;
    match key_variable {
        Some(variable) => {
            is_set(variable).then(|| format!("with {variable}, for the provider {name}"))
        }
        None => Some(format!("with the provider {name}")),
    }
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
