//! Decides which untracked files belong in a snapshot.

use super::ignore_rules::{IgnoreRule, IgnoreRules};
use super::layout::WorkspaceLayout;
use super::rules::{CACHE_MARKERS, PathRules};
use super::unseen::file_name;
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
        let is_left_out = |path: &mut String| is_link_to_ignored_folder(layout, rules, path);
        found
            .scratch
            .extend(found.files.extract_if(.., is_left_out));
        Ok(found)
    }

    fn add_folder_content(&mut self, rules: &PathRules, paths: &[String]) {
        let caches: Vec<&str> = paths
            .iter()
            .filter_map(|path| marked_folder(path))
            .collect();
        self.scratch
            .extend(caches.iter().map(|folder| folder.to_string()));
        for path in paths {
            if caches.iter().any(|cache| path.starts_with(cache)) {
                continue;
            }
            if rules.is_scratch(path) {
                self.scratch.push(path.clone());
            } else if path.ends_with('/') {
                // Git does not look inside a nested repository, and lists it as a folder.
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

/// Returns whether `path` is a symbolic link that stands for a folder which would be left out. To
/// git a link is a file, so a rule such as `target/` does not match it.
fn is_link_to_ignored_folder(layout: &WorkspaceLayout, rules: &PathRules, path: &str) -> bool {
    let link = layout.file(path);
    if !link.is_symlink() || link.is_file() {
        return false;
    }
    let ignore_rules = IgnoreRules::new(layout);
    let is_asked_for = matches!(
        ignore_rules.rule_for(path),
        Some(IgnoreRule::Includes(pattern)) if file_name(&pattern) == file_name(path)
    );
    let is_ignored = |path: &str| {
        let folder = format!("{path}/");
        matches!(ignore_rules.rule_for(&folder), Some(IgnoreRule::Ignores))
            || is_scratch_or_cache(layout, rules, &folder)
    };
    let target = link.canonicalize().ok();
    let target_in_tree = target.and_then(|target| layout.path_of(&target));
    !is_asked_for
        && (is_ignored(path)
            || target_in_tree.is_some_and(|target| !target.is_empty() && is_ignored(&target)))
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
