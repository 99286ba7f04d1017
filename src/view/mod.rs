//! Everything that a person sees, derived from journal events.

pub mod dry_run;
pub mod findings;
pub mod graph;
mod live;
pub mod logs;
mod markup;
pub mod progress;
pub mod report;
pub mod summary;
mod terminal;
pub mod watch;

use std::io::Write;

use crate::util::error::Error;
use crate::util::{secrets, text};

/// A result. A closed pipe or a terminal that has gone is no reason to stop a run.
pub fn out(line: impl AsRef<str>) {
    let _ = writeln!(
        std::io::stdout().lock(),
        "{}",
        terminal::painted(&safe(line.as_ref()), terminal::Stream::Out)
    );
}

pub fn out_json(value: &impl serde::Serialize) {
    let mut value = serde_json::to_value(value).unwrap_or_default();
    secrets::mask_json(&mut value);
    let _ = writeln!(std::io::stdout().lock(), "{value}");
}

/// Progress or a diagnostic.
pub fn err(line: impl AsRef<str>) {
    let _ = std::io::stderr().write_all(
        format!(
            "{}\n",
            terminal::painted(&safe(line.as_ref()), terminal::Stream::Err)
        )
        .as_bytes(),
    );
}

pub fn problem(problem: &Error) {
    err(format!("error: {}", problem.message));
    problem
        .hint
        .iter()
        .for_each(|hint| err(format!("hint: {hint}")));
}

/// Masked again afterwards, since taking colours out can join the halves of a secret.
fn safe(line: &str) -> String {
    secrets::mask(&text::printable(&secrets::mask(line)))
}

/// Rows with their columns lined up.
pub fn table(rows: &[Vec<String>]) -> String {
    use unicode_width::UnicodeWidthStr;
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A path from the current folder, where it is under it.
pub fn near(path: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    std::path::Path::new(path)
        .strip_prefix(here)
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .map_or_else(|| path.to_owned(), |rest| rest.display().to_string())
}

/// Text with its paths from the current folder, where they are under it.
fn with_near_paths(text: &str) -> String {
    std::env::current_dir().map_or_else(
        |_| text.to_owned(),
        |here| text.replace(&format!(" {}/", here.display()), " "),
    )
}
