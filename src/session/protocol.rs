//! What a hook receives from a session, and what it can answer.

use std::path::PathBuf;

use serde::Deserialize;

use crate::git::find_work_tree;
use crate::memory::Vault;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::json::Json;

/// A hook's answer to the session.
pub enum HookResponse {
    Nothing,
    /// The model gets this text at the start of the session.
    AddContext(String),
    /// The session may not stop, and the model gets this prompt.
    BlockStop(String),
    /// The user sees this text, and the session goes on as it would have.
    TellUser(String),
}

/// The JSON that a session sends to a hook on stdin.
///
/// Its form differs between agents and their versions, so a field that is missing or has another
/// type counts as absent.
#[derive(Default)]
pub struct HookPayload(Json);

/// The project that a session works in. Only a folder with a vault counts as one.
pub(super) struct SessionProject {
    pub root: PathBuf,
    pub vault: Vault,
}

impl HookPayload {
    /// Reads only the first JSON value, since the caller may keep the pipe open or send more.
    pub fn read() -> Result<Self> {
        let mut reader = serde_json::Deserializer::from_reader(std::io::stdin().lock());
        match Json::deserialize(&mut reader) {
            Ok(value) => Ok(Self(value)),
            Err(error) if error.is_eof() && error.column() == 0 => Ok(Self::default()),
            Err(error) => {
                let message = format!("its input is not JSON ({error})");
                Err(Error::new(ErrorKind::Usage, message))
            }
        }
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0[key].as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn session(&self) -> Option<SessionId> {
        SessionId::parse(self.text("session_id")?)
    }

    /// Returns the model's last message, which may be empty.
    pub(super) fn last_reply(&self) -> &str {
        self.text("last_assistant_message").unwrap_or_default()
    }

    pub(super) fn is_from_subagent(&self) -> bool {
        self.text("hook_event_name") == Some("SubagentStop") || self.text("agent_id").is_some()
    }

    /// Returns whether the turn that now ends was itself started by a Stop hook.
    pub(super) fn follows_blocked_stop(&self) -> bool {
        self.0["stop_hook_active"] == true
    }

    /// Finds the nearest folder that has a vault. The search begins where the session was started,
    /// if that is known, because the session may have changed its folder since.
    pub(super) fn project(&self) -> Option<SessionProject> {
        let named_folders = [
            std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            self.text("cwd").map(PathBuf::from),
        ];
        let start = named_folders
            .into_iter()
            .flatten()
            .find(|folder| folder.is_dir())
            .or_else(|| std::env::current_dir().ok())?;
        let start = start.canonicalize().ok()?;
        let top = find_work_tree(&start).unwrap_or(&start);
        start
            .ancestors()
            .take_while(|folder| folder.starts_with(top))
            .find_map(|folder| {
                Some(SessionProject {
                    vault: Vault::find(folder)?,
                    root: folder.to_owned(),
                })
            })
    }
}
