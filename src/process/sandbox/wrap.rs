//! Puts this system's sandbox program in front of a command, and recognises its own failures.

use std::ffi::OsString;
use std::path::Path;

use super::confinement::Confinement;
use super::{bubblewrap, seatbelt};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

const IS_MACOS: bool = cfg!(target_os = "macos");

/// Returns the command line that runs `argv` in the sandbox.
pub fn wrap(
    confinement: &Confinement,
    argv: &[OsString],
    working_folder: &Path,
) -> Result<Vec<OsString>> {
    let prefix = if IS_MACOS {
        seatbelt::prefix(confinement, working_folder)?
    } else {
        bubblewrap::prefix(confinement, working_folder)?
    };
    Ok([&prefix, argv].concat())
}

/// Returns an error if the `output` of a failed process shows that its command never started. Such
/// a failure must not count as the command's, which a workflow may even expect.
pub fn setup_failure(output: &str) -> Option<Error> {
    let program = if IS_MACOS { "sandbox-exec" } else { "bwrap" };
    let cause = output.strip_prefix(program)?.strip_prefix(": ")?;
    let missing = cause
        .strip_prefix("execvp ")
        .and_then(|rest| rest.trim_end().strip_suffix(": No such file or directory"));
    Some(match missing {
        Some(name) => {
            let message = format!("there is no program `{name}` in the sandbox");
            Error::new(ErrorKind::MissingProgram, message).hint("Install it, or put it on PATH.")
        }
        None => unusable(&text::one_line(output)),
    })
}

/// Returns the error for a sandbox that does not work, with what to install.
pub(super) fn unusable(cause: &str) -> Error {
    let remedy = if IS_MACOS {
        "It needs /usr/bin/sandbox-exec, and cannot start inside another sandbox."
    } else {
        "Install bubblewrap 0.11 or later, with `apt install bubblewrap` or `dnf install \
         bubblewrap`. It needs user namespaces, which Ubuntu and most containers restrict."
    };
    let message = format!("the sandbox does not work here: {cause}");
    Error::new(ErrorKind::Sandbox, message)
        .hint(format!("{remedy} To go on without it, pass --no-sandbox."))
}
