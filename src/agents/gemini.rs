//! Gemini CLI, which is run as `gemini -o stream-json`.

use std::ops::ControlFlow;

use serde_json::json;
use tempfile::TempDir;

use super::events::{describe_tool_call, string_or_empty};
use super::faults;
use super::mentions::MentionSyntax;
use super::registry::{AgentCli, CliDriver, CliFiles, StoredLogin, register_cli};
use super::reply::{AgentFault, AgentReply, AgentUsage};
use super::request::AgentRequest;
use super::sandbox::folder_from;
use crate::config::Provider;
use crate::language::definition::engine_prompt;
use crate::process::{LaunchSpec, ProcessEnd, ProcessResult};
use crate::util::error::{IoContext, Result};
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
    stored_login: StoredLogin::HomeFiles(&[
        ".gemini/oauth_creds.json",
        ".gemini/google_accounts.json",
        ".gemini/.env",
    ]),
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
        logins: &["oauth_creds.json", ".env"],
        project_settings: &[".gemini/settings.json", ".gemini/.env"],
        variables: &["GEMINI_*", "GOOGLE_API_KEY"],
    },
    reports_cost: false,
    supports_plugin: false,
    describe_event,
    new_driver: || Box::<GeminiDriver>::default(),
};
register_cli!(GEMINI);

const EXIT_NO_LOGIN: i32 = 41;
/// After an API error, the exit code is the HTTP status modulo 256.
const EXIT_UNAUTHORIZED: i32 = 401 % 256;

#[derive(Default)]
struct GeminiDriver {
    /// The text that the agent has written since it last used a tool.
    message: String,
    result: Option<Json>,
    /// The empty folder that a judge runs in. It is removed when the driver is dropped.
    judge_folder: Option<TempDir>,
}

impl CliDriver for GeminiDriver {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        launch.push_args(["--skip-trust", "--approval-mode", "yolo"]);
        launch.push_args(["-o", "stream-json"]);
        if let Some(model) = model {
            launch.push_args(["-m", model]);
        }
        let mut prompt = request.prompt.to_owned();
        if request.is_judge {
            // No setting stops Gemini from reading the GEMINI.md of a folder in its workspace. So a
            // judge starts in an empty folder, and the prompt tells it where the project is.
            let folder = tempfile::Builder::new()
                .prefix("loopcraft-judge-")
                .tempdir()
                .cannot("create", "a folder for the judge")?;
            let values = json!({"project": launch.folder.to_string_lossy()});
            prompt.push_str(&engine_prompt("started-elsewhere", &values)?);
            launch.folder = folder.path().to_owned();
            self.judge_folder = Some(folder);
        }
        MentionSyntax::Anywhere.send_escaped(&prompt, request, launch)
    }

    fn read_event(&mut self, event: Json) -> ControlFlow<()> {
        let has_room = self.message.len() < limits::PARSED_BYTES;
        match event["type"].as_str() {
            Some("message") if event["role"] == "assistant" && has_room => {
                self.message.push_str(&string_or_empty(&event["content"]));
            }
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
        None => faults::no_result_message(&GEMINI, process),
    };
    Some(match process.end {
        ProcessEnd::Exited(EXIT_NO_LOGIN | EXIT_UNAUTHORIZED) => {
            faults::not_logged_in(&GEMINI, &message)
        }
        // A 404 gives the exit code 1, so only stderr tells it apart from other errors.
        _ if process.output.contains("ModelNotFoundError") => faults::unknown_model(message),
        _ => faults::classify(&GEMINI, message),
    })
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
