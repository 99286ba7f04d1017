//! The client's side of the conversation. It does no input or output itself: the supervisor gives it
//! the agent's stdout, and asks it what to write.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, CancelNotification, ContentBlock,
    Implementation, InitializeRequest, NewSessionRequest, NewSessionResponse, PromptRequest,
    RequestPermissionOutcome, RequestPermissionResponse, SessionConfigId, SessionConfigKind,
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigValueId, SessionId,
    SetSessionConfigOptionRequest, TextContent,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::turn::{Stage, TurnEnd, TurnRecord};
use crate::agents::request::AgentRequest;
use crate::config::AgentConfig;
use crate::process::{Conversation, OutputReader};
use crate::util::json::Json;
use crate::util::{limits, text};

/// How long an agent may be silent before its session is open. It may be installing itself.
const START_TIMEOUT: Duration = Duration::from_secs(90);
/// An agent may print a banner, but no more lines than this that are not messages.
const MAX_STRAY_LINES: usize = 200;
/// The most requests that an agent may make in one call. Their answers may wait unread.
const MAX_AGENT_REQUESTS: usize = 20_000;
/// The longest id that the client sends back.
const MAX_ID_BYTES: usize = 256;
/// The most messages in one call. A turn of several hours has a tenth of this.
const MAX_MESSAGES: usize = 1_000_000;
/// Agents that have no config option for their model still take this request of an older draft.
const SET_MODEL_METHOD: &str = "session/set_model";

/// What the client asks of the session.
pub struct SessionPlan {
    pub prompt: String,
    /// The model, if it has yet to be chosen.
    pub model: Option<String>,
    effort: Option<String>,
    is_judge: bool,
}

impl SessionPlan {
    pub fn new(agent: &AgentConfig, request: &AgentRequest) -> Self {
        Self {
            prompt: request.prompt.to_owned(),
            model: agent.spec.model().map(str::to_owned),
            effort: request.thinking.map(str::to_owned),
            is_judge: request.is_judge,
        }
    }
}

/// Takes an agent through one prompt. Pass it to a `Launcher` as the reader, then call `finish`.
pub struct AcpClient {
    plan: SessionPlan,
    folder: PathBuf,
    record: TurnRecord,
    session: Option<SessionId>,
    config_options: Vec<SessionConfigOption>,
    /// The id of the request that waits for its answer. The client has one open at a time.
    request_id: u64,
    is_cancelled: bool,
    unfinished_line: Vec<u8>,
    unsent: Vec<u8>,
    messages: usize,
    stray_lines: usize,
    agent_requests: usize,
}

impl AcpClient {
    pub fn new(plan: SessionPlan, folder: PathBuf) -> Self {
        let mut client = Self {
            plan,
            folder,
            record: TurnRecord::default(),
            session: None,
            config_options: Vec::new(),
            request_id: 0,
            is_cancelled: false,
            unfinished_line: Vec::new(),
            unsent: Vec::new(),
            messages: 0,
            stray_lines: 0,
            agent_requests: 0,
        };
        let own_name = Implementation::new("loopcraft", env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1).client_info(own_name);
        client.request(Stage::Initialize, AGENT_METHOD_NAMES.initialize, request);
        client
    }

    pub fn finish(mut self) -> TurnRecord {
        // The last line may lack its newline. The agent has ended, so nothing more is wanted of it.
        let _ = self.read(b"\n");
        self.record
    }

    fn send(&mut self, mut message: Json) {
        message["jsonrpc"] = "2.0".into();
        self.unsent.extend(format!("{message}\n").into_bytes());
    }

    fn request(&mut self, stage: Stage, method: &str, params: impl Serialize) {
        self.record.stage = stage;
        self.request_id += 1;
        self.send(json!({"id": self.request_id, "method": method, "params": params}));
    }

