//! The object `{"error": {"kind", "message", "hint"}}` that a failed command prints with `--json`.

use std::ffi::OsString;

use serde_json::json;

use crate::util::error::{Error, ErrorKind};
use crate::util::text;
use crate::view;

/// Another program reads the stdout of these commands, and expects only its own protocol there.
const PROTOCOL_COMMANDS: [&str; 2] = ["hook", "adapter"];
/// The names of the commands that loopcraft starts for itself begin with this.
const HIDDEN_COMMAND_PREFIX: &str = "__";

/// Prints `error` on stdout if the command was given `--json` and has printed no result yet.
pub fn print_if_requested(error: &Error) {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if asks_for_json(&arguments) && !view::has_printed_json() {
        view::print_json(&json!({ "error": error }));
    }
}

/// Prints a usage error, or the help that was asked for, and ends the process as clap does.
pub fn exit_with_clap_error(error: clap::Error) -> ! {
    if error.use_stderr() {
        print_if_requested(&usage_error(&error));
    }
    error.exit()
}

/// Converts clap's error, whose first paragraph is the cause and whose others are advice.
fn usage_error(error: &clap::Error) -> Error {
    let rendered = text::printable(&error.to_string());
    let rendered = rendered.strip_prefix("error: ").unwrap_or(&rendered).trim();
    match rendered.split_once("\n\n") {
        Some((cause, advice)) => Error::new(ErrorKind::Usage, cause).hint(advice.trim()),
        None => Error::new(ErrorKind::Usage, rendered),
    }
}

/// Looks for `--json` in the words as they were typed. The parsed flags will not do, because a
/// command can fail before they are known: the flags of `run` depend on a workflow that must be
/// found and checked first.
fn asks_for_json(arguments: &[OsString]) -> bool {
    let mut words = arguments
        .iter()
        .map(|argument| argument.to_string_lossy())
        .peekable();
    let has_own_protocol = words.peek().is_some_and(|command| {
        PROTOCOL_COMMANDS.contains(&command.as_ref()) || command.starts_with(HIDDEN_COMMAND_PREFIX)
    });
    if has_own_protocol {
        return false;
    }
    while let Some(word) = words.next() {
        match word.as_ref() {
            "--" => return false,
            "--json" => return true,
            // The word after `--ROLE-arg` is for the agent, even if it looks like one of our flags.
            flag if flag.starts_with("--") && flag.ends_with("-arg") && !flag.contains('=') => {
                words.next();
            }
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asks(line: &str) -> bool {
        asks_for_json(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn json_counts_only_as_a_flag_of_loopcraft_itself() {
        assert!(asks("run task Go --json"));
        assert!(asks("resume --worker-arg -v --json"));
        assert!(!asks("run task Go --worker-arg --json"));
        assert!(!asks("say -- --json"));
    }

    #[test]
    fn commands_with_a_protocol_never_print_the_object() {
        assert!(!asks("adapter github list --json"));
        assert!(!asks("hook stop --json"));
        assert!(!asks("__item folder --json"));
    }
}
