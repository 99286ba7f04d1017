//! Path patterns in .gitignore style.

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct Globs(Gitignore);

impl Globs {
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(".");
        let invalid = |error: ignore::Error| {
            Error::untyped(error.to_string()).hint("Globs are written as in .gitignore.")
        };
        for pattern in patterns {
            let pattern = pattern.as_ref();
            let anchored = pattern
                .strip_prefix("./")
                .map_or_else(|| pattern.to_owned(), |rest| format!("/{rest}"));
            builder.add_line(None, &anchored).map_err(invalid)?;
        }
        builder.build().map(Self).map_err(invalid)
    }

    /// A trailing slash marks `path` as a folder.
    pub fn matches(&self, path: &str) -> bool {
        self.decide(path) == Some(true)
    }

    /// `Some(false)` where a `!` pattern has the last word, and `None` where no pattern applies.
    pub fn decide(&self, path: &str) -> Option<bool> {
        match self
            .0
            .matched_path_or_any_parents(path.trim_matches('/'), path.ends_with('/'))
        {
            Match::None => None,
            found => Some(found.is_ignore()),
        }
    }
}

/// The pattern that matches this one path.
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
