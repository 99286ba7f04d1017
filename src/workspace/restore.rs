//! Saves the files under `refs/loopcraft/`, and only then puts an earlier version in their place.

use super::checkout::check_out;
use super::file_times::changed_since;
use super::ignore_rules::changes_a_gitignore;
use super::saved_refs::{SavedRefs, unique_name};
use super::tracker::WorkTracker;
use super::trees::apply_to_tree;
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;

/// What a restore changed.
pub struct RestoredFiles {
    /// The ref that holds the files as they were before.
    pub saved_as: String,
    pub paths: Vec<String>,
}

/// Saves and restores the files. Each `name` that it takes becomes part of the name of a ref.
pub struct Restorer<'a> {
    tracker: &'a mut WorkTracker,
    refs: &'a SavedRefs,
    warns: bool,
}

impl<'a> Restorer<'a> {
    pub(super) fn new(tracker: &'a mut WorkTracker, refs: &'a SavedRefs) -> Self {
        Self {
            tracker,
            refs,
            warns: true,
        }
    }

    /// Says whether a restore warns of what it has rolled back, as it does by default.
    pub fn warning(self, warns: bool) -> Self {
        Self { warns, ..self }
    }

    /// Saves the files as they are, and returns the ref. It never replaces another save.
    pub fn save(&mut self, name: &str) -> Result<String> {
        let files = self.tracker.snapshot()?.tree;
        let head = &self.tracker.baseline().head;
        self.refs
            .save_tree(&unique_name(name, &files), &files, head)
    }

    /// Sets each file to the `new` side of its change. The caller has saved what is there now.
    pub fn check_out(&mut self, changes: &[FileChange]) -> Result<()> {
        self.tracker.swapped.extend_from_slice(changes);
        check_out(self.tracker, changes)
    }

    /// Makes the work what it was in `tree`. Records, the vault, leftovers and the user's edits
    /// stay as they are, and so do the files in `except`, whose paths start at the project's root.
    pub fn restore(
        &mut self,
        name: &str,
        tree: &TreeId,
        except: &[String],
    ) -> Result<RestoredFiles> {
        let baseline = self.tracker.baseline();
        let leaves_only_user_edits = baseline.tree.as_ref() == Some(tree)
            && !baseline.user_edits.is_empty()
            && except.is_empty();
        let before = self.tracker.snapshot()?.tree;
        let mut changes = self.tracker.diff(&before, tree)?;
        changes.retain(|change| !self.must_keep(&change.path, except));
        let saved_as = self.save(name)?;
        self.warn_of_restore(&saved_as, &changes)?;
        check_out(self.tracker, &changes)?;
        if changes_a_gitignore(&changes) {
            self.handle_unignored_files(name, &before, &changes)?;
        }
        if leaves_only_user_edits {
            self.tracker.accept_user_edits()?;
        }
        self.tracker.record_files()?;
        Ok(RestoredFiles {
            saved_as,
            paths: changes.into_iter().map(|change| change.path).collect(),
        })
    }

    fn warn_of_restore(&self, saved_as: &str, changes: &[FileChange]) -> Result<()> {
        if changes.is_empty() || !self.warns {
            return Ok(());
        }
        let saved = changes.iter().filter(|change| !change.is_addition());
        let saved: Vec<&String> = saved.map(|change| &change.path).collect();
        self.tracker.journal.warn(format!(
            "rolled back {}; the edits are {}",
            text::list(changes.iter().map(|change| &change.path), 8),
            self.refs.describe(saved_as, &saved)
        ))
    }

    /// Restores the files from before `step`, apart from those that the user has edited during a
    /// pause since. Returns `None` unless it is the latest watched step.
    pub fn roll_back(&mut self, step: &str) -> Result<Option<RestoredFiles>> {
        let Some(before) = self.tracker.journal.state().files_before(step).cloned() else {
            return Ok(None);
        };
        let mut target = before;
        for [at_pause, at_resume] in self.tracker.journal.state().pauses_in_step() {
            let by_user = self.tracker.diff(at_pause, at_resume)?;
            target = apply_to_tree(&self.tracker.layout, &target, &by_user)?;
        }
        let restored = self.restore(&format!("{step}-discarded"), &target, &[])?;
        Ok(Some(restored))
    }

    fn must_keep(&self, path: &str, except: &[String]) -> bool {
        let rules = self.tracker.rules();
        let baseline = self.tracker.baseline();
        let is_excepted = |path: &str| except.iter().any(|other| other == path);
        rules.is_record_or_vault(path)
            || baseline.user_edits.contains(path)
            || rules.in_project(path).is_some_and(is_excepted)
            || baseline.leftovers.contains(path)
    }

    /// Deals with the files that came into view because the restore took an ignore rule away.
    /// Those that the run made are removed too, and older ones become leftovers.
    fn handle_unignored_files(
        &mut self,
        name: &str,
        before: &TreeId,
        restored: &[FileChange],
    ) -> Result<()> {
        let after = self.tracker.snapshot()?.tree;
        let run_start = self.tracker.baseline().start_time();
        let mut removals = Vec::new();
        let mut leftovers = Vec::new();
        for change in self.tracker.diff(before, &after)? {
            if !change.is_addition() || restored.iter().any(|other| other.path == change.path) {
                continue;
            }
            let file = self.tracker.layout.file(&change.path);
            if self.tracker.is_work(&change.path) && changed_since(&file, run_start) {
                removals.push(change.reversed());
            } else {
                leftovers.push(change.path);
            }
        }
        if !removals.is_empty() {
            let paths: Vec<&String> = removals.iter().map(|change| &change.path).collect();
            let saved_as = self.save(name)?;
            self.tracker.journal.warn(format!(
                "the work had kept {} out of git; that is removed too, and {}",
                text::list(&paths, 8),
                self.refs.describe(&saved_as, &paths)
            ))?;
            check_out(self.tracker, &removals)?;
        }
        self.tracker
            .journal
            .update_baseline(|baseline| baseline.leftovers.extend(leftovers))
    }
}
