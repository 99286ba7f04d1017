//! The rules that say what a confined process finds at each path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What a process finds at a path, and below it. A rule for a longer path wins.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
    /// Writes succeed, and are gone when the process ends.
    Discard,
    /// Writes go to a layer that only this run's processes see.
    Cache,
    /// The folder starts empty, and is gone when the process ends.
    Private,
    /// The file or folder looks empty.
    Hidden,
}

pub(super) type AccessRules = BTreeMap<PathBuf, Access>;

pub(super) fn access_at(rules: &AccessRules, path: &Path) -> Access {
    let nearest = path.ancestors().find_map(|folder| rules.get(folder));
    nearest.copied().unwrap_or(Access::Read)
}

/// Adds a rule, and one for each writable folder above it. A folder with a rule of its own cannot
/// be renamed, which would be a way around the rule inside it.
pub(super) fn restrict(rules: &mut AccessRules, path: PathBuf, access: Access) {
    for folder in path.ancestors().skip(1) {
        if access_at(rules, folder) == Access::Write {
            rules.insert(folder.to_owned(), Access::Write);
        }
    }
    rules.insert(path, access);
}
