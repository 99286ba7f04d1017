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

/// Returns one line in a form that a code host shows as it is: with no markup, link, mention or
/// reference, and no command such as GitLab's `/merge`.
pub fn escape(line: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " .,;:/-()'\"?=+".contains(c);
    let lowercase = line.to_lowercase();
    let has_link = ["//", "www.", "gh-"]
        .iter()
        .any(|start| lowercase.contains(start));
    // GitLab takes `!1` and `%1` for references.
    let ends_word =
        |(offset, _): (usize, &str)| !line[offset + 1..].starts_with(char::is_alphanumeric);
    let is_all_plain = line.chars().all(|c| is_plain(c) || "!%".contains(c))
        && line.match_indices(['!', '%']).all(ends_word);
    if is_all_plain && !has_link && !line.trim_start().starts_with('/') {
        return line.to_owned();
    }
    // Inside a code span, none of those counts.
    let most_backticks = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(most_backticks + 1);
    format!("{fence} {line} {fence}")
}
