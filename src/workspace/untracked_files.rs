//! Decides which untracked files belong in a snapshot.

use super::layout::WorkspaceLayout;
use super::rules::{CACHE_MARKERS, PathRules};
use crate::git::Git;
use crate::util::error::Result;

/// This many folders fit on one command line.
const FOLDERS_PER_COMMAND: usize = 200;

/// The untracked entries of `git status`, with the folders opened and the content sorted by kind.
#[derive(Default)]
pub(super) struct UntrackedFiles {
    /// The files that belong in the snapshot.
    pub files: Vec<String>,
    /// The nested repositories. Each ends in `/`.
    pub repositories: Vec<String>,
    /// The entries that are scratch as a whole.
    pub scratch: Vec<String>,
    /// The folders that are scratch only because they hold a cache's marker file.
    pub caches: Vec<String>,
}

impl UntrackedFiles {
    /// In `entries`, a folder ends in `/`. `git` uses the snapshot index.
    pub fn find(
        layout: &WorkspaceLayout,
        git: &Git,
        rules: &PathRules,
        entries: Vec<String>,
    ) -> Result<Self> {
        let mut found = Self::default();
        let mut folders = Vec::new();
        for entry in entries {
            if is_scratch_or_cache(layout, rules, &entry) {
                if !rules.is_scratch(&entry) {
                    found.caches.push(entry.clone());
                }
                found.scratch.push(entry);
            } else if entry.ends_with('/') {
                folders.push(entry);
            } else {
                found.files.push(entry);
            }
        }
        for chunk in folders.chunks(FOLDERS_PER_COMMAND) {
            found.add_folder_content(rules, &list_untracked(git, chunk)?);
        }
        Ok(found)
    }

    fn add_folder_content(&mut self, rules: &PathRules, paths: &[String]) {
        let caches: Vec<&str> = paths
            .iter()
            .filter_map(|path| marked_folder(path))
            .collect();
        for folder in caches.iter().filter(|folder| !rules.is_scratch(folder)) {
            self.caches.push(folder.to_string());
        }
        for path in paths {
            if rules.is_scratch(path) || caches.iter().any(|cache| path.starts_with(cache)) {
                continue;
            }
            // Git does not look inside a nested repository, and lists it as a folder.
            if path.ends_with('/') {
                self.repositories.push(path.clone());
            } else {
                self.files.push(path.clone());
            }
        }
    }
}

/// Returns whether an untracked entry is scratch by its name, or is a folder with a cache's marker.
pub(super) fn is_scratch_or_cache(
    layout: &WorkspaceLayout,
    rules: &PathRules,
    entry: &str,
) -> bool {
    let holds = |marker: &&str| layout.file(entry).join(marker).exists();
    rules.is_scratch(entry) || (entry.ends_with('/') && CACHE_MARKERS.iter().any(holds))
}

/// Returns the folder of `path`, if `path` is a cache's marker file.
fn marked_folder(path: &str) -> Option<&str> {
    CACHE_MARKERS
        .iter()
        .find_map(|marker| path.strip_suffix(marker))
        .filter(|folder| folder.ends_with('/'))
}

fn list_untracked(git: &Git, folders: &[String]) -> Result<Vec<String>> {
    let mut arguments = vec![
        "--literal-pathspecs",
        "ls-files",
        "-z",
        "--others",
        "--exclude-standard",
        "--",
    ];
    arguments.extend(folders.iter().map(String::as_str));
    git.run_for_list(&arguments)
}
