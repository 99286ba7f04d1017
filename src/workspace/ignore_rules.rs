//! Reads ignore files, for the questions that git itself cannot answer.

use std::path::Path;

use ignore::Match;
use ignore::gitignore::GitignoreBuilder;

use super::layout::WorkspaceLayout;
use super::unseen::folders_of;
use crate::git::FileChange;
use crate::util::files::TEMPORARY_PREFIX;
use crate::util::globs::Globs;

/// The file in the run's folder with the built-in scratch, and then the user's global rules.
pub(super) const PINNED_EXCLUDES: &str = "excludes";

/// The rule that decides about a path.
pub(super) enum IgnoreRule {
    Ignores,
    /// A `!` rule, with its text.
    Includes(String),
}

/// The project's and the user's own ignore rules, without the built-in scratch.
///
/// `git check-ignore` cannot tell these from the built-in ones, and refuses to treat a symbolic
/// link as a folder.
pub(super) struct IgnoreRules<'a> {
    layout: &'a WorkspaceLayout,
}

impl<'a> IgnoreRules<'a> {
    pub fn new(layout: &'a WorkspaceLayout) -> Self {
        Self { layout }
    }

    /// Returns the rule for `path`, from the nearest file that has one. A folder ends in `/`.
    pub fn rule_for(&self, path: &str) -> Option<IgnoreRule> {
        let above = folders_of(path.trim_end_matches('/')).rev().chain([""]);
        for folder in above {
            let rules = read_lossy(&self.layout.file(&format!("{folder}.gitignore")));
            if let Some(rule) = find_rule(&rules, &path[folder.len()..]) {
                return Some(rule);
            }
        }
        let pinned = read_lossy(&self.layout.run_file(PINNED_EXCLUDES));
        let last_built_in = format!("{TEMPORARY_PREFIX}*\n");
        let (_, global) = pinned.split_once(&last_built_in).unwrap_or_default();
        find_rule(&read_local_excludes(self.layout), path).or_else(|| find_rule(global, path))
    }
}

fn find_rule(rules: &str, path: &str) -> Option<IgnoreRule> {
    let mut builder = GitignoreBuilder::new(".");
    for line in rules.lines() {
        // Git passes over a pattern that it cannot read, too.
        let _ = builder.add_line(None, line);
    }
    let matcher = builder.build().ok()?;
    match matcher.matched_path_or_any_parents(path.trim_matches('/'), path.ends_with('/')) {
        Match::None => None,
        Match::Ignore(_) => Some(IgnoreRule::Ignores),
        Match::Whitelist(rule) => {
            let pattern = rule.original().trim_start_matches('!');
            Some(IgnoreRule::Includes(pattern.to_owned()))
        }
    }
}

/// Returns the text of `.git/info/exclude`.
pub(super) fn read_local_excludes(layout: &WorkspaceLayout) -> String {
    let file = layout
        .repo()
        .map(|repo| repo.common_dir.join("info/exclude"));
    file.map(|file| read_lossy(&file)).unwrap_or_default()
}

/// A file that is missing or cannot be read is empty.
fn read_lossy(file: &Path) -> String {
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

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
