//! The command line. Each command has a file that parses its flags, calls the rest of the crate and
//! prints the result. `commands.rs` lists them all.

mod adapter;
mod answer;
mod audit;
mod background;
mod check;
mod clean;
mod commands;
mod completions;
mod demo;
mod detach;
mod doctor;
mod eject;
mod engine_flags;
mod entry;
mod exit;
mod flags;
mod foreground;
mod gate_commands;
mod graph;
mod hook;
mod init;
mod input_flags;
mod json_error;
mod json_schemas;
mod list;
mod logs;
mod memory;
mod morning;
mod prompt;
mod report;
mod resume;
mod run;
mod runs;
mod say;
mod schema;
mod select;
mod status;
mod stop;
mod test;
mod ui;
mod worker;

pub use entry::main;
use exit::Exit;
