//! Calling coding agents, and reading what they reply.
//!
//! An agent is either a CLI that loopcraft knows, any program that speaks the Agent Client
//! Protocol (`acp:`), or any shell command (`cmd:`). Everything about
//! one CLI is in that CLI's file. To add a CLI, write such a file and add its `mod` line below;
//! [`registry`] says what the file must contain.

mod acp;
mod activity;
mod answer;
mod call;
mod codex_config;
mod command;
mod command_result;
mod events;
mod faults;
mod giving_up;
mod installation;
mod judge_folder;
mod markers;
mod mentions;
mod registry;
mod reply;
mod request;
mod reset_time;
mod sandbox;
mod user_settings;

// Each of these files registers one CLI.
mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod qwen;

pub use activity::describe_activity;
pub use answer::{AnswerKeys, find_json_answer, plain_key};
pub use call::call;
pub use installation::{
    check_login, first_installed, install_command, is_installed, no_agent_installed,
};
pub use markers::{
    FINISHED_MARKER, QUESTION_MARKER, UNCHANGED_MARKER, blocked_reason, blocked_reason_in_fields,
    text_after_marker,
};
pub use registry::{reports_cost, supports_plugin};
pub use reply::{AgentFault, AgentReply, AgentUsage, last_printed_line};
pub use request::AgentRequest;
pub use sandbox::guard_agent_files;
