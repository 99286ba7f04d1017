//! loopcraft runs coding agents unattended. Its interface is the command line, the workflow language and the
//! files it keeps; this library exports only the program's entry point. `docs/architecture.md` is the map.

mod actions;
mod adapters;
mod agents;
mod backlog;
mod check;
mod checklist;
mod cli;
mod config;
mod definition;
mod duration;
mod error;
mod evidence;
mod fault;
mod files;
#[cfg(feature = "temporal")]
mod fleet;
mod git;
mod globs;
mod hooks;
mod journal;
mod json;
mod limits;
mod machine;
mod process;
mod rehearsal;
mod rubric;
mod runner;
mod schema;
mod secrets;
mod steps;
mod template;
mod text;
mod vault;
mod view;

pub use cli::main;
