//! The `backlog.*` actions. They read a document or run the config's commands, and know no tracker.

mod adapter;
mod source;
mod write_back;

mod choose;
mod get;
mod list;
mod pr;
mod remember;
mod report;
mod unfinished;
