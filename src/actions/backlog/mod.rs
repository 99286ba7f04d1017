//! The `backlog.*` actions. They read a document or run the config's commands, and know no tracker.

mod source;
mod write_back;

mod choose;
mod get;
mod list;
mod offered;
mod pr;
mod remember;
mod replies;
mod report;
mod unfinished;
