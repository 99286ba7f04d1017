//! Gemini CLI, which is run as `gemini -o stream-json`.

use std::ops::ControlFlow;
use std::path::Path;

use tempfile::TempDir;

use super::events::{describe_tool_call, string_or_empty};
use super::mentions::MentionSyntax;
use super::registry::{AgentCli, CliDriver, CliFiles, CliProtocol, StoredLogin, register_cli};
use super::reply::{AgentFault, AgentReply, AgentUsage};
use super::request::AgentRequest;
use super::sandbox::folder_from;
use super::{faults, judge_folder, user_settings};
use crate::config::{AgentConfig, Provider};
use crate::process::{LaunchSpec, ProcessEnd, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::limits;

const GEMINI: AgentCli = AgentCli {
    provider: Provider::new("gemini", 30),
    install_command: "npm install -g @google/gemini-cli",
    login_hint: "Log in by starting `gemini` once, or set GEMINI_API_KEY.",
    login_variables: &[
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_GENAI_USE_VERTEXAI",
    ],
    stored_logins: &[StoredLogin::InFolder(describe_login)],
    files: CliFiles {
        folder: || Some(folder_from("GEMINI_CLI_HOME", "")?.join(".gemini")),
        settings: &[
            "settings.json",
            "trustedFolders.json",
            "GEMINI.md",
            ".env",
            "commands/",
            "extensions/",
            "policies/",
            "skills/",
        ],
        disposable_folders: Vec::new,
        logins: &["oauth_creds.json", "gemini-credentials.json", ".env"],
        project_settings: &[PROJECT_SETTINGS, ".gemini/.env"],
        variables: &["GEMINI_*", "GOOGLE_API_KEY"],
    },
    reports_cost: false,
    supports_plugin: false,
    protocol: CliProtocol::Events {
        describe_event,
        new_driver: || Box::<GeminiDriver>::default(),
        review_settings,
    },
};
register_cli!(GEMINI);

const PROJECT_SETTINGS: &str = ".gemini/settings.json";
const LOGIN_FILES: [&str; 4] = [
    "oauth_creds.json",
    "google_accounts.json",
    "gemini-credentials.json",
    ".env",
];
const EXIT_NO_LOGIN: i32 = 41;
/// After an API error, the exit code is the HTTP status modulo 256.
const EXIT_UNAUTHORIZED: i32 = 401 % 256;

#[derive(Default)]
struct GeminiDriver {
    /// The text that the agent has written since it last used a tool.
    message: String,
    result: Option<Json>,
    model: Option<String>,
    /// The empty folder that a judge runs in. It is removed when the driver is dropped.
    judge_folder: Option<TempDir>,
}

impl CliDriver for GeminiDriver {
    fn prepare(
        &mut self,
        agent: &AgentConfig,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        launch.push_args(["--skip-trust", "--approval-mode", "yolo"]);
        launch.push_args(["-o", "stream-json"]);
        if let Some(model) = agent.spec.model() {
            launch.push_args(["-m", model]);
        }
        let mut prompt = request.prompt.to_owned();
        if request.is_judge {
            // No setting stops Gemini from reading the GEMINI.md of a folder in its workspace.
            self.judge_folder = Some(judge_folder::start_elsewhere(launch, &mut prompt)?);
        }
        MentionSyntax::Anywhere.send_escaped(&prompt, request, launch)
    }

    fn read_event(&mut self, event: Json) -> ControlFlow<()> {
        let has_room = self.message.len() < limits::PARSED_BYTES;
        match event["type"].as_str() {
            Some("message") if event["role"] == "assistant" && has_room => {
                self.message.push_str(&string_or_empty(&event["content"]));
            }
            Some("init") => self.model = event["model"].as_str().map(str::to_owned),
            Some("tool_use") => self.message.clear(),
            Some("result") => self.result = Some(event),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn into_reply(self: Box<Self>, process: &ProcessResult) -> AgentReply {
        let result = self.result.unwrap_or_default();
        AgentReply {
            text: self.message,
            usage: AgentUsage {
                cost_usd: None,
                tokens: result["stats"]["total_tokens"].as_u64(),
            },
            fault: fault_of(&result, process),
            model: self.model,
            ..AgentReply::default()
        }
    }
}

/// Returns the fault of a call. `result` is its `result` event, or null if it printed none.
fn fault_of(result: &Json, process: &ProcessResult) -> Option<AgentFault> {
    if process.end == ProcessEnd::Exited(0) && result["status"] == "success" {
        return None;
    }
    let message = match result["error"]["message"].as_str() {
        Some(message) => message.to_owned(),
        None => faults::no_result_message(GEMINI.name(), process),
    };
    Some(match process.end {
        ProcessEnd::Exited(EXIT_NO_LOGIN | EXIT_UNAUTHORIZED) => {
            faults::not_logged_in(GEMINI.name(), &message)
        }
        // A 404 gives the exit code 1, so only stderr tells it apart from other errors.
        _ if process.output.contains("ModelNotFoundError") => faults::unknown_model(message),
        _ => faults::classify(GEMINI.name(), message),
    })
}

/// A key that was typed into Gemini may be in the system's keychain, where only its settings show it.
fn describe_login(folder: &Path) -> Option<String> {
    if LOGIN_FILES.iter().any(|name| folder.join(name).exists()) {
        return Some("logged in".into());
    }
    let settings = user_settings::read_json(&folder.join("settings.json"));
    let method = settings["security"]["auth"]["selectedType"].as_str()?;
    Some(format!("set up for {method}; --live checks the login"))
}

fn review_settings(_: &AgentConfig, request: &AgentRequest, launch: &LaunchSpec) -> Vec<String> {
    let of_user = |name: &str| {
        let file = (GEMINI.files.folder)().map(|folder| folder.join(name));
        file.map(|file| user_settings::read_json(&file))
            .unwrap_or_default()
    };
    let mut warnings = Vec::new();
    let of_project = user_settings::read_json(&launch.folder.join(PROJECT_SETTINGS));
    let mode = [of_project, of_user("settings.json")]
        .iter()
        .find_map(|settings| {
            settings["general"]["defaultApprovalMode"]
                .as_str()
                .map(str::to_owned)
        });
    if let Some(mode) = mode.filter(|mode| mode != "yolo") {
        warnings.push(format!(
            "gemini uses every tool unasked, although its settings choose the mode `{mode}`"
        ));
    }
    let trust = of_user("trustedFolders.json");
    let verdict = launch
        .folder
        .ancestors()
        .find_map(|folder| trust.get(folder.to_str()?));
    if verdict.is_some_and(|verdict| verdict == "DO_NOT_TRUST") {
        warnings.push("gemini trusts this folder, although you have told it not to".into());
    }
    if request.is_judge {
        warnings.extend(user_settings::unread_by_judge(
            "gemini",
            &launch.folder,
            &[PROJECT_SETTINGS],
        ));
    }
    warnings
}

fn describe_event(event: &Json) -> Option<String> {
    if event["type"] != "tool_use" {
        return None;
    }
    Some(describe_tool_call(
        &event["tool_name"],
        &event["parameters"],
    ))
}
