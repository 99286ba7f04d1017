//! The one error type: what kind of thing went wrong, a message, and the next move.

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed or a run paused.
///
/// Code that has to tell errors apart looks at the kind, never at the message. The names are
/// stored in journals and printed by `--json`, so kinds may be added but never renamed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema, strum::VariantArray))]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// A flag, an argument, an input or an environment variable cannot be used as given.
    Usage,
    /// The config, a rubric or another file that the user wrote is not valid.
    Config,
    /// A workflow is not valid, or one of its templates or values failed during the run.
    Workflow,
    /// A run, a workflow or a file that was named does not exist.
    NotFound,
    /// Another run or process holds what is needed.
    Busy,
    /// Something is larger than loopcraft's limit for it.
    TooLarge,
    /// A file could not be read or written, or a process could not be started.
    Io,
    /// The disk is full.
    DiskFull,
    /// A git command failed.
    Git,
    /// The repository or the work tree is in a state that a person has to fix.
    Repository,
    /// A program that is needed is not installed.
    MissingProgram,
    /// The sandbox cannot be set up on this machine.
    Sandbox,
    /// A command of the project failed, or printed something that cannot be used.
    Command,
    /// An agent cannot run until a person logs in or corrects its settings.
    AgentSetup,
    /// An agent's service is down, or a usage limit was reached.
    AgentUnavailable,
    /// An agent gave no usable answer.
    AgentReply,
    /// An issue tracker refused a request, or could not be reached.
    Tracker,
    /// The fleet's server or git remote failed, or could not be reached.
    Fleet,
    /// Another worker of the fleet has taken the item over.
    TakenOver,
    /// A file that loopcraft stored is damaged.
    Damaged,
    /// A file was written by a newer loopcraft.
    NewerVersion,
    /// Someone ran `loopcraft stop`.
    Stopped,
    /// The engine received a signal.
    Signal,
    /// The workflow used the `pause` action.
    WorkflowPause,
    /// A step that may run only once was interrupted, and a person has to say how it ended.
    NeedsDecision,
    /// The user wrote to the live session, and its worker has not said since that the work stands.
    UserMessage,
    /// The user did not allow a command that a model wrote.
    NoConsent,
    /// The time budget is used up.
    TimeBudget,
    /// The cost budget is used up.
    CostBudget,
    /// The token budget is used up.
    TokenBudget,
    /// The budget of agent calls is used up.
    CallBudget,
    /// An agent did not report its cost or tokens, so a budget cannot be enforced.
    UnknownUsage,
    /// loopcraft itself is at fault.
    Internal,
    /// Another version of loopcraft recorded no kind, or one that this version does not know.
    #[default]
    #[serde(other)]
    Unknown,
}

/// An error for a person to read.
///
/// Make one with [`Error::new`] and add the next move with [`Error::hint`]. The message starts in
/// lower case and names the cause. The hint is one or more whole sentences.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    #[serde(default)]
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
        }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Replaces the kind, for a caller that knows better what the failure means.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Puts the place where the error happened in front of the message.
    pub fn in_context(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Joins the message and the hint, for places that hold a single text.
    pub fn full_text(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}\n{hint}", self.message),
            None => self.message.clone(),
        }
    }
}

/// Turns an I/O error into an [`Error`] that names the file.
pub trait IoContext<T> {
    /// The message reads "cannot `verb` `path`", followed by the cause.
    fn cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        use std::io::ErrorKind::{NotFound, QuotaExceeded, StorageFull};
        self.map_err(|error| {
            let message = format!("cannot {verb} {}: {error}", path.as_ref().display());
            match error.kind() {
                StorageFull | QuotaExceeded => Error::new(ErrorKind::DiskFull, message)
                    .hint("The disk is full. Free some space first."),
                NotFound => Error::new(ErrorKind::NotFound, message),
                _ => Error::new(ErrorKind::Io, message),
            }
        })
    }
}
