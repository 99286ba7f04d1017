//! Gemini CLI, through its `stream-json` output.

use serde_json::json;
use tempfile::TempDir;

use super::mentions::Mentions;
use super::{
    AgentFault, AgentReply, AgentRequest, Cli, Usage, classify, extend, login_fault, no_result,
    string,
};
use crate::config::Provider;
use crate::language::definition::engine_prompt;
use crate::process::{LaunchSpec, ProcessEnd, ProcessResult};
use crate::util::error::{IoContext, Result};
use crate::util::json::Json;
use crate::util::limits;

const EXIT_NO_LOGIN: i32 = 41;
/// It exits with the HTTP status, modulo 256.
const EXIT_UNAUTHORIZED: i32 = 401 % 256;

#[derive(Default)]
pub struct Gemini {
    /// What it has said since it last used a tool.
    message: String,
    result: Option<Json>,
    /// Where a judge runs; removed with this.
    empty_folder: Option<TempDir>,
}

impl Cli for Gemini {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        extend(
            launch,
            &[
                "--skip-trust",
                "--approval-mode",
                "yolo",
                "-o",
                "stream-json",
            ],
        );
        model
            .into_iter()
            .for_each(|model| extend(launch, &["-m", model]));
        let mut prompt = request.prompt.to_owned();
        if request.is_judge {
            // Nothing switches off the GEMINI.md of a folder in its workspace, so the project stays out of that.
            let empty = tempfile::Builder::new()
                .prefix("loopcraft-judge-")
                .tempdir();
            let empty = self
                .empty_folder
                .insert(empty.cannot("create", "a folder for the judge")?);
            let project = std::mem::replace(&mut launch.folder, empty.path().to_owned());
            prompt.push_str(&engine_prompt(
                "started-elsewhere",
                &json!({"project": project.to_string_lossy()}),
            )?);
        }
        Mentions::Anywhere.send_escaped(&prompt, request, launch)
    }

    fn event(&mut self, event: Json) -> bool {
        match event["type"].as_str() {
            Some("message")
                if event["role"] == "assistant" && self.message.len() < limits::PARSED_BYTES =>
            {
                self.message.push_str(&string(&event["content"]))
            }
            Some("tool_use") => self.message.clear(),
            Some("result") => self.result = Some(event),
            _ => {}
        }
        true
    }

    fn reply(self: Box<Self>, finished: &ProcessResult) -> AgentReply {
        let result = self.result.unwrap_or_default();
        let message = || {
            result["error"]["message"]
                .as_str()
                .map_or_else(|| no_result(Provider::Gemini, finished), str::to_owned)
        };
        let fault = match finished.end {
            ProcessEnd::Exited(0) if result["status"] == "success" => None,
            ProcessEnd::Exited(EXIT_NO_LOGIN | EXIT_UNAUTHORIZED) => {
                Some(login_fault(Provider::Gemini, message()))
            }
            // A 404 exits 1, and only stderr tells it from other errors.
            _ if finished.output.contains("ModelNotFoundError") => Some(AgentFault::Setup {
                message: message(),
                fix: "Check the model's name.".into(),
            }),
            _ => Some(classify(Provider::Gemini, message())),
        };
        AgentReply {
            text: self.message,
            usage: Usage {
                cost_usd: None,
                tokens: result["stats"]["total_tokens"].as_u64(),
            },
            fault,
            ..AgentReply::default()
        }
    }
}
