//! Reading one criterion of a rubric: its title, its text and its `Run:` commands.

use std::ops::RangeInclusive;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::comments::without_comments;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;

const MAX_TITLE_CHARS: usize = 80;

/// One thing that must be true of the work.
#[derive(Debug, Clone, PartialEq)]
pub struct Criterion {
    /// The start of the text, which names the criterion in messages.
    pub title: String,
    /// The whole list item, without its number or bullet, and without comments.
    pub text: String,
    /// The commands of the item's `Run:` lines. If there are any, the engine grades the criterion
    /// by their exit codes, and the judge is not asked.
    pub commands: Vec<String>,
}

impl Criterion {
    /// Reads the Markdown of a list item.
    pub(super) fn parse(item: &str) -> Result<Self> {
        // The commands are read from the item as it is, since a command may hold `<!--`.
        let visible = without_comments(item);
        let text = strip_list_marker(&visible);
        let title = read_title(text.lines().next().unwrap_or_default());
        let Some(commands) = read_commands(item) else {
            let message = format!("the `Run:` of \"{title}\" has no command, or more than one");
            return Err(Error::new(ErrorKind::Config, message)
                .hint("Put one command on the same line, or in a code block under it."));
        };
        Ok(Self {
            title,
            text: text.to_owned(),
            commands,
        })
    }
}

/// Removes the bullet, or the number and the `.` or `)` after it.
fn strip_list_marker(item: &str) -> &str {
    let after_digits = item.trim().trim_start_matches(|c: char| c.is_ascii_digit());
    after_digits.get(1..).unwrap_or_default().trim()
}

/// Returns the bold words that start the line, or else the words before the first dash or colon.
fn read_title(first_line: &str) -> String {
    let mut title = first_line;
    if let Some(rest) = first_line.strip_prefix("**")
        && let Some((bold, _)) = rest.split_once("**")
    {
        title = bold;
    } else {
        for separator in [" — ", " – ", " - ", ": "] {
            if let Some((before, _)) = title.split_once(separator) {
                title = before;
            }
        }
    }
    text::truncate(title.trim_end_matches(':'), MAX_TITLE_CHARS)
}

/// Returns the command of each `Run:` line below the item's first line, or `None` if one of them
/// does not have exactly one command.
fn read_commands(item: &str) -> Option<Vec<String>> {
    let lines: Vec<&str> = item.lines().map(str::trim).collect();
    let code_blocks = closed_code_blocks(item);
    let mut commands = Vec::new();
    for (index, line) in lines.iter().enumerate().skip(1) {
        // A `Run:` line inside a code block is only an example.
        if code_blocks.iter().any(|block| block.contains(&index)) {
            continue;
        }
        let command = match after_run_label(line) {
            None => continue,
            Some("") => command_in_code_block(&lines[index + 1..])?,
            Some(rest) => inline_command(rest)?.to_owned(),
        };
        commands.push(command);
    }
    Some(commands)
}

/// Returns the indexes of the lines after the opening fence of each code block. A block that is
/// never closed is left out, so that it cannot hide a command.
fn closed_code_blocks(item: &str) -> Vec<RangeInclusive<usize>> {
    let line_at = |offset: usize| item[..offset].matches('\n').count();
    let mut blocks = Vec::new();
    for (event, range) in Parser::new(item).into_offset_iter() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) = event else {
            continue;
        };
        let block = item[range.clone()].trim_end();
        if block.contains('\n') && (block.ends_with("```") || block.ends_with("~~~")) {
            blocks.push(line_at(range.start) + 1..=line_at(range.start + block.len()));
        }
    }
    blocks
}

/// Returns the rest of a line that starts with `Run:`, which may be a bullet and may be bold.
fn after_run_label(line: &str) -> Option<&str> {
    let (label, rest) = line.split_once([':', '：'])?;
    let label = label.trim_matches(['-', '*', '+', '_', ' ']);
    let rest = rest.trim_start_matches("**").trim();
    label.eq_ignore_ascii_case("run").then_some(rest)
}

/// Returns the code span that starts `text`, or all of `text` if it does not start with one.
fn inline_command(text: &str) -> Option<&str> {
    let after_backticks = text.trim_start_matches('`');
    let backticks = &text[..text.len() - after_backticks.len()];
    if backticks.is_empty() {
        return Some(text);
    }
    let (code, rest) = after_backticks.split_once(backticks)?;
    let command = code.trim();
    // With a second code span on the line, nobody can tell which of them is the command.
    (!command.is_empty() && !rest.contains('`')).then_some(command)
}

/// Returns the script in the fenced code block that starts `lines`, after any blank lines.
fn command_in_code_block(lines: &[&str]) -> Option<String> {
    let is_fence = |line: &str| line.starts_with("```");
    let mut lines = lines.iter().copied().skip_while(|line| line.is_empty());
    if !is_fence(lines.next()?) {
        return None;
    }
    let code: Vec<&str> = lines.take_while(|line| !is_fence(line)).collect();
    let script = code.join("\n");
    let script = script.trim();
    if script.is_empty() {
        None
    } else if script.contains('\n') {
        // Without `set -e`, only the exit code of the last line would count.
        Some(format!("set -e\n{script}"))
    } else {
        Some(script.to_owned())
    }
}
