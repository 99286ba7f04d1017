//! What an ACP agent has said and used during one call.

use std::collections::HashSet;

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, ContentChunk, MessageId, PromptResponse, StopReason, ToolCallId,
    ToolCallStatus, ToolCallUpdate, ToolKind, UsageUpdate,
};
use serde::Deserialize;

use super::permissions::GrantedPermissions;
use crate::agents::markers::{BLOCKED_MARKER, blocked_reason};
use crate::agents::reply::AgentUsage;
use crate::util::json::Json;

/// Agents send their own notices as pieces of the model's message that start like this.
const NOTICE_STARTS: [&str; 3] = ["Info: ", "Warning: ", ERROR_START];
const ERROR_START: &str = "Error: ";
/// A piece with fewer words is part of the model's own text.
const MIN_NOTICE_WORDS: usize = 3;
/// The agents whose `usage` covers only the last request to the model, by the name that they give.
const AGENTS_WITH_PARTIAL_USAGE: [&str; 1] = ["OpenCode"];
/// More tool calls than this at once are not tracked.
const MAX_OPEN_TOOL_CALLS: usize = 1000;

/// The request that the client waits to have answered.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Initialize,
    NewSession,
    SetModel,
    SetEffort,
    Prompt,
}

/// Why the client has stopped listening.
pub enum TurnEnd {
    Answered(Box<PromptResponse>),
    /// The agent answered the request of the present stage with an error.
    Refused(Box<acp::Error>),
    /// The agent broke the protocol. The text follows the agent's name.
    Broken(String),
}

/// Everything that the client has learnt during one call. Its size is bounded.
#[derive(Default)]
pub struct TurnRecord {
    pub stage: Stage,
    /// This is `None` if the agent ended, or was ended, before it had answered.
    pub end: Option<TurnEnd>,
    /// The name that the agent gives itself.
    pub agent_name: Option<String>,
    pub model: Option<String>,
    pub permissions: GrantedPermissions,
    /// The first line of stdout that was not a message of the protocol.
    pub first_stray_line: Option<String>,
    /// The model's last message. A tool call or a new message starts it afresh.
    pub message: String,
    message_id: Option<MessageId>,
    /// An earlier message in which the model gave up, unless it has edited a file since.
    given_up_message: Option<String>,
    /// The agent's notice of an error, unless the model has said or done something since.
    pub error_notice: Option<String>,
    /// Whether the agent has marked the turn as failed outside the protocol's own fields.
    pub has_system_error: bool,
    pub has_used_tool: bool,
    /// Whether a tool was running when the client cancelled the turn.
    pub was_running_tool_at_cancel: bool,
    open_tool_calls: HashSet<ToolCallId>,
    cost_usd: Option<f64>,
    /// The sum of the tokens that came with pieces of messages, as Qwen Code sends them.
    tokens_in_pieces: Option<u64>,
}

