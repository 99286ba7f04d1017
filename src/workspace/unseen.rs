//! Lists the files that snapshots do not see, so that a step's new ones can be found.

use std::collections::{BTreeSet, HashMap};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::caches::{is_named_like_a_cache, is_tool_folder};
use super::layout::WorkspaceLayout;
use super::rules::PathRules;
use crate::git;

/// A set of paths, in which a folder ends in `/` and stands for all that is in it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct PathSet(pub BTreeSet<String>);

impl PathSet {
    pub fn covers(&self, path: &str) -> bool {
        self.0.contains(path) || folders_of(path).any(|folder| self.0.contains(folder))
    }

    pub fn has_any_in(&self, folder: &str) -> bool {
        let mut later = self.0.range(folder.to_owned()..);
        later.next().is_some_and(|path| path.starts_with(folder))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Returns the folders that lead to `path`, outermost first. Each ends in `/`.
pub(super) fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..=slash])
}

/// Walks the paths that a snapshot leaves out. It reads only names, and never enters a cache.
pub(super) struct UnseenFiles<'a> {
    layout: &'a WorkspaceLayout,
    rules: &'a PathRules,
    run_start: SystemTime,
    is_cache: HashMap<String, bool>,
    pub files: Vec<String>,
    /// The folders that were not entered.
    pub caches: Vec<String>,
}

impl<'a> UnseenFiles<'a> {
    /// In `entries`, a folder ends in `/`.
    pub fn list<'b>(
        layout: &'a WorkspaceLayout,
        rules: &'a PathRules,
        run_start: SystemTime,
        entries: impl IntoIterator<Item = &'b String>,
    ) -> Self {
        let mut found = Self {
            layout,
            rules,
            run_start,
            is_cache: HashMap::new(),
            files: Vec::new(),
            caches: Vec::new(),
        };
        for entry in entries {
            found.add_entry(entry);
        }
        found
    }

    fn add_entry(&mut self, entry: &str) {
        // A cache may hold a `.gitignore` that ignores everything. Git then lists what is in it.
        if let Some(cache) = folders_of(entry).find(|folder| self.is_cache(folder)) {
            self.caches.push(cache.to_owned());
        } else if entry.ends_with('/') {
            self.add_folder(entry);
        } else {
            self.add_file(entry.to_owned(), self.layout.file(entry).is_symlink());
        }
    }

    fn add_folder(&mut self, top: &str) {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let entries = std::fs::read_dir(self.layout.file(&folder));
            for entry in entries.into_iter().flatten().flatten() {
                let Ok(kind) = entry.file_type() else {
                    continue;
                };
                let path = folder.clone() + &git::from_os_path(entry.file_name().as_ref());
                if kind.is_file() || kind.is_symlink() {
                    self.add_file(path, kind.is_symlink());
                } else if kind.is_dir() && self.is_cache(&format!("{path}/")) {
                    self.caches.push(path + "/");
                } else if kind.is_dir() {
                    folders.push(path + "/");
                }
            }
        }
    }

    fn add_file(&mut self, path: String, is_link: bool) {
        let is_cache = is_named_like_a_cache(file_name(&path))
            || (is_link && self.is_cache(&format!("{path}/")));
        if !is_cache && !self.rules.is_report(&path) {
            self.files.push(path);
        }
    }

    fn is_cache(&mut self, folder: &str) -> bool {
        if let Some(known) = self.is_cache.get(folder) {
            return *known;
        }
        let is_cache = is_named_like_a_cache(folder)
            || is_tool_folder(&self.layout.file(folder), self.run_start);
        self.is_cache.insert(folder.to_owned(), is_cache);
        is_cache
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_covers_what_is_in_it_and_nothing_beside_it() {
        let set = PathSet(["a/b/".to_owned(), "c".to_owned()].into());
        assert!(set.covers("a/b/x/y") && set.covers("c"));
        assert!(!set.covers("a/bc") && !set.covers("c/d"));
        assert!(set.has_any_in("a/") && !set.has_any_in("b/"));
    }
}
