//! A file for each test runner. Each one registers itself.

mod cargo;
mod excerpt;
mod go;
mod node;
mod python;
mod watch_mode;
mod wrapped_tools;
mod wrapper;

pub use wrapped_tools::run_wrapped_tool;
pub use wrapper::WRAPPER_COMMAND;
