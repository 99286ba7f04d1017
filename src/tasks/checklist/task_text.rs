//! Dividing the lines of one task into its title, its check and its body.

use super::syntax::{TaskLine, is_checkbox_item, strip_trailing_comments};
use crate::util::text;

/// The parts of the text that follows a task's checkbox or bullet.
pub struct TaskText<'a> {
    pub title: String,
    pub check: Option<String>,
    body_lines: Vec<&'a str>,
}

impl<'a> TaskText<'a> {
    /// Reads the text of a list item, whose title may wrap over the lines of its first paragraph.
    /// Returns `None` if the text is empty.
    pub fn from_list_item(text: &'a str) -> Option<Self> {
        let later_lines = text.lines().skip(1);
        let wrapped_lines = later_lines.take_while(|line| !ends_paragraph(line)).count();
        Self::parse(text, 1 + wrapped_lines)
    }

    /// Reads the text of a heading, whose title is one line. Returns `None` if the text is empty.
    pub fn from_heading(text: &'a str) -> Option<Self> {
        Self::parse(text, 1)
    }

    fn parse(text: &'a str, max_title_lines: usize) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let mut lines = text.lines().peekable();

        // The line that has the check is the last line of the title.
        let mut title_parts = Vec::new();
        let mut check = None;
        for line in lines.by_ref().take(max_title_lines).map(TaskLine::parse) {
            title_parts.push(line.text);
            if let Some(command) = line.check {
                check = (!command.is_empty()).then(|| command.to_owned());
                break;
            }
        }

        while let Some(command) = &mut check
            && let Some(line) = lines.next_if(|line| continues_command(command, line))
        {
            let start = command.trim_end_matches('\\').trim_end();
            *command = format!("{start} {}", strip_trailing_comments(line));
        }

        Some(Self {
            title: text::one_line(&title_parts.join(" ")),
            check,
            body_lines: lines.collect(),
        })
    }

    pub fn body(&self) -> String {
        self.body_lines.join("\n").trim_end().to_owned()
    }

    /// Returns whether the body has something that looks like a check, before any nested checkbox.
    pub fn has_check_in_body(&self) -> bool {
        self.body_lines
            .iter()
            .map(|line| line.trim_start())
            .take_while(|line| !is_checkbox_item(line))
            .any(|line| TaskLine::parse(line).check.is_some() || line.starts_with("- verify:"))
    }
}

/// Returns whether a line cannot be part of a wrapped title.
fn ends_paragraph(line: &str) -> bool {
    const BLOCK_STARTS: [&str; 5] = ["```", "~~~", ">", "#", "<!--"];
    let Some(first_word) = line.split_whitespace().next() else {
        return true;
    };
    let is_bullet = ["-", "*", "+"].contains(&first_word);
    let digits = first_word.trim_end_matches(['.', ')']);
    let is_list_number = digits != first_word && digits.parse::<u32>().is_ok();
    is_bullet
        || is_list_number
        || BLOCK_STARTS
            .iter()
            .any(|start| first_word.starts_with(start))
        || first_word.to_lowercase().starts_with("verify:")
}

/// Returns whether a shell operator or a backslash joins `next_line` to `command`.
fn continues_command(command: &str, next_line: &str) -> bool {
    let next_line = strip_trailing_comments(next_line);
    ["&&", "|", "\\"].iter().any(|end| command.ends_with(end))
        || ["&&", "|"].iter().any(|start| next_line.starts_with(start))
}
