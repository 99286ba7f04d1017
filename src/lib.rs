//! loopcraft runs coding agents unattended. Its interface is the command line, the workflow language and the
//! files it keeps; this library exports only the program's entry point. `docs/architecture.md` is the map.

mod actions;
mod agents;
mod cli;
mod config;
mod engine;
#[cfg(feature = "temporal")]
mod fleet;
mod forges;
mod gates;
mod git;
mod journal;
mod language;
mod machine;
mod memory;
mod process;
mod run;
mod session;
mod simulate;
mod steps;
mod tasks;
mod ui;
mod util;
mod view;
mod workspace;

pub use cli::main;
