//! Looks for the program that a shell command starts.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::cli::gate_commands::CommandRunner;
use crate::process::ProcessEnd;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

/// The time limit for a command that only asks a program something, such as its version.
pub(super) const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Checks that the program of a command exists, and returns the command in a short form.
///
/// `shell` makes the command line of the shell that will run it, which has commands of its own.
pub(super) fn find_program(
    command: &str,
    shell: fn(&str) -> Vec<OsString>,
    root: &Path,
    runner: &CommandRunner,
) -> Result<String> {
    let shown = format!("`{}`", text::subject_line(command));
    let Some(program) = plain_program_name(command) else {
        return Ok(shown);
    };
    let mut argv = shell("command -v \"$0\"");
    argv.push(program.into());
    let lookup = runner.run(argv, root, QUERY_TIMEOUT);
    if lookup.is_ok_and(|process| process.end == ProcessEnd::Exited(0)) {
        return Ok(shown);
    }
    let message = format!("{shown} needs `{program}`, which is not there");
    Err(Error::new(ErrorKind::MissingProgram, message).hint("Install it, or put it on PATH."))
}

/// Returns the first word of a command after any `NAME=VALUE`. Returns `None` if that word uses
/// shell syntax, since it cannot be looked up then.
fn plain_program_name(command: &str) -> Option<&str> {
    let word = command
        .split_whitespace()
        .find(|word| !word.contains('='))?;
    let is_plain = |c: char| c.is_alphanumeric() || "._-/+".contains(c);
    word.chars().all(is_plain).then_some(word)
}
