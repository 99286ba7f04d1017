//! Gemini CLI, through its `stream-json` output.

use serde_json::json;

use super::{Cli, Reply, Request, Usage, classify, extend, login_fault, no_result, string};
use crate::config::Provider;
use crate::error::Result;
use crate::json::Json;
use crate::process::{End, Finished, Launch};
use crate::{files, limits};

const EXIT_NO_LOGIN: i32 = 41;
/// It exits with the HTTP status, modulo 256.
const EXIT_UNAUTHORIZED: i32 = 401 % 256;
const SYSTEM_SETTINGS: &str = "GEMINI_CLI_SYSTEM_SETTINGS_PATH";

#[derive(Default)]
pub struct Gemini {
    /// What it has said since it last used a tool.
    message: String,
    result: Option<Json>,
}

impl Cli for Gemini {
    fn prepare(&self, model: Option<&str>, request: &Request, launch: &mut Launch) -> Result<()> {
        extend(launch, &["--skip-trust", "--approval-mode", "yolo", "-o", "stream-json"]);
        model.into_iter().for_each(|model| extend(launch, &["-m", model]));
        if request.is_judge {
            // It has no switch for project memory, but its system settings can name another memory file.
            let existing = std::env::var_os(SYSTEM_SETTINGS).unwrap_or_else(|| "/etc/gemini-cli/settings.json".into());
            let mut settings = std::fs::read(existing)
                .ok()
                .and_then(|bytes| serde_json::from_slice(&bytes).ok())
                .filter(Json::is_object)
                .unwrap_or_else(|| json!({}));
            settings["context"] = json!({"fileName": format!("no-memory-{:08x}.md", fastrand::u32(..))});
            let file = request.file("settings.json");
            files::write(&file, settings.to_string())?;
            launch.env.push((SYSTEM_SETTINGS.into(), file.into()));
        }
        Ok(())
    }

    fn event(&mut self, event: Json) -> bool {
        match event["type"].as_str() {
            Some("message") if event["role"] == "assistant" && self.message.len() < limits::PARSED_BYTES => {
                self.message.push_str(&string(&event["content"]))
            }
            Some("tool_use") => self.message.clear(),
            Some("result") => self.result = Some(event),
            _ => {}
        }
        true
    }

    fn reply(self: Box<Self>, finished: &Finished) -> Reply {
        let result = self.result.unwrap_or_default();
        let message =
            || result["error"]["message"].as_str().map_or_else(|| no_result(Provider::Gemini, finished), str::to_owned);
        let fault = match finished.end {
            End::Exited(0) if result["status"] == "success" => None,
            End::Exited(EXIT_NO_LOGIN | EXIT_UNAUTHORIZED) => Some(login_fault(Provider::Gemini, message())),
            _ => Some(classify(Provider::Gemini, message())),
        };
        Reply {
            text: self.message,
            usage: Usage { cost_usd: None, tokens: result["stats"]["total_tokens"].as_u64() },
            fault,
            ..Reply::default()
        }
    }
}
