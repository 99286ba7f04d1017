//! Finds the test and lint commands in a project's CI files.

mod files;
mod jobs;
mod script;

pub(super) use files::find_checks;
pub(super) use script::CiCommand;
