//! Recognising checkboxes, checks and comments in one line of a checklist.

/// A pair of brackets at the start of a line, after any bullet, number or `#`.
pub struct Checkbox<'a> {
    /// The text between the brackets.
    pub symbol: &'a str,
    /// The offset of `symbol` in the line.
    pub symbol_offset: usize,
    /// The text after the closing bracket, and after the `*` with which some tools mark an optional
    /// task.
    pub rest: &'a str,
    /// The offset of `rest` in the line.
    pub rest_offset: usize,
}

impl<'a> Checkbox<'a> {
    /// Reads a checkbox that holds at most one character and is followed by a space. `[1]` is a
    /// footnote, not a checkbox.
    pub fn parse(line: &'a str) -> Option<Self> {
        Self::parse_any_brackets(line).filter(|checkbox| {
            checkbox.symbol.chars().count() <= 1
                && !checkbox.symbol.contains(char::is_numeric)
                && checkbox.rest.starts_with([' ', '\t'])
        })
    }

    fn parse_any_brackets(text: &'a str) -> Option<Self> {
        let after_bracket = text
            .trim_start_matches(|c: char| c.is_ascii_digit() || "#-*+.) \t".contains(c))
            .strip_prefix('[')?;
        let (symbol, rest) = after_bracket.split_once(']')?;
        let unstarred = ["*", "\\*"].iter().find_map(|star| rest.strip_prefix(star));
        let rest = unstarred.unwrap_or(rest);
        Some(Self {
            symbol,
            symbol_offset: text.len() - after_bracket.len(),
            rest,
            rest_offset: text.len() - rest.len(),
        })
    }
}

/// Returns whether a block that has no valid checkbox was probably meant to have one, as in
/// `- [ ]Title`. Empty brackets before `(` are a link.
pub fn has_mistyped_checkbox(block: &str) -> bool {
    Checkbox::parse_any_brackets(block).is_some_and(|brackets| {
        brackets.symbol.trim().is_empty()
            && !brackets.rest.trim().is_empty()
            && !brackets.rest.starts_with('(')
    })
}

/// Returns whether the line looks like a list item that has a checkbox.
pub fn is_checkbox_item(line: &str) -> bool {
    let is_list_marker = |c: char| c.is_ascii_digit() || "-*+".contains(c);
    line.trim_start().starts_with(is_list_marker) && Checkbox::parse(line).is_some()
}

/// Removes the HTML comments at the end of a line, and the spaces at both of its ends.
pub fn strip_trailing_comments(mut line: &str) -> &str {
    while let Some(unclosed) = line.trim_end().strip_suffix("-->")
        && let Some(start) = unclosed.rfind("<!--")
    {
        line = &line[..start];
    }
    line.trim()
}

/// One line of a task, without its trailing comments.
pub struct TaskLine<'a> {
    /// The text before `| verify:`, or all of it.
    pub text: &'a str,
    /// The text after `| verify:`.
    pub check: Option<&'a str>,
}

impl<'a> TaskLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let line = strip_trailing_comments(line);
        for (bar, _) in line.match_indices('|') {
            if let Some((label, command)) = line[bar + 1..].split_once(':')
                && label.trim().eq_ignore_ascii_case("verify")
            {
                return Self {
                    text: line[..bar].trim(),
                    check: Some(strip_backticks(command.trim())),
                };
            }
        }
        Self {
            text: line,
            check: None,
        }
    }
}

/// Removes backticks around a whole command. They are Markdown, not a substitution for the shell.
fn strip_backticks(command: &str) -> &str {
    command
        .strip_prefix('`')
        .and_then(|rest| rest.strip_suffix('`'))
        .filter(|inner| !inner.contains('`'))
        .unwrap_or(command)
}
