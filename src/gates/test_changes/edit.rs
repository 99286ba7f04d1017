//! A changed file as text, which is what the searches for tests and settings read.

/// A changed file with its text before and after. A side on which there is no file is empty.
pub(super) struct TextEdit<'a> {
    pub path: &'a str,
    pub old: &'a str,
    pub new: &'a str,
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
