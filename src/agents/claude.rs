//! Claude Code, which is run as `claude -p` and prints a stream of JSON events.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use jiff::Timestamp;

use super::events::{describe_tool_call, string_or_empty};
use super::markers::blocked_reason;
use super::mentions::MentionSyntax;
use super::registry::{AgentCli, CliDriver, CliFiles, CliProtocol, StoredLogin, register_cli};
use super::reply::{AgentFault, AgentReply, AgentUsage};
use super::request::AgentRequest;
use super::reset_time::reset_time;
use super::sandbox::folder_from;
use super::{faults, giving_up, user_settings};
use crate::config::{AgentConfig, Provider};
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::text;

const CLAUDE: AgentCli = AgentCli {
    provider: Provider::new("claude", 10),
    install_command: "npm install -g @anthropic-ai/claude-code",
    login_hint: "Log in with `claude auth login`, or set ANTHROPIC_API_KEY.",
    login_variables: &["ANTHROPIC_API_KEY"],
    stored_logins: &[StoredLogin::StatusCommand(&["auth", "status"])],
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
        disposable_folders: Vec::new,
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
    protocol: CliProtocol::Events {
        describe_event,
        new_driver: || Box::<ClaudeDriver>::default(),
        review_settings,
    },
};
register_cli!(CLAUDE);

const JUDGE_TOOLS: &str = "Read,Grep,Glob,Bash";
const TOKEN_FIELDS: [&str; 4] = [
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
];
/// These count subagents too, and cover the whole process so far.
const MODEL_TOKEN_FIELDS: [&str; 4] = [
    "inputTokens",
    "outputTokens",
    "cacheCreationInputTokens",
    "cacheReadInputTokens",
];
/// The permission modes in which Claude Code does less unasked than a worker is allowed to.
const NARROWER_MODES: [&str; 4] = ["plan", "default", "manual", "dontAsk"];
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
    model: Option<String>,
    is_judge: bool,
    /// The agent's latest words, if they give up and it has done no work since. With a schema, Claude
    /// Code makes it answer all the same.
    refusal: Option<String>,
}

/// A rate limit that made the API reject a request.
struct RateLimit {
    resets: Option<Timestamp>,
}

impl CliDriver for ClaudeDriver {
    fn prepare(
        &mut self,
        agent: &AgentConfig,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        launch.push_args(["-p", "--output-format", "stream-json", "--verbose"]);
        // Nothing may keep running after the reply.
        launch.push_env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        self.is_judge = request.is_judge;
        if request.is_judge {
            isolate_judge(launch);
        } else {
            // Claude Code refuses the mode `bypassPermissions` when it runs as root.
            launch.push_args(["--allowedTools", "Bash", "--permission-mode", "acceptEdits"]);
            // Disabling attachments, as for a judge, would also take away the project's skills.
            MentionSyntax::OutsideWords.send_escaped(request.prompt, request, launch)?;
        }
        if let Some(model) = agent.spec.model() {
            launch.push_args(["--model", model]);
        }
        if let Some(effort) = request.thinking {
            launch.push_args(["--effort", effort]);
        }
        if let Some(schema) = giving_up::enforced_schema(request) {
            launch.push_args(["--json-schema", &with_optional_nulls(&schema).to_string()]);
        }
        Ok(())
    }

    fn read_event(&mut self, event: Json) -> ControlFlow<()> {
        match event["type"].as_str() {
            Some("assistant") => {
                self.api_error = event["error"].as_str().map(str::to_owned);
                self.refused_logins = 0;
                if event["parent_tool_use_id"].is_null() && self.api_error.is_none() {
                    self.read_message(&event["message"]);
                }
            }
            Some("rate_limit_event") => {
                let info = &event["rate_limit_info"];
                // With extra usage, a request is served although the plan's limit rejects it.
                let is_refused = info["status"] == "rejected" && info["isUsingOverage"] != true;
                let resets = info["resetsAt"]
                    .as_i64()
                    .and_then(|second| Timestamp::from_second(second).ok());
                self.rate_limit = is_refused.then_some(RateLimit { resets });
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
                faults::not_logged_in(CLAUDE.name(), "the API answered 401")
            } else {
                faults::classify(
                    CLAUDE.name(),
                    faults::no_result_message(CLAUDE.name(), process),
                )
            };
            return AgentReply {
                fault: Some(fault),
                ..AgentReply::default()
            };
        };
        let answer = &result["structured_output"];
        let refusal = self
            .refusal
            .as_ref()
            .filter(|_| !self.is_judge && answer.is_object());
        AgentReply {
            text: refusal
                .cloned()
                .unwrap_or_else(|| string_or_empty(&result["result"])),
            structured: (answer.is_object() && refusal.is_none()).then(|| answer.clone()),
            usage: AgentUsage {
                cost_usd: result["total_cost_usd"].as_f64(),
                tokens: tokens_of_all_models(result).or(self.tokens),
            },
            fault: self.fault_in(result),
            error_if_unchanged: denied_tools_fault(result),
            model: self.model.clone(),
            ..AgentReply::default()
        }
    }
}

impl ClaudeDriver {
    /// Takes a message of the main agent.
    fn read_message(&mut self, message: &Json) {
        self.model = message["model"].as_str().map(str::to_owned);
        for block in message["content"].as_array().into_iter().flatten() {
            match block["text"].as_str() {
                Some(text) if blocked_reason(text, "").is_some() => {
                    self.refusal = Some(text.into())
                }
                None if block["type"] == "tool_use" && block["name"] != "StructuredOutput" => {
                    self.refusal = None;
                }
                _ => {}
            }
        }
    }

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
            let resets = resets.or_else(|| reset_time(&message, &jiff::ZonedDateTime::now()));
            return Some(AgentFault::UsageLimit { message, resets });
        }
        let api_error = self.api_error.as_deref();
        if api_error == Some("authentication_failed") || result["api_error_status"] == 401 {
            return Some(faults::not_logged_in(CLAUDE.name(), &message));
        }
        Some(match api_error {
            Some("billing_error") => faults::no_credit(message),
            Some("model_not_found") => faults::unknown_model(message),
            _ => faults::classify(CLAUDE.name(), message),
        })
    }
}

fn tokens_of_all_models(result: &Json) -> Option<u64> {
    let models = result["modelUsage"].as_object()?.values();
    models
        .flat_map(|usage| MODEL_TOKEN_FIELDS.map(|field| usage[field].as_u64()))
        .flatten()
        .reduce(u64::saturating_add)
}

/// The user's `deny` and `ask` rules still hold, so only a narrower default mode is overridden.
fn review_settings(_: &AgentConfig, _: &AgentRequest, launch: &LaunchSpec) -> Vec<String> {
    let of_project = [".claude/settings.local.json", ".claude/settings.json"];
    let of_user = (CLAUDE.files.folder)().map(|folder| folder.join("settings.json"));
    let mut files = of_project
        .map(|name| launch.folder.join(name))
        .into_iter()
        .chain(of_user);
    let mode = files.find_map(|file| {
        let settings = user_settings::read_json(&file);
        settings["permissions"]["defaultMode"]
            .as_str()
            .map(str::to_owned)
    });
    let narrower = mode.filter(|mode| NARROWER_MODES.contains(&mode.as_str()));
    Vec::from_iter(narrower.map(|mode| {
        format!(
            "claude may run commands, and as a worker edit files, although its settings choose the \
             mode `{mode}`; their `deny` and `ask` rules still hold"
        )
    }))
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
