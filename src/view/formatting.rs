//! Small pieces of formatting that several views share.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use crate::language::definition::Ending;
use crate::util::ids::ItemPath;
use crate::util::text;

const COLUMN_GAP: usize = 2;

/// Returns the rows as lines, with their columns lined up.
pub fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; columns];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line += cell;
            line += &" ".repeat(width + COLUMN_GAP - cell.width());
        }
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

/// Returns a path relative to the current folder if it is inside it, and unchanged otherwise.
pub fn relative_path(path: &str) -> String {
    let current_folder = std::env::current_dir().unwrap_or_default();
    match Path::new(path).strip_prefix(current_folder) {
        Ok(relative) if !relative.as_os_str().is_empty() => relative.display().to_string(),
        _ => path.to_owned(),
    }
}

/// Makes each path in `text` that is inside the current folder relative to it.
pub fn with_relative_paths(text: &str) -> String {
    match std::env::current_dir() {
        Ok(folder) => text.replace(&format!(" {}/", folder.display()), " "),
        Err(_) => text.to_owned(),
    }
}

/// Formats a time in this machine's time zone, by a `strftime` pattern.
pub fn local_time(time: Timestamp, pattern: &str) -> String {
    let zoned = time.to_zoned_datetime(TimeZone::system());
    zoned.strftime(pattern).to_string()
}

/// Puts the item in front of each line, so that items that run side by side can be told apart.
pub fn with_item_prefix(item: Option<&ItemPath>, text: &str) -> String {
    match item {
        Some(item) => text::indent(text, &format!("[{item}] ")),
        None => text.to_owned(),
    }
}

/// Returns the word for how a run ended. A child run has no ending if it gave its caller an error.
pub fn ending_name(ending: Option<Ending>) -> String {
    match ending {
        Some(ending) => ending.to_string(),
        None => "error".into(),
    }
}
