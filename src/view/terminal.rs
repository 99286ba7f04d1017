//! Colour and width. A line is painted by its first word, after all that could steer a terminal has been taken out of it.

use std::io::IsTerminal;
use std::sync::LazyLock;

use console::{Style, Term};

#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

static IS_LIVE: LazyLock<[bool; 2]> = LazyLock::new(|| {
    let is_capable = std::env::var_os("TERM").is_some_and(|kind| kind != "dumb");
    [
        std::io::stdout().is_terminal(),
        std::io::stderr().is_terminal(),
    ]
    .map(|is_terminal| is_terminal && is_capable)
});

/// `None` unless progress goes to a terminal.
pub fn width() -> Option<usize> {
    IS_LIVE[Stream::Err as usize].then(|| usize::from(Term::stderr().size().1))
}

pub fn painted(text: &str, stream: Stream) -> String {
    if !IS_LIVE[stream as usize]
        || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
    {
        return text.to_owned();
    }
    let paint = |line: &str| {
        let is_prefix = |word: &&str| {
            word.is_empty()
                || word.starts_with('[')
                || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let word = line
            .split(' ')
            .find(|word| !is_prefix(word))
            .unwrap_or_default();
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
        line.replacen(
            word,
            &style.force_styling(true).apply_to(word).to_string(),
            1,
        )
    };
    text.split('\n').map(paint).collect::<Vec<_>>().join("\n")
}
