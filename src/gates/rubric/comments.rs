//! Removing what a rubric says only to the people who edit it.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

const COMMENT_START: &str = "<!--";
const COMMENT_END: &str = "-->";

/// The starter rubric of version 0.1.0 has this advice to its user as ordinary text.
const STARTER_ADVICE: &str =
    "A starting point: replace these with what your reviewers really look for.";

/// Returns the Markdown without its HTML comments. One that is inside code is an example, and stays.
pub fn without_comments(markdown: &str) -> String {
    let code = code_ranges(markdown);
    let mut kept = String::new();
    let mut position = 0;
    for (start, _) in markdown.match_indices(COMMENT_START) {
        if start < position || code.iter().any(|range| range.contains(&start)) {
            continue;
        }
        let Some(length) = markdown[start..].find(COMMENT_END) else {
            break;
        };
        kept.push_str(&markdown[position..start]);
        position = start + length + COMMENT_END.len();
    }
    kept.push_str(&markdown[position..]);
    kept.replace(STARTER_ADVICE, "")
}

fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    Parser::new(markdown)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::without_comments;

    #[test]
    fn comments_go_wherever_they_are() {
        let markdown = "<!-- one\n\n`two` -->\nKept <!-- three --> too";
        assert_eq!(without_comments(markdown), "\nKept  too");
    }

    #[test]
    fn code_and_an_unclosed_comment_stay() {
        let markdown = "No `<!-- x -->` is left\n\n```\n<!-- y -->\n```\nnor <!-- this";
        assert_eq!(without_comments(markdown), markdown);
    }
}
