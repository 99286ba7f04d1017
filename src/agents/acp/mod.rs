//! Calling an agent through the Agent Client Protocol, version 1.
//!
//! Each call starts the agent, opens one session, sends one prompt, and ends the agent. The client
//! offers no capabilities, so the agent edits files and runs commands itself.

mod client;
mod errors;
mod launch;
mod permissions;
mod turn;

pub(super) use launch::{call_cli, call_command};
pub(super) use turn::describe_message;
