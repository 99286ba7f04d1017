//! Claude Code, through `claude -p` and its JSON event stream.

use jiff::Timestamp;

use super::mentions::Mentions;
use super::{
    AgentFault, AgentReply, AgentRequest, Cli, Usage, classify, extend, login_fault, no_result,
    string,
};
use crate::config::Provider;
use crate::process::{LaunchSpec, ProcessResult};
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::text;

const TOKEN_FIELDS: [&str; 4] = [
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
];

#[derive(Default)]
pub struct Claude {
    /// One process can give several; the last one counts.
    result: Option<Json>,
    tokens: Option<u64>,
    /// The kind of the latest API error.
    error: String,
    limit: Option<Option<Timestamp>>,
    refused_logins: u32,
}

impl Cli for Claude {
    fn prepare(
        &mut self,
        model: Option<&str>,
        request: &AgentRequest,
        launch: &mut LaunchSpec,
    ) -> Result<()> {
        extend(
            launch,
            &["-p", "--output-format", "stream-json", "--verbose"],
        );
        // Nothing may run on after the reply.
        let mut switches = vec!["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"];
        if request.is_judge {
            extend(
                launch,
                &[
                    "--safe-mode",
                    "--strict-mcp-config",
                    "--no-session-persistence",
                    "--tools",
                    "Read,Grep,Glob,Bash",
                ],
            );
            extend(
                launch,
                &[
                    "--allowedTools",
                    "Read,Grep,Glob,Bash",
                    "--permission-mode",
                    "dontAsk",
                ],
            );
            switches.extend([
                "CLAUDE_CODE_DISABLE_ATTACHMENTS",
                "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
                "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
            ]);
        } else {
            // `bypassPermissions` is refused as root.
            extend(
                launch,
                &["--allowedTools", "Bash", "--permission-mode", "acceptEdits"],
            );
            // Disabling attachments, as for a judge, would also take away the project's skills.
            Mentions::OutsideWords.send_escaped(request.prompt, request, launch)?;
        }
        launch
            .env
            .extend(switches.into_iter().map(|name| (name.into(), "1".into())));
        let schema = request.schema.map(Json::to_string);
        for (flag, value) in [
            ("--model", model),
            ("--effort", request.thinking),
            ("--json-schema", schema.as_deref()),
        ] {
            value
                .into_iter()
                .for_each(|value| extend(launch, &[flag, value]));
        }
        Ok(())
    }

    fn event(&mut self, event: Json) -> bool {
        match event["type"].as_str() {
            Some("assistant") => (self.error, self.refused_logins) = (string(&event["error"]), 0),
            Some("rate_limit_event") if event["rate_limit_info"]["status"] == "rejected" => {
                self.limit = Some(
                    event["rate_limit_info"]["resetsAt"]
                        .as_i64()
                        .and_then(|second| Timestamp::from_second(second).ok()),
                );
            }
            // It would retry a refused login for three minutes. One retry lets it refresh a token.
            Some("system") if event["subtype"] == "api_retry" && event["error_status"] == 401 => {
                self.refused_logins += 1
            }
            Some("result") => {
                let used = TOKEN_FIELDS
                    .iter()
                    .filter_map(|field| event["usage"][field].as_u64());
                self.tokens = used.chain(self.tokens).reduce(u64::saturating_add);
                self.result = Some(event);
            }
            _ => {}
        }
        self.refused_logins < 2
    }

    fn reply(self: Box<Self>, finished: &ProcessResult) -> AgentReply {
        let Some(result) = &self.result else {
            let fault = if self.refused_logins > 0 {
                login_fault(Provider::Claude, "the API answered 401".into())
            } else {
                classify(Provider::Claude, no_result(Provider::Claude, finished))
            };
            return AgentReply {
                fault: Some(fault),
                ..AgentReply::default()
            };
        };
        let mut denied: Vec<String> = result["permission_denials"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|denial| string(&denial["tool_name"]))
            .collect();
        denied.sort();
        denied.dedup();
        let denial = || AgentFault::Setup {
            message: format!(
                "claude changed nothing, and was denied the use of {}",
                text::list(&denied, 8)
            ),
            fix: format!(
                "Allow it in Claude Code's settings, or resume with --worker-arg=--allowedTools={}",
                denied.join(",")
            ),
        };
        AgentReply {
            text: string(&result["result"]),
            structured: result
                .get("structured_output")
                .filter(|answer| answer.is_object())
                .cloned(),
            usage: Usage {
                cost_usd: result["total_cost_usd"].as_f64(),
                tokens: self.tokens,
            },
            fault: self.fault(result),
            error_if_unchanged: (!denied.is_empty()).then(denial),
        }
    }
}

impl Claude {
    fn fault(&self, result: &Json) -> Option<AgentFault> {
        let subtype = string(&result["subtype"]);
        // These end a turn that did run; the checks, or the lack of a verdict, decide what it was worth.
        if [
            "error_max_turns",
            "error_max_budget_usd",
            "error_max_structured_output_retries",
        ]
        .contains(&subtype.as_str())
        {
            return None;
        }
        if result["is_error"] != true && subtype == "success" {
            let fix = "Look for a Claude Code hook that blocks the prompt.".into();
            return (result["num_turns"] == 0).then(|| AgentFault::Setup {
                message: "claude never sent the prompt to a model".into(),
                fix,
            });
        }
        let details = [&result["result"]]
            .into_iter()
            .chain(result["errors"].as_array().into_iter().flatten())
            .map(string)
            .find(|detail| !detail.is_empty());
        let message = details.unwrap_or_else(|| format!("claude reported an error ({subtype})"));
        Some(
            match (
                self.limit,
                self.error.as_str(),
                result["api_error_status"].as_u64(),
            ) {
                (Some(resets), ..) => AgentFault::Limit { message, resets },
                (_, "authentication_failed", _) | (.., Some(401)) => {
                    login_fault(Provider::Claude, message)
                }
                (_, "billing_error", _) => AgentFault::Setup {
                    message,
                    fix: "Add credit to the account, or choose another agent.".into(),
                },
                (_, "model_not_found", _) => AgentFault::Setup {
                    message,
                    fix: "Check the model's name.".into(),
                },
                _ => classify(Provider::Claude, message),
            },
        )
    }
}
