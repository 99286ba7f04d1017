//! The hooks of a live Claude Code or Codex session.
//!
//! They decide by the hook's payload and the run's journal, never by the session's transcript.

mod briefing;
mod handoff_reminder;
mod hooks;
mod protocol;
mod turn;

pub use hooks::{pre_compact, session_start, stop};
pub use protocol::{HookPayload, HookResponse};
pub use turn::TURN_COMMAND;
