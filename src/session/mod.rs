//! The hooks of a live Claude Code or Codex session.
//!
//! They decide by the hook's payload and the run's journal, never by the session's transcript.

mod briefing;
mod handoff_reminder;
mod hooks;
mod last_prompt;
mod other_runs;
mod own_run;
mod protocol;
mod stopped_run;
mod turn;

pub use briefing::MAX_CONTEXT_LENGTH;
pub use hooks::{pre_compact, session_start, stop, user_prompt};
pub use protocol::{HookPayload, HookResponse};
pub use turn::TURN_COMMAND;
