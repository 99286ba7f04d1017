//! Makes work of the ignored files that an agent must not be able to keep from a judge.

use std::fs::File;
use std::io::Read;
use std::time::SystemTime;

use super::file_times::changed_since;
use super::ignore_rules::{changes_a_gitignore, gitignore_folder};
use super::rules::CACHE_MARKERS;
use super::test_runner_files::{is_test_runner_setup, may_hold_token};
use super::tracker::WorkTracker;
use super::untracked_backup::UntrackedBackup;
use super::untracked_files::is_scratch_or_cache;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::{files, text};

/// Moves files into and out of the work when a step has changed what git ignores.
pub(super) struct Exposure<'a> {
    tracker: &'a mut WorkTracker,
}

impl<'a> Exposure<'a> {
    pub fn new(tracker: &'a mut WorkTracker) -> Self {
        Self { tracker }
    }

    /// Makes work of two kinds of ignored file that a step wrote after `since`: the set-up files of
    /// test runners, and whatever is hidden by a new ignore rule that no commit would hold.
    pub fn expose(&mut self, since: SystemTime, backup: &UntrackedBackup) -> Result<()> {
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
            self.tracker.snapshots.track(&hidden)?;
            self.tracker
                .journal
                .update_baseline(|baseline| baseline.ignored_work.extend(hidden))?;
        }
        self.untrack_newly_ignored()
    }

    /// Takes a file that an earlier attempt added out of the work, once an ignore rule covers it.
    pub fn untrack_newly_ignored(&mut self) -> Result<()> {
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
        self.tracker.snapshots.untrack(&ignored)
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
