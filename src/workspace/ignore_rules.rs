//! Recognises `.gitignore` files, and the rules that were added to one.

use crate::git::FileChange;
use crate::util::globs::Globs;

/// Returns the folder of `path` if it is a `.gitignore`. The folder is empty or ends in `/`.
pub(super) fn gitignore_folder(path: &str) -> Option<&str> {
    path.strip_suffix(".gitignore")
        .filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

pub(super) fn changes_a_gitignore(changes: &[FileChange]) -> bool {
    changes
        .iter()
        .any(|change| gitignore_folder(&change.path).is_some())
}

/// Returns a matcher for each line that is in the text `new` and not in the text `old`.
pub(super) fn added_rules(old: &str, new: &str) -> Vec<Globs> {
    new.lines()
        .filter(|line| !old.lines().any(|known| known == *line))
        .filter_map(|line| Globs::new([line]).ok())
        .collect()
}
