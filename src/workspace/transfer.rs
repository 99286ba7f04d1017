//! Moves an item's commits from its own work tree to that of the run above it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checkout::check_out;
use super::merge::{MergedTree, merge};
use super::restore::Restorer;
use super::saved_refs::{SavedRefs, unique_name};
use super::tracker::WorkTracker;
use super::trees::apply_to_tree;
use crate::git::{Blob, FileChange};
use crate::util::error::Result;
use crate::util::ids::{CommitId, TreeId};
use crate::util::{json, text};

/// Where the work of a finished item is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Delivery"))]
pub struct ItemResult {
    /// The commit that the item started from.
    #[serde(with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub base: Option<CommitId>,
    /// The item's last commit, if it made any.
    #[serde(with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub commit: Option<CommitId>,
    /// The ref that holds the item's files, if it left anything uncommitted.
    #[serde(rename = "saved", with = "json::empty_as_none")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub saved_ref: Option<String>,
}

/// The work, when it is exactly what a commit changes.
pub struct MatchedWork {
    pub work: TreeId,
    /// The base once that commit has landed.
    pub next_base: TreeId,
}

/// Hands an item's commits to the run above it.
///
/// The item calls `save_result` as it ends. The run above calls `merge` if its branch has moved
/// since, and then `check_out_as_work`, so that the commits can be checked like any other work. If
/// `match_work` then finds that work unchanged, the commits may land. The branch moves last.
pub struct ItemTransfer<'a> {
    tracker: &'a mut WorkTracker,
    refs: &'a SavedRefs,
}

impl<'a> ItemTransfer<'a> {
    pub(super) fn new(tracker: &'a mut WorkTracker, refs: &'a SavedRefs) -> Self {
        Self { tracker, refs }
    }

    /// Saves the commits since `base`, and anything uncommitted, under `refs/loopcraft/`.
    pub fn save_result(&mut self, base: Option<&CommitId>) -> Result<ItemResult> {
        self.tracker.snapshots.force_rescan();
        // This brings the baseline up to date with HEAD.
        let work = self.tracker.pending_changes()?.changes;
        let head = self.tracker.baseline().require_commit()?.clone();
        let files = self.tracker.snapshot()?.tree;
        let mut result = ItemResult {
            base: base.cloned(),
            ..ItemResult::default()
        };
        if base != Some(&head) {
            self.refs.save_commit("head", &head)?;
            result.commit = Some(head.clone());
        }
        let state = self.tracker.journal.state();
        let changes = self.tracker.diff(&head, &files)?;
        let is_by_setup = |path: &String| {
            state.baseline.setup_rewrites.contains(path)
                && work.iter().all(|change| change.path != *path)
        };
        let is_unsaved = |path: &String| !state.is_leftover(path) && !is_by_setup(path);
        if changes.iter().any(|change| is_unsaved(&change.path)) {
            result.saved_ref = Some(Restorer::new(self.tracker, self.refs).save("left")?);
        }
        Ok(result)
    }

    /// Makes in `ours` the change from `base` to `theirs`. It touches no file of the work.
    pub fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<MergedTree> {
        let layout = &self.tracker.layout;
        layout.objects.retry(|| merge(layout, base, ours, theirs))
    }

    /// Returns `tree` with the files at `paths` as `other` has them.
    pub fn with_files_of(&self, tree: &TreeId, other: &str, paths: &[String]) -> Result<TreeId> {
        let mut changes = self.tracker.layout.git().diff_trees(tree, other)?;
        changes.retain(|change| paths.contains(&change.path));
        apply_to_tree(&self.tracker.layout, tree, &changes)
    }

    /// Makes the work what `commit`, a descendant of HEAD, would change. `name` is for the refs.
    pub fn check_out_as_work(&mut self, name: &str, commit: &CommitId) -> Result<()> {
        self.refs.save_commit(&unique_name(name, commit), commit)?;
        self.check_out_paths(name, commit, |_| true)
    }

    /// Takes from `revision` each file that differs from HEAD and that `is_wanted`.
    pub fn check_out_paths(
        &mut self,
        name: &str,
        revision: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let head = self.tracker.baseline().require_commit()?;
        let mut wanted = self.tracker.layout.git().diff_trees(head, revision)?;
        wanted.retain(|change| is_wanted(&change.path));
        let missing = self.missing_changes(revision, &wanted)?;
        let is_as_in_head = |change: &FileChange| {
            wanted
                .iter()
                .any(|other| other.path == change.path && other.old == change.old)
        };
        let overwritten: Vec<&String> = missing
            .iter()
            .filter(|change| !is_as_in_head(change))
            .map(|change| &change.path)
            .filter(|path| !self.tracker.baseline().setup_rewrites.contains(*path))
            .collect();
        if !overwritten.is_empty() {
            let saved_as = Restorer::new(self.tracker, self.refs).save(name)?;
            self.tracker.journal.warn(format!(
                "uncommitted {} had to be overwritten, and is {}",
                text::list(&overwritten, 8),
                self.refs.describe(&saved_as, &overwritten)
            ))?;
        }
        self.tracker
            .journal
            .update_baseline(|baseline| baseline.forget_leftovers(&wanted))?;
        check_out(self.tracker, &missing)
    }

    /// Takes a new snapshot, and returns `None` unless the work is exactly what `commit` changes.
    pub fn match_work(&mut self, commit: &CommitId) -> Result<Option<MatchedWork>> {
        self.tracker.snapshots.force_rescan();
        let work = self.tracker.pending_changes()?;
        let head = self.tracker.baseline().require_commit()?;
        let git = self.tracker.layout.git();
        let wanted = git.diff_trees(head, commit)?;
        if !git.is_ancestor(head, commit)? {
            return Ok(None);
        }
        // A submodule is left alone if it is the user's, or is not checked out.
        let is_submodule =
            |change: &FileChange| change.new.as_ref().is_some_and(Blob::is_submodule);
        let is_wanted = |change: &FileChange| wanted.iter().any(|other| other.path == change.path);
        let missing = self.missing_changes(commit, &wanted)?;
        if !missing.iter().all(is_submodule) || !work.changes.iter().all(is_wanted) {
            return Ok(None);
        }
        Ok(Some(MatchedWork {
            work: work.tree,
            next_base: self.tracker.base_with(&wanted)?,
        }))
    }

    /// Returns the changes that would make the files match `revision` at the `wanted` paths.
    fn missing_changes(
        &mut self,
        revision: &str,
        wanted: &[FileChange],
    ) -> Result<Vec<FileChange>> {
        let files = self.tracker.snapshot()?.tree;
        let paths: BTreeSet<&String> = wanted.iter().map(|change| &change.path).collect();
        let mut changes = self.tracker.diff(&files, revision)?;
        changes.retain(|change| paths.contains(&change.path));
        Ok(changes)
    }
}
