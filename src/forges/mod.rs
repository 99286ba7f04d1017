//! The bundled backlog sources: issue trackers, some of which also host code.
//!
//! A run reaches them only through the `loopcraft adapter` command, as it would reach a user's own
//! script. Everything about one tracker is in that tracker's file. To add a tracker, write such a
//! file and add its `mod` line below; [`registry`] says what the file must contain.

mod environment;
mod http;
mod issue;
mod registry;
mod report;

// Each of these files registers one tracker.
mod github;
mod jira;

pub use environment::{declare_repeatable, pull_request_from_environment};
pub use issue::list_items;
pub use registry::{CreateLabels, Forge, OpenPullRequest};
pub use report::report_from_environment;
