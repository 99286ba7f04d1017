//! Looks for the program that a shell command starts.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::cli::gate_commands::CommandRunner;
use crate::config::CONFIG_FILE;
use crate::process::{self, ProcessEnd};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

/// The time limit for a command that only asks a program something, such as its version.
pub(super) const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
/// The programs whose first operand is a script.
const INTERPRETERS: [&str; 8] = [
    "sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl",
];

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

/// Checks the program of an adapter's command, and the script that it is given to run.
pub(super) fn find_adapter(command: &str, root: &Path, runner: &CommandRunner) -> Result<String> {
    let shown = format!("`{}`", text::subject_line(command));
    let words = shlex::split(command).unwrap_or_default();
    let mut words = words
        .iter()
        .filter(|word| !word.contains('=') && !word.starts_with('-'));
    let script = match words.next().map(String::as_str) {
        Some(program) if INTERPRETERS.contains(&program) => words.next().map(String::as_str),
        Some(program) if program.contains('/') => Some(program),
        _ => None,
    };
    let is_plain_path =
        |word: &&str| word.contains(['/', '.']) && !word.contains([' ', '$', '~', '(']);
    if let Some(script) = script.filter(is_plain_path)
        && !root.join(script).exists()
    {
        let message = format!("{shown} needs the script {script}, which is not there");
        return Err(Error::new(ErrorKind::NotFound, message).hint(format!(
            "Put it back, or correct the command in {CONFIG_FILE}."
        )));
    }
    find_program(command, process::shell_argv, root, runner)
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
