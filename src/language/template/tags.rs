//! Finds the tags of a template, and so tells its code from its plain text.

use std::ops::Range;

/// The text of a template or of a guard. The same text means different things in each.
#[derive(Debug, Clone, Copy)]
pub enum TemplateSource<'a> {
    /// Plain text with `{{ }}` and `{% %}` tags in it.
    Template(&'a str),
    /// One expression, as in a state's `if`. It needs no braces.
    Guard(&'a str),
}

impl<'a> TemplateSource<'a> {
    pub fn text(self) -> &'a str {
        match self {
            Self::Template(text) | Self::Guard(text) => text,
        }
    }

    /// Returns the parts that are code: each tag of a template, or the whole of a guard.
    pub fn code(self) -> Vec<&'a str> {
        match self {
            Self::Template(text) => tags(text).into_iter().map(|tag| &text[tag]).collect(),
            Self::Guard(text) => vec![text],
        }
    }
}

/// Returns whether rendering could change the text.
pub fn is_template(source: &str) -> bool {
    ["{{", "{%", "{##"]
        .iter()
        .any(|opener| source.contains(opener))
}

/// Returns the place of each `{{ }}` and `{% %}`, with its delimiters. Comments and raw blocks are
/// left out, and a tag that is never closed reaches to the end of the source.
///
/// For a template that parses, this must find exactly the tags that MiniJinja does. A tag that is
/// missed here is also missed by the analysis of what the template reads.
pub fn tags(source: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut position = 0;
    while let Some(offset) = source[position..].find('{') {
        let start = position + offset;
        let rest = &source[start..];
        let length = if rest.starts_with("{##") {
            comment_length(rest)
        } else if let Some(length) = raw_block_length(rest) {
            length
        } else if let Some(length) = tag_length(rest) {
            found.push(start..start + length);
            length
        } else {
            1
        };
        position = start + length;
    }
    found
}

/// Returns the length of the comment that `text` starts with.
fn comment_length(text: &str) -> usize {
    let after_comment = text["{##".len()..]
        .split_once("##}")
        .map_or("", |(_, after)| after);
    text.len() - after_comment.len()
}

/// If `text` starts with `{% raw %}`, returns the length up to the end of its `{% endraw %}`.
fn raw_block_length(text: &str) -> Option<usize> {
    let body = strip_keyword_tag(text, "raw")?;
    let after_block = body
        .match_indices("{%")
        .find_map(|(start, _)| strip_keyword_tag(&body[start..], "endraw"))
        .unwrap_or_default();
    Some(text.len() - after_block.len())
}

/// If `text` starts with `{% keyword %}`, returns what follows that tag.
fn strip_keyword_tag<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    statement_body(text)?
        .strip_prefix(keyword)
        .and_then(strip_statement_end)
}

/// If `text` starts with `{%`, returns the rest from the statement's first word on.
fn statement_body(text: &str) -> Option<&str> {
    let body = text.strip_prefix("{%")?;
    Some(body.trim_start_matches(['-', '+']).trim_start())
}

/// If the statement ends at the start of `text`, returns what follows its `%}`.
fn strip_statement_end(text: &str) -> Option<&str> {
    text.trim_start()
        .trim_start_matches(['-', '+'])
        .strip_prefix("%}")
}

/// If `text` starts with `{{` or `{%`, returns the length of that tag.
fn tag_length(text: &str) -> Option<usize> {
    let (opener, code) = text.split_at_checked(2)?;
    let closer = match opener {
        "{{" => "}}",
        "{%" => "%}",
        _ => return None,
    };
    Some(match find_closer(code, closer) {
        Some(code_length) => opener.len() + code_length + closer.len(),
        None => text.len(),
    })
}

/// Returns the position of the first `closer` that is outside all strings and brackets.
fn find_closer(code: &str, closer: &str) -> Option<usize> {
    let mut open_quote = None;
    let mut is_escaped = false;
    let mut depth = 0;
    for (position, character) in code.char_indices() {
        match (open_quote, character) {
            (Some(_), _) if is_escaped || character == '\\' => is_escaped = !is_escaped,
            (Some(quote), _) if character == quote => open_quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => open_quote = Some(character),
            (None, '}' | '%') if depth <= 0 && code[position..].starts_with(closer) => {
                return Some(position);
            }
            (None, '{' | '[' | '(') => depth += 1,
            (None, '}' | ']' | ')') => depth -= 1,
            (None, _) => {}
        }
    }
    None
}

/// A tag that includes, imports or extends a file.
pub(super) struct IncludeTag<'a> {
    /// The quoted name that the tag starts with, or `None` if the name is computed.
    pub name: Option<&'a str>,
    /// Whether the tag can load no file but `name`. It can in `{% include "a" if x else "b" %}`.
    pub is_exact: bool,
    pub range: Range<usize>,
}

pub(super) fn include_tags(source: &str) -> Vec<IncludeTag<'_>> {
    // Most texts have no statement, and this test is faster than finding their tags.
    if !source.contains("{%") {
        return Vec::new();
    }
    tags(source)
        .into_iter()
        .filter_map(|range| include_tag(source, range))
        .collect()
}

fn include_tag(source: &str, range: Range<usize>) -> Option<IncludeTag<'_>> {
    const OPTION_WORDS: [&str; 4] = ["ignore", "with", "as", "import"];
    let body = statement_body(&source[range.clone()])?;
    let argument = ["include", "import", "from", "extends"]
        .iter()
        .find_map(|keyword| body.strip_prefix(keyword))?
        .trim_start();
    let quoted = ['"', '\'']
        .iter()
        .find_map(|quote| argument.strip_prefix(*quote)?.split_once(*quote))
        .map(|(name, after)| (name, after.trim_start()))
        .filter(|(_, after)| !after.starts_with(['~', '+', '|']));
    let is_exact = quoted.is_some_and(|(name, after)| {
        let is_whole_expression = strip_statement_end(after).is_some()
            || OPTION_WORDS.iter().any(|word| after.starts_with(word));
        is_whole_expression && !name.contains('\\')
    });
    Some(IncludeTag {
        name: quoted.map(|(name, _)| name),
        is_exact,
        range,
    })
}

/// Returns the name of each file that a template includes or imports, with the place of its tag.
/// The name is `None` if it is computed.
pub fn included_files(source: &str) -> Vec<(Option<&str>, Range<usize>)> {
    include_tags(source)
        .into_iter()
        .map(|tag| (tag.name, tag.range))
        .collect()
}

/// If the template is one `{{ expression }}` and nothing else, returns that expression.
pub(super) fn sole_expression(source: &str) -> Option<&str> {
    let inner = source
        .trim_end_matches('\n')
        .strip_prefix("{{")?
        .strip_suffix("}}")?;
    if find_closer(&source[2..], "}}") != Some(inner.len()) {
        return None;
    }
    let inner = inner.strip_prefix('-').unwrap_or(inner);
    Some(inner.strip_suffix('-').unwrap_or(inner))
}

/// Returns a guard's expression, without the braces that a user may have put around it.
pub(super) fn guard_expression(source: &str) -> &str {
    sole_expression(source.trim()).unwrap_or(source)
}
