//! Runs gates, and keeps what they show. The actions `gates`, `gates.baseline`, `tests.original`
//! and `tests.strict` are built from these parts.

pub mod base;
pub mod clean;
mod launch;
mod other_files;
pub mod records;
mod site;
mod turns;

pub use launch::{GateMode, GateRun};
pub use other_files::{OtherFiles, run_on_other_files};
pub use site::GateSite;
