//! The bundled backlog sources: issue trackers, most of which also host code.
//!
//! A run reaches them only through the `loopcraft adapter` command, as it would reach a user's own
//! script. Everything about one forge is in that forge's file or folder. To add one, write such a
//! file and add its `mod` line below; [`registry`] says what the file must contain.

mod code_host;
mod conversation;
mod detect;
mod environment;
mod http;
mod issue;
mod pull;
mod registry;
mod remote;
mod report;
mod rest;
mod tracker;

// Each of these registers one forge.
mod gitea;
mod github;
mod gitlab;
mod jira;

pub use code_host::{CodeHost, open_draft_from_environment, reply_from_environment};
pub use conversation::{Conversation, Request, mark_line};
pub use detect::detect_forge;
pub use environment::declare_repeatable;
pub use issue::list_items;
pub use pull::{Check, CheckState, Comment, Pull, PullDetails};
pub use registry::Forge;
pub use report::{REPORT_PREFIX, report_from_environment};
