//! What a terminal adds to plain output: colour, and a width.

use std::io::IsTerminal;
use std::sync::LazyLock;

use console::{Style, Term};

#[derive(Clone, Copy)]
pub enum OutputStream {
    Stdout,
    Stderr,
}

impl OutputStream {
    /// Returns whether the stream goes to a terminal that understands control codes.
    fn is_capable_terminal(self) -> bool {
        static STDOUT: LazyLock<bool> = LazyLock::new(|| is_capable(&std::io::stdout()));
        static STDERR: LazyLock<bool> = LazyLock::new(|| is_capable(&std::io::stderr()));
        match self {
            Self::Stdout => *STDOUT,
            Self::Stderr => *STDERR,
        }
    }
}

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

/// Returns the width of the terminal that progress goes to, or `None` if it goes elsewhere.
pub fn width() -> Option<usize> {
    if !OutputStream::Stderr.is_capable_terminal() {
        return None;
    }
    let (_rows, columns) = Term::stderr().size();
    Some(columns.into())
}

/// Colours the first word of each line, if the stream takes colour.
///
/// Colour is chosen from the finished text, because `text` has to be sanitized first, and that
/// removes all control codes.
pub fn colored(text: &str, stream: OutputStream) -> String {
    let is_turned_off = || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if !stream.is_capable_terminal() || is_turned_off() {
        return text.to_owned();
    }
    let lines: Vec<String> = text.split('\n').map(colored_line).collect();
    lines.join("\n")
}

fn colored_line(line: &str) -> String {
    // Indentation, an item's prefix and a time do not count as the first word.
    let is_prefix = |word: &str| {
        word.is_empty() || word.starts_with(|first: char| first == '[' || first.is_ascii_digit())
    };
    let Some(word) = line.split(' ').find(|word| !is_prefix(word)) else {
        return line.to_owned();
    };
    let style = match word {
        "✓" | "done:" | "pass" => Style::new().green(),
        "✗" | "failed:" | "error:" | "fail" => Style::new().red(),
        "!" | "blocked:" | "paused" | "waiting" | "warning:" | "unscorable" => {
            Style::new().yellow()
        }
        "→" | "●" => Style::new().cyan(),
        "note:" | "hint:" | "files:" => Style::new().dim(),
        "next:" => Style::new().bold(),
        _ => return line.to_owned(),
    };
    let styled = style.force_styling(true).apply_to(word).to_string();
    line.replacen(word, &styled, 1)
}