impl TurnRecord {
    /// Takes the `update` of a `session/update`. Kinds that the client has no use for are skipped.
    pub fn read_update(&mut self, update: &Json) {
        self.has_system_error |= update["_meta"]["codex"]["threadStatus"]["type"] == "systemError";
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                let tokens = update["_meta"]["usage"]["totalTokens"].as_u64();
                self.tokens_in_pieces = tokens
                    .into_iter()
                    .chain(self.tokens_in_pieces)
                    .reduce(u64::saturating_add);
                if let Ok(chunk) = ContentChunk::deserialize(update) {
                    self.read_piece(chunk);
                }
            }
            kind @ ("tool_call" | "tool_call_update") => {
                if let Ok(call) = ToolCallUpdate::deserialize(update) {
                    self.read_tool_call(call, kind == "tool_call");
                }
            }
            "usage_update" => {
                // The cost is the session's total. An agent that knows no price gives 0.
                if let Ok(UsageUpdate {
                    cost: Some(cost), ..
                }) = UsageUpdate::deserialize(update)
                {
                    self.cost_usd =
                        (cost.currency == "USD" && cost.amount > 0.0).then_some(cost.amount);
                }
            }
            _ => {}
        }
    }

    fn read_piece(&mut self, chunk: ContentChunk) {
        let ContentBlock::Text(piece) = chunk.content else {
            return;
        };
        if chunk.message_id.is_none() && is_notice(&piece.text) {
            if piece.text.starts_with(ERROR_START) {
                self.error_notice = Some(piece.text);
            }
        } else if !piece.text.is_empty() {
            if chunk.message_id.is_some() && chunk.message_id != self.message_id {
                self.start_new_message();
                self.message_id = chunk.message_id;
            }
            self.message += &piece.text;
            self.error_notice = self
                .error_notice
                .take()
                .filter(|_| piece.text.trim().is_empty());
        }
    }

    /// A model that gives up often tidies its to-do list afterwards, so that message is kept.
    fn start_new_message(&mut self) {
        let message = std::mem::take(&mut self.message);
        if blocked_reason(&message, "").is_some() {
            self.given_up_message = Some(message);
        }
    }

    fn read_tool_call(&mut self, call: ToolCallUpdate, is_new: bool) {
        if is_new {
            self.has_used_tool = true;
            self.start_new_message();
            self.error_notice = None;
            if call.fields.kind == Some(ToolKind::Edit) {
                self.given_up_message = None;
            }
        }
        if matches!(
            call.fields.status,
            Some(ToolCallStatus::Completed | ToolCallStatus::Failed)
        ) {
            self.open_tool_calls.remove(&call.tool_call_id);
        } else if is_new && self.open_tool_calls.len() < MAX_OPEN_TOOL_CALLS {
            self.open_tool_calls.insert(call.tool_call_id);
        }
    }

    pub fn is_running_tool(&self) -> bool {
        !self.open_tool_calls.is_empty()
    }

    pub fn response(&self) -> Option<&PromptResponse> {
        match &self.end {
            Some(TurnEnd::Answered(response)) => Some(response),
            _ => None,
        }
    }

    pub fn has_ended_turn(&self) -> bool {
        self.response().is_some()
    }

    pub fn reply_text(&self) -> String {
        match self.response().map(|response| response.stop_reason) {
            Some(StopReason::Refusal) => format!(
                "{BLOCKED_MARKER} the model refused to go on. {}",
                self.message
            ),
            _ => match &self.given_up_message {
                Some(earlier) => format!("{earlier}\n\n{}", self.message),
                None => self.message.clone(),
            },
        }
    }

    /// Returns whether a limit on tokens or requests ended the turn before the model did.
    pub fn was_cut_short(&self) -> bool {
        matches!(
            self.response().map(|response| response.stop_reason),
            Some(StopReason::MaxTokens | StopReason::MaxTurnRequests)
        )
    }

    /// Returns the tokens that the agent reported, whether or not they are all that it used.
    pub fn reported_tokens(&self) -> Option<u64> {
        let in_response = self
            .response()?
            .usage
            .as_ref()
            .map(|usage| usage.total_tokens);
        in_response
            .or(self.tokens_in_pieces)
            .filter(|tokens| *tokens > 0)
    }

    /// Returns the figures that can be trusted. Those of a turn that did not end may lack its last
    /// request.
    pub fn usage(&self) -> AgentUsage {
        let name = self.agent_name.as_deref().unwrap_or_default();
        AgentUsage {
            cost_usd: self.cost_usd.filter(|_| self.has_ended_turn()),
            tokens: self
                .reported_tokens()
                .filter(|_| !AGENTS_WITH_PARTIAL_USAGE.contains(&name)),
        }
    }
}

fn is_notice(piece: &str) -> bool {
    NOTICE_STARTS.iter().any(|start| piece.starts_with(start))
        && piece.split_whitespace().nth(MIN_NOTICE_WORDS - 1).is_some()
}

/// Says in a few words what a message of the protocol shows the agent doing. The model's own text
/// comes a few letters at a time, so it is left out.
pub fn describe_message(message: &Json) -> Option<String> {
    let update = &message["params"]["update"];
    let text = match update["sessionUpdate"].as_str()? {
        "tool_call" => update["rawInput"]["command"]
            .as_str()
            .or(update["title"].as_str()),
        "tool_call_update" if update["status"] == "in_progress" => update["title"].as_str(),
        "agent_message_chunk" => update["content"]["text"]
            .as_str()
            .filter(|text| is_notice(text)),
        _ => None,
    };
    text.map(str::to_owned)
}
