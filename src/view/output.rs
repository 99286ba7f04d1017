//! Writing to stdout and stderr, with secrets masked.
//!
//! A failed write is ignored: a closed pipe or a terminal that has gone is no reason to stop a run.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::terminal::{self, OutputStream};
use crate::util::error::Error;
use crate::util::{secrets, text};

static HAS_PRINTED_JSON: AtomicBool = AtomicBool::new(false);

/// The form in which a command prints its result.
#[derive(Clone, Copy, PartialEq)]
pub enum OutputFormat {
    Text,
    Json,
}

impl OutputFormat {
    /// Converts the value of a `--json` flag.
    pub fn json_if(json_flag: bool) -> Self {
        if json_flag { Self::Json } else { Self::Text }
    }
}

/// Prints a command's result on stdout.
pub fn print(text: impl AsRef<str>) {
    let text = terminal::colored(&sanitize(text.as_ref()), OutputStream::Stdout);
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

/// Prints a command's whole result on stdout, as one line of JSON.
pub fn print_json(value: &impl Serialize) {
    HAS_PRINTED_JSON.store(true, Ordering::Relaxed);
    print_json_line(value);
}

/// Returns whether the command has printed its result as JSON, so that nothing may follow it.
pub fn has_printed_json() -> bool {
    HAS_PRINTED_JSON.load(Ordering::Relaxed)
}

/// Prints one line of a stream of JSON lines on stdout. More lines, or an error, may follow it.
pub fn print_json_line(value: &impl Serialize) {
    let mut value = serde_json::to_value(value).unwrap_or_default();
    secrets::mask_json(&mut value);
    let _ = writeln!(std::io::stdout().lock(), "{value}");
}

/// Prints progress or a diagnostic on stderr.
pub fn eprint(text: impl AsRef<str>) {
    // Stderr has no buffer. With a single write, the lines of several processes do not mix.
    let line = terminal::colored(&sanitize(text.as_ref()), OutputStream::Stderr) + "\n";
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Prints an error and its hint on stderr.
pub fn print_error(error: &Error) {
    eprint(format!("error: {}", error.message));
    if let Some(hint) = &error.hint {
        eprint(format!("hint: {hint}"));
    }
}

/// Masks secrets, and removes everything that could control a terminal.
pub fn sanitize(text: &str) -> String {
    // The text is masked twice, since removing a colour code can join the halves of a secret.
    secrets::mask(&text::printable(&secrets::mask(text)))
}
