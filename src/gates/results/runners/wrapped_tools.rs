//! The start of a wrapper's process. `wrapper/` explains what a wrapper is.

use std::ffi::OsString;

use super::wrapper::WrappedCall;
use super::{cargo, go};
use crate::util::error::Result;

/// Runs the tool that a wrapper's script stands for, and returns the code to exit with.
pub fn run_wrapped_tool(words: &[OsString]) -> Result<i32> {
    let call = WrappedCall::parse(words)?;
    match call.tool.to_str().filter(|_| call.is_for_project()) {
        Some(cargo::TOOL) => cargo::run_wrapped(&call),
        Some(go::TOOL) => go::run_wrapped(&call),
        _ => call.run_unobserved(),
    }
}
