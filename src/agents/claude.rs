//! Claude Code, which is run as `claude -p` and prints a stream of JSON events.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use jiff::Timestamp;

use super::events::{describe_tool_call, string_or_empty};
use super::faults;
use super::mentions::MentionSyntax;
use super::registry::{AgentCli, CliDriver, CliFiles, StoredLogin, register_cli};
use super::reply::{AgentFault, AgentReply, AgentUsage};
use super::request::AgentRequest;
use super::sandbox::folder_from;
use crate::config::Provider;
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::text;

const CLAUDE: AgentCli = AgentCli {
    provider: Provider::new("claude", 10),
    install_command: "npm install -g @anthropic-ai/claude-code",
    login_hint: "Log in with `claude auth login`, or set ANTHROPIC_API_KEY.",
    login_variables: &["ANTHROPIC_API_KEY"],
    stored_login: StoredLogin::StatusCommand(&["auth", "status"]),
    files: CliFiles {
        folder: || folder_from("CLAUDE_CONFIG_DIR", ".claude"),
        settings: &[
            "settings.json",
            "settings.local.json",
            "CLAUDE.md",
            "agents/",
            "commands/",
            "hooks/",
            "plugins/",
            "rules/",
            "skills/",
        ],
        logins: &[".credentials.json"],
        project_settings: &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".claude/hooks",
            ".mcp.json",
        ],
        variables: &["ANTHROPIC_*", "CLAUDE_*"],
    },
    reports_cost: true,
    supports_plugin: true,
    describe_event,
    new_driver: || Box::<ClaudeDriver>::default(),
};
register_cli!(CLAUDE);

const JUDGE_TOOLS: &str = "Read,Grep,Glob,Bash";
const TOKEN_FIELDS: [&str; 4] = [
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
];
/// These results end a turn that did run, so they are not faults. The checks, or the lack of a
/// verdict, decide what the turn was worth.
const CUT_SHORT_SUBTYPES: [&str; 3] = [
    "error_max_turns",
    "error_max_budget_usd",
    "error_max_structured_output_retries",
];
/// Claude Code would retry a refused login for three minutes. It is ended at the second refusal,
/// which leaves it one retry to refresh a token.
const MAX_REFUSED_LOGINS: u32 = 2;

#[derive(Default)]
struct ClaudeDriver {
    /// The latest `result` event. One process can print several, and the last one counts.
    result: Option<Json>,
    /// The sum of the tokens in all `result` events.
    tokens: Option<u64>,
    /// The kind of API error in the latest assistant message.
    api_error: Option<String>,
    rate_limit: Option<RateLimit>,
    /// The number of 401 answers since the latest assistant message.
    refused_logins: u32,
}

/// A rate limit that made the API reject a request.
struct RateLimit {
    resets: Option<Timestamp>,
}

impl CliDriver for ClaudeDriver {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        launch.push_args(["-p", "--output-format", "stream-json", "--verbose"]);
        // Nothing may keep running after the reply.
        launch.push_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        if request.is_judge {
            isolate_judge(launch);
        } else {
            // Claude Code refuses the mode `bypassPermissions` when it runs as root.
            launch.push_args(["--allowedTools", "Bash", "--permission-mode", "acceptEdits"]);
            // Disabling attachments, as for a judge, would also take away the project's skills.
            MentionSyntax::OutsideWords.send_escaped(request.prompt, request, launch)?;
        }
        if let Some(model) = model {
            launch.push_args(["--model", model]);
        }
        if let Some(effort) = request.thinking {
            launch.push_args(["--effort", effort]);
        }
        if let Some(schema) = request.schema {
            launch.push_args(["--json-schema", &with_optional_nulls(schema).to_string()]);
        }
        Ok(())
    }

    fn read_event(&mut self, event: Json) -> ControlFlow<()> {
        match event["type"].as_str() {
            Some("assistant") => {
                self.api_error = event["error"].as_str().map(str::to_owned);
                self.refused_logins = 0;
            }
            Some("rate_limit_event") if event["rate_limit_info"]["status"] == "rejected" => {
                let second = event["rate_limit_info"]["resetsAt"].as_i64();
                let resets = second.and_then(|second| Timestamp::from_second(second).ok());
                self.rate_limit = Some(RateLimit { resets });
            }
            Some("system") if event["subtype"] == "api_retry" && event["error_status"] == 401 => {
                self.refused_logins += 1;
            }
            Some("result") => {
                let counts = TOKEN_FIELDS
                    .iter()
                    .filter_map(|field| event["usage"][field].as_u64());
                self.tokens = counts.chain(self.tokens).reduce(u64::saturating_add);
                self.result = Some(event);
            }
            _ => {}
        }
        if self.refused_logins < MAX_REFUSED_LOGINS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }

    fn into_reply(self: Box<Self>, process: &ProcessResult) -> AgentReply {
        let Some(result) = &self.result else {
            let fault = if self.refused_logins > 0 {
                faults::not_logged_in(&CLAUDE, "the API answered 401")
            } else {
                faults::classify(&CLAUDE, faults::no_result_message(&CLAUDE, process))
            };
            return AgentReply {
                fault: Some(fault),
                ..AgentReply::default()
            };
        };
        let answer = &result["structured_output"];
        AgentReply {
            text: string_or_empty(&result["result"]),
            structured: answer.is_object().then(|| answer.clone()),
            usage: AgentUsage {
                cost_usd: result["total_cost_usd"].as_f64(),
                tokens: self.tokens,
            },
            fault: self.fault_in(result),
            error_if_unchanged: denied_tools_fault(result),
        }
    }
}

