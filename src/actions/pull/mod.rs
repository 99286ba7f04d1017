//! The `pull.*` actions. They run the config's `pull_request.command`, and know no forge.

mod command;

mod get;
mod list;
mod reply;
mod template;
