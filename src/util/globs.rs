//! Path patterns in .gitignore style.

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::error::{Error, ErrorKind, Result};

/// A list of path patterns. As in .gitignore, a pattern that matches a folder matches everything
/// in it, and a pattern that starts with `!` makes an exception.
#[derive(Debug, Clone)]
pub struct Globs(Gitignore);

impl Globs {
    /// Compiles the patterns. A leading `./` anchors a pattern at the root, as a leading `/` does.
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(".");
        let invalid = |error: ignore::Error| {
            Error::new(ErrorKind::Config, error.to_string())
                .hint("Globs are written as in .gitignore.")
        };
        for pattern in patterns {
            let pattern = pattern.as_ref();
            let anchored = match pattern.strip_prefix("./") {
                Some(rest) => format!("/{rest}"),
                None => pattern.to_owned(),
            };
            builder.add_line(None, &anchored).map_err(invalid)?;
        }
        builder.build().map(Self).map_err(invalid)
    }

    /// Returns whether the patterns include `path`. A trailing slash marks `path` as a folder.
    pub fn matches(&self, path: &str) -> bool {
        self.explicit_match(path) == Some(true)
    }

    /// Returns whether the pattern that applies to `path` includes it: `Some(false)` means that a
    /// `!` pattern excludes it, and `None` means that no pattern applies.
    pub fn explicit_match(&self, path: &str) -> Option<bool> {
        let is_folder = path.ends_with('/');
        let path = path.trim_matches('/');
        match self.0.matched_path_or_any_parents(path, is_folder) {
            Match::None => None,
            Match::Ignore(_) => Some(true),
            Match::Whitelist(_) => Some(false),
        }
    }
}

/// Returns the pattern that matches only this path, with its special characters escaped.
pub fn literal(path: &str) -> String {
    let mut pattern = String::from("/");
    for character in path.trim_start_matches("./").chars() {
        if "\\*?[]{} ".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