    /// Takes one line of stdout. An error says how the agent broke the protocol.
    fn read_line(&mut self, line: &[u8]) -> Result<(), String> {
        self.messages += 1;
        if self.messages > MAX_MESSAGES {
            return Err(format!(
                "sent more than {MAX_MESSAGES} messages in one turn"
            ));
        }
        let message: Json = serde_json::from_slice(line).unwrap_or_default();
        // The agent's ids overlap the client's, so only `method` tells a request from a response.
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => self.answer(method, id, &message["params"])?,
            (Some(method), None) => self.read_notification(method, &message["params"])?,
            (None, Some(id)) if *id == self.request_id => self.read_response(&message)?,
            (None, Some(_)) => {}
            (None, None) => self.read_stray_line(line)?,
        }
        Ok(())
    }

    fn read_stray_line(&mut self, line: &[u8]) -> Result<(), String> {
        let line = String::from_utf8_lossy(line);
        if line.trim().is_empty() {
            return Ok(());
        }
        self.record
            .first_stray_line
            .get_or_insert_with(|| text::subject_line(&text::printable(&line)));
        self.stray_lines += 1;
        if self.stray_lines > MAX_STRAY_LINES {
            return Err("keeps printing lines that are not the Agent Client Protocol".into());
        }
        Ok(())
    }

    fn read_notification(&mut self, method: &str, params: &Json) -> Result<(), String> {
        // A subagent may have a session of its own.
        let is_own = self
            .session
            .as_ref()
            .is_some_and(|session| params["sessionId"] == *session.0);
        if method == CLIENT_METHOD_NAMES.session_update
            && is_own
            && self.record.stage == Stage::Prompt
        {
            self.record.read_update(&params["update"]);
        }
        if self.record.message.len() > limits::PARSED_BYTES {
            return Err(format!(
                "sent a reply of more than {} MiB",
                limits::PARSED_BYTES >> 20
            ));
        }
        Ok(())
    }

    fn answer(&mut self, method: &str, id: &Json, params: &Json) -> Result<(), String> {
        self.agent_requests += 1;
        if self.agent_requests > MAX_AGENT_REQUESTS || id.to_string().len() > MAX_ID_BYTES {
            return Err("sent more requests, or larger ones, than any turn needs".into());
        }
        if method != CLIENT_METHOD_NAMES.session_request_permission {
            self.send(json!({"id": id, "error": acp::Error::method_not_found()}));
            return Ok(());
        }
        let outcome = match Deserialize::deserialize(params) {
            Ok(request) if !self.is_cancelled => {
                self.record.permissions.decide(request, self.plan.is_judge)
            }
            _ => RequestPermissionOutcome::Cancelled,
        };
        self.send(json!({"id": id, "result": RequestPermissionResponse::new(outcome)}));
        Ok(())
    }

    fn read_response(&mut self, message: &Json) -> Result<(), String> {
        let stage = self.record.stage;
        let unreadable = |error| format!("gave an answer that does not fit the protocol ({error})");
        // An agent that refuses the effort can still do the work.
        if !message["error"].is_null() && stage != Stage::SetEffort {
            let error = acp::Error::deserialize(&message["error"]).map_err(unreadable)?;
            self.record.end = Some(TurnEnd::Refused(Box::new(error)));
            return Ok(());
        }
        let result = &message["result"];
        match stage {
            Stage::Initialize => {
                let version = &result["protocolVersion"];
                if *version != 1 {
                    return Err(format!(
                        "speaks version {version} of the protocol, and loopcraft only version 1"
                    ));
                }
                self.record.agent_name = result["agentInfo"]["name"].as_str().map(str::to_owned);
                let request = NewSessionRequest::new(&self.folder);
                self.request(Stage::NewSession, AGENT_METHOD_NAMES.session_new, request);
            }
            Stage::NewSession => {
                let session = NewSessionResponse::deserialize(result).map_err(unreadable)?;
                self.config_options = session.config_options.unwrap_or_default();
                self.record.model = self.current_model(result);
                self.session = Some(session.session_id);
                self.continue_session();
            }
            Stage::SetModel | Stage::SetEffort => self.continue_session(),
            Stage::Prompt => {
                let response = Deserialize::deserialize(result).map_err(unreadable)?;
                self.record.end = Some(TurnEnd::Answered(Box::new(response)));
            }
        }
        Ok(())
    }

    fn config_option(&self, category: SessionConfigOptionCategory) -> Option<&SessionConfigOption> {
        self.config_options
            .iter()
            .find(|option| option.category.as_ref() == Some(&category))
    }

    /// Returns the model that a new session says that it has.
    fn current_model(&self, new_session: &Json) -> Option<String> {
        match self
            .config_option(SessionConfigOptionCategory::Model)
            .map(|option| &option.kind)
        {
            Some(SessionConfigKind::Select(choice)) => Some(choice.current_value.to_string()),
            _ => new_session["models"]["currentModelId"]
                .as_str()
                .map(str::to_owned),
        }
    }

    /// Sends the next of these that is still to do: the model, the effort, the prompt.
    fn continue_session(&mut self) {
        let Some(session) = self.session.clone() else {
            return;
        };
        let id_of = |category| self.config_option(category).map(|option| option.id.clone());
        let model_option = id_of(SessionConfigOptionCategory::Model);
        let effort_option = id_of(SessionConfigOptionCategory::ThoughtLevel);
        if let Some(model) = self.plan.model.take() {
            self.record.model = Some(model.clone());
            match model_option {
                Some(option) => self.set_option(Stage::SetModel, session, option, model),
                None => {
                    let params = json!({"sessionId": session, "modelId": model});
                    self.request(Stage::SetModel, SET_MODEL_METHOD, params);
                }
            }
        } else if let Some((option, effort)) = effort_option.zip(self.plan.effort.take()) {
            self.set_option(Stage::SetEffort, session, option, effort);
        } else {
            let text = TextContent::new(std::mem::take(&mut self.plan.prompt));
            let request = PromptRequest::new(session, vec![ContentBlock::Text(text)]);
            self.request(Stage::Prompt, AGENT_METHOD_NAMES.session_prompt, request);
        }
    }

    fn set_option(
        &mut self,
        stage: Stage,
        session: SessionId,
        option: SessionConfigId,
        value: String,
    ) {
        let request =
            SetSessionConfigOptionRequest::new(session, option, SessionConfigValueId::new(value));
        self.request(stage, AGENT_METHOD_NAMES.session_set_config_option, request);
    }
}

