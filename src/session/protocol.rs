//! What a hook receives from a session, and what it can answer.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::git::find_work_tree;
use crate::memory::Vault;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::util::json::Json;

/// A hook's answer to the session. The default says nothing.
#[derive(Default)]
pub struct HookResponse {
    /// The text for the model. At a stop, it keeps the session working.
    pub for_model: Option<String>,
    /// The text for the user's screen.
    pub for_user: Option<String>,
    /// A short text that sends the model to a file with `for_model` in it. It is for a client that
    /// would show the long one on the screen.
    pub pointer: Option<String>,
}

impl HookResponse {
    pub fn tell_model(text: String) -> Self {
        Self {
            for_model: Some(text),
            ..Self::default()
        }
    }

    pub fn tell_user(text: String) -> Self {
        Self {
            for_user: Some(text),
            ..Self::default()
        }
    }

    /// Adds the texts of `other` after those of this response.
    pub(super) fn and(self, other: Self) -> Self {
        let join = |first: Option<String>, second: Option<String>| match (first, second) {
            (Some(first), Some(second)) => Some(format!("{first}\n{second}")),
            (first, second) => first.or(second),
        };
        Self {
            for_model: join(self.for_model, other.for_model),
            for_user: join(self.for_user, other.for_user),
            pointer: self.pointer.or(other.pointer),
        }
    }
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

    /// Returns the id of the user's input that began this turn.
    pub(super) fn prompt_id(&self) -> Option<&str> {
        self.text("prompt_id")
    }

    pub(super) fn is_from_subagent(&self) -> bool {
        self.text("hook_event_name") == Some("SubagentStop") || self.text("agent_id").is_some()
    }

    /// Returns whether the turn that now ends was itself started by a Stop hook.
    pub(super) fn follows_blocked_stop(&self) -> bool {
        self.0["stop_hook_active"] == true
    }

    /// Returns whether the session is Claude Code's. Codex names the turn, and it may have
    /// inherited the variable.
    pub fn is_from_claude_code(&self) -> bool {
        std::env::var_os("CLAUDE_PROJECT_DIR").is_some() && self.text("turn_id").is_none()
    }

    pub(super) fn current_folder(&self) -> Option<&Path> {
        self.text("cwd").map(Path::new)
    }

    /// Returns the folder where the session was started, if that is known, because the session may
    /// have changed its folder since.
    pub(super) fn folder(&self) -> Option<PathBuf> {
        let named_folders = [
            std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            self.current_folder().map(PathBuf::from),
        ];
        let start = named_folders
            .into_iter()
            .flatten()
            .find(|folder| folder.is_dir())
            .or_else(|| std::env::current_dir().ok())?;
        start.canonicalize().ok()
    }

    /// Finds the nearest folder that has a vault.
    pub(super) fn project(&self) -> Option<SessionProject> {
        let start = self.folder()?;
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
