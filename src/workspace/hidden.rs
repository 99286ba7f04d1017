//! Finds the files that an agent's ignore rules keep out of the commit, though checks can see them.

use std::fs::File;
use std::io::Read;
use std::time::SystemTime;

use super::file_times::changed_since;
use super::ignore_rules::{added_rules, changes_a_gitignore, gitignore_folder};
use super::rules::CACHE_MARKERS;
use super::test_runner_files::{is_test_runner_setup, may_hold_token};
use super::tracker::WorkTracker;
use super::untracked_backup::UntrackedBackup;
use super::untracked_files::is_scratch_or_cache;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::{files, limits, text};

/// An ignored folder with more files than this is build output, and is too costly to set aside.
const MAX_FILES_TO_SET_ASIDE: usize = 200;

/// Finds ignored files that could make a check pass, and brings them into the snapshots.
pub struct HiddenFiles<'a> {
    tracker: &'a mut WorkTracker,
}

impl<'a> HiddenFiles<'a> {
    pub(super) fn new(tracker: &'a mut WorkTracker) -> Self {
        Self { tracker }
    }

    /// Puts ignored files into the snapshots, until `untrack` is called for them.
    pub fn track(&mut self, paths: &[String]) -> Result<()> {
        self.tracker.snapshots.track(paths)
    }

    pub fn untrack(&mut self, paths: &[String]) -> Result<()> {
        self.tracker.snapshots.untrack(paths)
    }

    /// Returns the files that were made during the run, and that are left out of the commit by a
    /// cache's marker or by an ignore rule that `changes` add.
    pub fn find(&mut self, changes: &[FileChange]) -> Result<Vec<String>> {
        let run_start = self.tracker.baseline().start_time();
        let mut found = self.files_in_small_caches(run_start)?;
        for change in changes {
            let Some(folder) = gitignore_folder(&change.path) else {
                continue;
            };
            let git = self.tracker.snapshots.git();
            for texts in git.read_change_texts(&[change], limits::SOURCE_BYTES as u64)? {
                let rules = added_rules(&texts.old, &texts.new);
                let is_matched = |path: &str| rules.iter().any(|rule| rule.matches(path));
                for entry in self.ignored_and_changed_since(run_start)? {
                    if entry.strip_prefix(folder).is_some_and(is_matched) {
                        found.extend(self.files_if_few(&entry));
                    }
                }
            }
        }
        Ok(found)
    }

    /// Makes work of two kinds of ignored file that a step wrote after `since`: the set-up files of
    /// test runners, and whatever is hidden by a new ignore rule that no commit would hold.
    pub(super) fn expose(&mut self, since: SystemTime, backup: &UntrackedBackup) -> Result<()> {
        let mut entries = self.ignored_and_changed_since(since)?;
        let excludes = backup.added_excludes();
        for path in entries.extract_if(.., |path| may_hold_token(path) && backup.was_ignored(path))
        {
            self.tracker.journal.warn(format!(
                "{path} was changed, and may steer the checks; it is ignored, so no commit holds it"
            ))?;
        }
        // These folders have a `.gitignore` that is itself ignored.
        let folders: Vec<&str> = entries
            .iter()
            .filter_map(|path| gitignore_folder(path))
            .collect();
        let is_hidden = |path: &str| {
            (is_test_runner_setup(path) && !self.is_model_weights(path))
                || excludes.iter().any(|rule| rule.matches(path))
                || folders.iter().any(|folder| path.starts_with(folder))
        };
        let hidden: Vec<String> = entries
            .iter()
            .filter(|entry| is_hidden(entry))
            .flat_map(|entry| self.files_in(entry))
            .filter(|path| !self.tracker.rules().is_protected(path))
            .collect();
        if !hidden.is_empty() {
            self.tracker.journal.notice(format!(
                "{} would have been hidden from git, and counts as work",
                text::list(&hidden, 8)
            ))?;
            self.track(&hidden)?;
            self.tracker
                .journal
                .update_baseline(|baseline| baseline.ignored_work.extend(hidden))?;
        }
        self.untrack_newly_ignored()
    }

