//! Proposes a project's gates and its worktree set-up from its CI files and its build files.

mod build_files;
mod commands;
mod node;
mod proposal;
mod python;
mod python_environment;
#[cfg(test)]
mod tests;

pub(super) use proposal::{Proposal, has_build_file, setup_command};
pub(super) use python_environment::PythonEnvironment;
