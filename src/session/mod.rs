//! The hooks of a live Claude Code or Codex session. They go by the payload and the journal, never the transcript.

mod briefing;
mod handoff_gate;
mod turn;

use std::path::PathBuf;

use serde::Deserialize;

pub use briefing::session_start;
pub use turn::TURN_COMMAND;

use crate::git::work_tree_of;
use crate::memory::Vault;
use crate::util::error::{Error, Result};
use crate::util::ids::SessionId;
use crate::util::json::Json;

pub enum Response {
    Nothing,
    /// For the model, at the start of a session.
    Context(String),
    /// The session may not stop, and gets this prompt.
    Block(String),
    /// For the user; the session goes on as it would have.
    Tell(String),
}

#[derive(Default)]
pub struct Payload(Json);

impl Payload {
    /// Only the first JSON value: the caller may keep the pipe open, or send more.
    pub fn read() -> Result<Self> {
        match Json::deserialize(&mut serde_json::Deserializer::from_reader(
            std::io::stdin().lock(),
        )) {
            Ok(value) => Ok(Self(value)),
            Err(error) if error.is_eof() && error.column() == 0 => Ok(Self::default()),
            Err(error) => Err(Error::untyped(format!("its input is not JSON ({error})"))),
        }
    }

    fn text(&self, key: &str) -> &str {
        self.0[key].as_str().unwrap_or_default()
    }

    fn session(&self) -> Option<SessionId> {
        SessionId::parse(self.text("session_id"))
    }

    /// The nearest folder with a vault, from where the session started and not from wherever it has wandered.
    fn project(&self) -> Option<(PathBuf, Vault)> {
        let named = std::env::var_os("CLAUDE_PROJECT_DIR")
            .map(PathBuf::from)
            .into_iter()
            .chain([self.text("cwd").into()])
            .find(|folder| folder.is_dir());
        let start = named
            .or_else(|| std::env::current_dir().ok())?
            .canonicalize()
            .ok()?;
        let top = work_tree_of(&start).unwrap_or(&start);
        start
            .ancestors()
            .take_while(|folder| folder.starts_with(top))
            .find_map(|folder| Some((folder.to_owned(), Vault::of(folder)?)))
    }
}

pub fn stop(payload: &Payload) -> Result<Response> {
    if payload.text("hook_event_name") == "SubagentStop" || !payload.text("agent_id").is_empty() {
        return Ok(Response::Nothing);
    }
    match payload
        .session()
        .map(|session| turn::end(&session, payload.text("last_assistant_message")))
        .transpose()?
        .flatten()
    {
        Some(response) => Ok(response),
        None => handoff_gate::check(payload),
    }
}

pub fn pre_compact(payload: &Payload) -> Result<Response> {
    let advice = "the conversation is about to be compacted; bring .loop/memory/STATE.md up to date, so that the hand-off survives";
    Ok(payload
        .project()
        .map_or(Response::Nothing, |_| Response::Tell(advice.into())))
}
