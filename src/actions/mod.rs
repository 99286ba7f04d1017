//! The actions that a `use` state can name. Each does one thing, and is declared in its own file.
//!
//! To add an action, copy a small one such as `file/read.rs`, and add a `mod` line for the new
//! file. [`definition::ActionDefinition`] explains the parts. The tests then ask for a row in
//! `docs/actions.md`, and for `schemas/workflow.json` to be written again.

mod adapter;
mod definition;
mod fields;
mod prelude;
mod registry;
mod result;

mod backlog;
mod checklist;
mod checks;
mod file;
mod git;
mod items;
mod pull;
mod run;
mod vault;
mod work;

pub use checks::select_rubrics;
pub use registry::{dry_run, perform};
