//! Helpers for Markdown files of any kind.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A Markdown document, divided where its front matter ends.
pub struct MarkdownParts<'a> {
    /// The text between the two `---` lines at the top. It is empty if there are no such lines.
    pub front_matter: &'a str,
    pub body: &'a str,
}

/// Splits a document. Returns `None` if its front matter is opened and never closed.
pub fn split_front_matter(source: &str) -> Option<MarkdownParts<'_>> {
    let is_delimiter = |line: &str| line.trim_end() == "---";
    let rest = match source.trim_start().split_once('\n') {
        Some((first_line, rest)) if is_delimiter(first_line) => rest,
        _ => {
            return Some(MarkdownParts {
                front_matter: "",
                body: source,
            });
        }
    };
    let mut offset = 0;
    for line in rest.split_inclusive('\n') {
        if is_delimiter(line) {
            return Some(MarkdownParts {
                front_matter: &rest[..offset],
                body: &rest[offset + line.len()..],
            });
        }
        offset += line.len();
    }
    None
}

/// Matches a word. A code span in it may have spaces.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:`[^`]+`|\S)+").expect("the pattern is valid"));
/// Matches a word that is only a code span, with its punctuation.
static CODE_SPAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\(?`[^`]+`[.,;:)]*$").expect("the pattern is valid"));

/// Returns one line in a form that a code host shows as it is: with no markup other than code spans,
/// no link, mention or reference, and no command such as GitLab's `/merge`.
pub fn escape(line: &str) -> String {
    WORD.replace_all(line, |word: &Captures| escape_word(&word[0]))
        .into_owned()
}

fn escape_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || ".,;:/-()'\"?=+".contains(c);
    let lowercase = word.to_lowercase();
    let has_link = ["//", "www.", "gh-"]
        .iter()
        .any(|start| lowercase.contains(start));
    // GitLab takes `!1` and `%1` for references.
    let is_all_plain = word
        .trim_end_matches(['!', '%', '.', ','])
        .chars()
        .all(is_plain);
    if (is_all_plain && !has_link && !word.starts_with('/')) || CODE_SPAN.is_match(word) {
        return word.to_owned();
    }
    // Inside a code span, none of those counts.
    let most_backticks = word.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(most_backticks + 1);
    let space = if most_backticks > 0 { " " } else { "" };
    format!("{fence}{space}{word}{space}{fence}")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn only_the_words_that_could_be_markup_become_code() {
        assert_eq!(
            escape("Added `a b`, for @me in a_b!"),
            "Added `a b`, for `@me` in `a_b!`"
        );
    }

    #[test]
    fn no_line_has_markup_or_a_mention_outside_code() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let line = String::from_iter(
                (0..14)
                    .filter_map(|_| random.choice("``` a@<>[]()*\\.".chars().collect::<Vec<_>>())),
            );
            let escaped = escape(&format!("a {line}"));
            for event in Parser::new(&escaped) {
                let is_safe = match event {
                    Event::Text(text) => !text.contains('@'),
                    Event::Code(_)
                    | Event::Start(Tag::Paragraph)
                    | Event::End(TagEnd::Paragraph) => true,
                    _ => false,
                };
                assert!(is_safe, "{escaped}");
            }
        }
    }
}