impl ClaudeDriver {
    /// Returns the fault that a `result` event reports, if it reports one.
    fn fault_in(&self, result: &Json) -> Option<AgentFault> {
        let subtype = result["subtype"].as_str().unwrap_or_default();
        if CUT_SHORT_SUBTYPES.contains(&subtype) {
            return None;
        }
        if result["is_error"] != true && subtype == "success" {
            return (result["num_turns"] == 0).then(|| AgentFault::Setup {
                message: "claude never sent the prompt to a model".into(),
                fix: "Look for a Claude Code hook that blocks the prompt.".into(),
            });
        }

        let message =
            error_text(result).unwrap_or_else(|| format!("claude reported an error ({subtype})"));
        if let Some(RateLimit { resets }) = self.rate_limit {
            return Some(AgentFault::UsageLimit { message, resets });
        }
        let api_error = self.api_error.as_deref();
        if api_error == Some("authentication_failed") || result["api_error_status"] == 401 {
            return Some(faults::not_logged_in(&CLAUDE, &message));
        }
        Some(match api_error {
            Some("billing_error") => AgentFault::Setup {
                message,
                fix: "Add credit to the account, or choose another agent.".into(),
            },
            Some("model_not_found") => faults::unknown_model(message),
            _ => faults::classify(&CLAUDE, message),
        })
    }
}

/// Returns the schema with no property required that may be null. Claude Code allows optional
/// properties, and would otherwise refuse an answer that leaves such a one out.
fn with_optional_nulls(schema: &Json) -> Json {
    let may_be_null = |name: &Json| {
        let property = &schema["properties"][string_or_empty(name)];
        let types = property["type"].as_array();
        types.is_some_and(|types| types.contains(&"null".into()))
    };
    let mut relaxed = schema.clone();
    if let Some(Json::Array(required)) = relaxed.get_mut("required") {
        required.retain(|name| !may_be_null(name));
    }
    relaxed
}

/// Limits a judge's tools, and keeps the project's instructions and memory away from it.
fn isolate_judge(launch: &mut LaunchSpec) {
    launch.push_args([
        "--safe-mode",
        "--strict-mcp-config",
        "--no-session-persistence",
    ]);
    launch.push_args(["--tools", JUDGE_TOOLS, "--allowedTools", JUDGE_TOOLS]);
    launch.push_args(["--permission-mode", "dontAsk"]);
    launch.push_env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    launch.push_env("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1");
    launch.push_env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
}

/// Returns the first text in a `result` event that explains its failure.
fn error_text(result: &Json) -> Option<String> {
    let errors = result["errors"].as_array().into_iter().flatten();
    std::iter::once(&result["result"])
        .chain(errors)
        .map(string_or_empty)
        .find(|text| !text.is_empty())
}

/// Returns a fault that names the tools that Claude Code was not allowed to use, if there are any.
fn denied_tools_fault(result: &Json) -> Option<AgentFault> {
    let denials = result["permission_denials"].as_array()?;
    let tools: BTreeSet<String> = denials
        .iter()
        .map(|denial| string_or_empty(&denial["tool_name"]))
        .collect();
    if tools.is_empty() {
        return None;
    }
    Some(AgentFault::Setup {
        message: format!(
            "claude changed nothing, and was denied the use of {}",
            text::list(&tools, 8)
        ),
        fix: format!(
            "Allow it in Claude Code's settings, or resume with --worker-arg=--allowedTools={}",
            Vec::from_iter(tools).join(",")
        ),
    })
}

fn describe_event(event: &Json) -> Option<String> {
    if event["type"] != "assistant" {
        return None;
    }
    let block = event["message"]["content"].as_array()?.last()?;
    if block["type"] == "tool_use" {
        Some(describe_tool_call(&block["name"], &block["input"]))
    } else {
        block["text"].as_str().map(str::to_owned)
    }
}
