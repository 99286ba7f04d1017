//! Helpers for Markdown files of any kind.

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