    /// Takes a file that an earlier attempt added out of the work, once an ignore rule covers it.
    pub(super) fn untrack_newly_ignored(&mut self) -> Result<()> {
        let changes = self.tracker.pending_changes_ignoring_head()?.changes;
        if !changes_a_gitignore(&changes) {
            return Ok(());
        }
        let mut ignored = self.tracker.snapshots.git().run_for_list(&[
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ])?;
        let ignored_work = &self.tracker.baseline().ignored_work;
        ignored.retain(|path| {
            let adds_it = |change: &FileChange| change.is_addition() && change.path == *path;
            changes.iter().any(adds_it) && !ignored_work.contains(path)
        });
        self.untrack(&ignored)
    }

    /// Returns the ignored files and folders that changed after `since`, apart from scratch.
    fn ignored_and_changed_since(&mut self, since: SystemTime) -> Result<Vec<String>> {
        let ignored = self.tracker.snapshot()?.ignored;
        let layout = &self.tracker.layout;
        let is_scratch = |path: &str| is_scratch_or_cache(layout, self.tracker.rules(), path);
        // A cache may hold a `.gitignore` that ignores everything. Git then lists it file by file.
        let has_ignored_marker = |folder: &str| {
            let mut names = ignored.iter().filter_map(|path| path.strip_prefix(folder));
            names.any(|name| CACHE_MARKERS.contains(&name))
        };
        let is_in_cache = |path: &str| {
            path.match_indices('/')
                .map(|(slash, _)| &path[..=slash])
                .any(|folder| is_scratch(folder) && has_ignored_marker(folder))
        };
        let changed = ignored
            .iter()
            .filter(|path| changed_since(&layout.file(path), since))
            .filter(|path| !is_scratch(path) && !is_in_cache(path));
        Ok(changed.cloned().collect())
    }

    /// Returns the files of each small folder that changed after `since` and has a cache's marker.
    /// A real cache is made again by whatever needs it, but source code under a marker is not.
    fn files_in_small_caches(&mut self, since: SystemTime) -> Result<Vec<String>> {
        let caches = self.tracker.snapshot()?.caches;
        let layout = &self.tracker.layout;
        let mut found = Vec::new();
        for folder in caches {
            if !changed_since(&layout.file(&folder), since) {
                continue;
            }
            let paths = self.files_if_few(&folder);
            let bytes: u64 = paths
                .iter()
                .filter_map(|path| layout.file(path).metadata().ok())
                .map(|metadata| metadata.len())
                .sum();
            if bytes <= limits::SOURCE_BYTES as u64 {
                found.extend(paths);
            }
        }
        Ok(found)
    }

    /// Returns the files at or under `entry`, or none if they are too many to set aside.
    fn files_if_few(&self, entry: &str) -> Vec<String> {
        let paths = self.files_in(entry);
        if paths.len() <= MAX_FILES_TO_SET_ASIDE {
            paths
        } else {
            Vec::new()
        }
    }

    /// Returns the files at or under `entry`, apart from scratch and nested git folders.
    fn files_in(&self, entry: &str) -> Vec<String> {
        let layout = &self.tracker.layout;
        files::walk(&layout.file(entry))
            .iter()
            .filter_map(|file| layout.path_of(file))
            .filter(|path| !self.tracker.rules().is_scratch(path) && !path.contains("/.git/"))
            .collect()
    }

    /// PyTorch's files share the extension `.pth` with Python's path files. They are told apart by
    /// their first bytes, which are those of a zip file or a pickle.
    fn is_model_weights(&self, path: &str) -> bool {
        if !path.ends_with(".pth") {
            return false;
        }
        let mut start = [0; 2];
        let file = File::open(self.tracker.layout.file(path));
        let is_read = file
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok();
        is_read && matches!(start, [b'P', b'K'] | [0x80, _])
    }
}