impl OutputReader for AcpClient {
    fn read(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.record.end.is_some() {
                break;
            }
            self.unfinished_line.extend(piece);
            let read = if self.unfinished_line.len() > limits::ACP_MESSAGE_BYTES {
                Err(format!(
                    "printed a line of more than {} MiB",
                    limits::ACP_MESSAGE_BYTES >> 20
                ))
            } else if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished_line);
                self.read_line(&line)
            } else {
                Ok(())
            };
            if let Err(how) = read {
                self.record.end = Some(TurnEnd::Broken(how));
            }
        }
        match self.record.end {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    fn as_conversation(&mut self) -> Option<&mut dyn Conversation> {
        Some(self)
    }
}

impl Conversation for AcpClient {
    fn take_input(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unsent)
    }

    fn silence_limit(&self) -> Option<Duration> {
        (self.record.stage != Stage::Prompt).then_some(START_TIMEOUT)
    }

    fn cancel(&mut self) -> Vec<u8> {
        let is_in_turn = self.record.stage == Stage::Prompt && self.record.end.is_none();
        let Some(session) = self.session.clone().filter(|_| is_in_turn) else {
            return Vec::new();
        };
        self.is_cancelled = true;
        self.record.was_running_tool_at_cancel = self.record.is_running_tool();
        let params = CancelNotification::new(session);
        self.send(json!({"method": AGENT_METHOD_NAMES.session_cancel, "params": params}));
        self.take_input()
    }
}
