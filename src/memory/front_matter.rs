//! Reading and changing single fields of a note's front matter, line by line.
//!
//! A YAML parser would be too slow for a search, which reads every note. It would also lose the
//! comments and the layout when a note is written back.

use std::collections::HashSet;

use crate::util::json::Json;

/// Returns the value on the same line as `key`, without its quotes or a trailing comment.
pub fn read_field(front_matter: &str, key: &str) -> Option<String> {
    let value = front_matter
        .lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?
        .trim();
    let mut json_strings = serde_json::Deserializer::from_str(value).into_iter::<String>();
    if let Some(Ok(unquoted)) = json_strings.next() {
        return Some(unquoted);
    }
    let uncommented = value.split_once(" #").map_or(value, |(before, _)| before);
    Some(uncommented.trim().trim_matches(['"', '\'']).to_owned())
}

/// Returns all the text of the value of `key`, over however many lines it goes.
pub fn value_text<'a>(front_matter: &'a str, key: &str) -> &'a str {
    let mut start = None;
    let mut end = 0;
    for line in front_matter.split_inclusive('\n') {
        match start {
            None if line
                .strip_prefix(key)
                .is_some_and(|rest| rest.starts_with(':')) =>
            {
                start = Some(end + key.len() + 1);
            }
            Some(_) if !is_continuation(line) => break,
            _ => {}
        }
        end += line.len();
    }
    &front_matter[start.unwrap_or(end)..end]
}

fn is_continuation(line: &str) -> bool {
    line.starts_with([' ', '-', ']'])
}

/// Returns the front matter with only the first value of each key. When git merges two branches'
/// versions of a note, it keeps the lines of both.
pub fn without_repeated_keys(front_matter: &str) -> String {
    let mut keys = HashSet::new();
    let mut is_kept = true;
    let lines = front_matter.split_inclusive('\n').filter(|line| {
        if !is_continuation(line) {
            is_kept = line.split_once(':').is_none_or(|(key, _)| keys.insert(key));
        }
        is_kept
    });
    lines.collect()
}

/// Sets a field in the lines of a note, and keeps the comment after its old value. It does nothing
/// if the note has no front matter.
pub fn set_field(lines: &mut Vec<String>, key: &str, value: &str) {
    let mut delimiters = (0..lines.len()).filter(|index| lines[*index].trim_end() == "---");
    let Some(end) = delimiters.nth(1) else {
        return;
    };
    let Some(index) = find_key(&lines[..end], key) else {
        lines.insert(end, format!("{key}: {value}"));
        return;
    };
    let line = format!("{key}: {value}{}", trailing_comment(&lines[index]));
    let continuation_lines = lines[index + 1..end]
        .iter()
        .take_while(|line| is_continuation(line))
        .count();
    lines.splice(index..=index + continuation_lines, [line]);
}

/// Adds to the list under `key` each of `values` that is not among its `current` ones.
pub fn extend_list(lines: &mut Vec<String>, key: &str, current: &[String], values: &[String]) {
    let added = values.iter().filter(|value| !current.contains(value));
    // A list that has an item on each line grows by lines, so that it keeps its comments.
    if let Some(index) = find_key(lines, key)
        && let Some(indent) = lines.get(index + 1).and_then(|line| list_item_indent(line))
    {
        let items: Vec<String> = added
            .map(|value| format!("{indent}- {}", Json::from(value.as_str())))
            .collect();
        lines.splice(index + 1..index + 1, items);
    } else {
        let list: Json = current.iter().chain(added).map(String::as_str).collect();
        set_field(lines, key, &list.to_string());
    }
}

fn find_key(lines: &[String], key: &str) -> Option<usize> {
    let start = format!("{key}:");
    lines.iter().position(|line| line.starts_with(&start))
}

/// Returns the spaces before the dash if `line` is an item of a list.
fn list_item_indent(line: &str) -> Option<&str> {
    let (indent, _) = line.split_once("- ")?;
    indent.trim().is_empty().then_some(indent)
}

/// Returns the comment that ends `line`, with the spaces before it. A `#` that comes before a
/// closing quote or bracket is part of the value.
fn trailing_comment(line: &str) -> &str {
    match line.rfind(" #") {
        Some(start) if !line[start..].contains(['"', ']']) => {
            let value_end = line[..start].trim_end().len();
            &line[value_end..]
        }
        _ => "",
    }
}
