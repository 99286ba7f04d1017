//! Editing a Markdown file line by line, so that the other lines stay as people wrote them.

use std::collections::HashMap;
use std::ops::Range;

use super::layout::VaultLanguage;

/// A line as it is in the file.
struct StoredLine<'a> {
    text: &'a str,
    /// The line end, which the last line may lack.
    end: &'a str,
}

fn split_lines(text: &str) -> Vec<StoredLine<'_>> {
    let has_only_carriage_returns = text.contains('\r') && !text.contains('\n');
    let separator = if has_only_carriage_returns {
        '\r'
    } else {
        '\n'
    };
    text.split_inclusive(separator)
        .map(|line| {
            let text = line.trim_end_matches(['\r', '\n']);
            let end = &line[text.len()..];
            StoredLine { text, end }
        })
        .collect()
}

/// Lets `change` edit the lines of `text`. Returns the new text, or `None` if nothing changed.
///
/// A line that was there before keeps its line end. New lines and empty lines get the line end of
/// the first line. `change` may add a string that holds several lines, separated by `\n`.
pub fn edit_lines(text: &str, change: impl FnOnce(&mut Vec<String>)) -> Option<String> {
    let old = split_lines(text);
    let mut lines: Vec<String> = old.iter().map(|line| line.text.to_owned()).collect();
    change(&mut lines);
    if lines.iter().eq(old.iter().map(|line| line.text)) {
        return None;
    }
    let known_ends: HashMap<&str, &str> = old
        .iter()
        .filter(|line| !line.text.is_empty() && !line.end.is_empty())
        .map(|line| (line.text, line.end))
        .collect();
    let default_end = match old.first() {
        Some(first) if !first.end.is_empty() => first.end,
        _ => "\n",
    };
    let mut changed = String::new();
    for line in lines.iter().flat_map(|line| line.split('\n')) {
        changed.push_str(line);
        changed.push_str(known_ends.get(line).unwrap_or(&default_end));
    }
    Some(changed)
}

/// Returns the range of the lines under the first `##` heading that is one of `headings`. If there
/// is no such heading, this adds the first of `headings` at the end.
pub fn find_or_add_section(lines: &mut Vec<String>, headings: &[&str]) -> Range<usize> {
    let is_wanted = |line: &String| {
        line.strip_prefix("## ").is_some_and(|title| {
            headings
                .iter()
                .any(|heading| title.trim().eq_ignore_ascii_case(heading))
        })
    };
    let start = match lines.iter().position(is_wanted) {
        Some(heading) => heading + 1,
        None => {
            lines.push(String::new());
            lines.push(format!("## {}", headings[0]));
            lines.len()
        }
    };
    let length = lines[start..]
        .iter()
        .take_while(|line| !line.starts_with("## ") && !line.starts_with("# "))
        .count();
    start..start + length
}

/// Adds `entry` after the last line of a section, or in its place if that is a placeholder.
pub fn add_to_section(lines: &mut Vec<String>, headings: &[&str], entry: String) {
    let section = find_or_add_section(lines, headings);
    let last_line = section
        .clone()
        .rfind(|index| !lines[*index].trim().is_empty());
    match last_line {
        Some(last) if is_placeholder(&lines[last]) => lines[last] = entry,
        Some(last) => lines.insert(last + 1, entry),
        None => lines.insert(section.start, entry),
    }
}

pub fn is_placeholder(line: &str) -> bool {
    VaultLanguage::ALL
        .iter()
        .any(|language| line.trim() == language.placeholder())
}
