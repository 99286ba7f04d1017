//! Moves an item's commits from its own work tree to that of the run above it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checkout::check_out;
use super::restore::Restorer;
use super::saved_refs::{SavedRefs, unique_name};
use super::tracker::WorkTracker;
use super::trees::temporary_index;
use crate::git::{Blob, FileChange, Git};
use crate::util::error::{Error, Result};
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

/// The result of applying one commit's change to another commit.
pub enum ReplayOutcome {
    Applied(TreeId),
    /// The change conflicts or is there already. The text says which, as a step's reason.
    Rejected(String),
}

/// The work, when it is exactly what a commit changes.
pub struct MatchedWork {
    pub work: TreeId,
    /// The base once that commit has landed.
    pub next_base: TreeId,
}

/// Hands an item's commits to the run above it.
///
/// The item calls `save_result` as it ends. The run above calls `replay` if its branch has moved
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

    /// Applies the change that `commit` made to the tree of `onto`. It touches no file of the work.
    pub fn replay(&self, commit: &CommitId, onto: &CommitId) -> Result<ReplayOutcome> {
        let objects = &self.tracker.layout.objects;
        objects.retry(|| self.try_replay(commit, onto))
    }

    fn try_replay(&self, commit: &CommitId, onto: &CommitId) -> Result<ReplayOutcome> {
        let git = temporary_index(&self.tracker.layout);
        let patch = self.tracker.layout.run_file("replay.patch");
        let diff = [
            "diff-tree",
            "-p",
            "--binary",
            "--full-index",
            "--no-renames",
            &format!("{commit}^"),
            commit,
        ];
        git.run_to_file(&diff, &patch)?;
        git.read_tree(onto)?;
        let apply = [
            "apply",
            "--cached",
            "--3way",
            "--whitespace=nowarn",
            "--no-ignore-whitespace",
            &patch.to_string_lossy(),
        ];
        if let Err(error) = git.run_mutation(&apply) {
            return Ok(ReplayOutcome::Rejected(describe_conflict(&git, &error)?));
        }
        let tree = git.write_tree()?;
        self.tracker.layout.objects.hold(&tree)?;
        if git.diff_trees(onto, &tree)?.is_empty() {
            let reason = "the same change has landed since it started";
            return Ok(ReplayOutcome::Rejected(reason.into()));
        }
        Ok(ReplayOutcome::Applied(tree))
    }

    /// Makes the work what `commit`, a descendant of HEAD, would change. `name` is for the refs.
    pub fn check_out_as_work(&mut self, name: &str, commit: &CommitId) -> Result<()> {
        self.refs.save_commit(&unique_name(name, commit), commit)?;
        let head = self.tracker.baseline().require_commit()?;
        let wanted = self.tracker.layout.git().diff_trees(head, commit)?;
        let missing = self.missing_changes(commit, &wanted)?;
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

    /// Returns the changes that would make the files match `commit` at the `wanted` paths.
    fn missing_changes(
        &mut self,
        commit: &CommitId,
        wanted: &[FileChange],
    ) -> Result<Vec<FileChange>> {
        let files = self.tracker.snapshot()?.tree;
        let paths: BTreeSet<&String> = wanted.iter().map(|change| &change.path).collect();
        let mut changes = self.tracker.diff(&files, commit)?;
        changes.retain(|change| paths.contains(&change.path));
        Ok(changes)
    }
}

/// Names the files on which `git apply` failed, or quotes its `error` if the index shows none.
fn describe_conflict(git: &Git, error: &Error) -> Result<String> {
    let unmerged = git.run_for_list(&["ls-files", "-z", "--unmerged"])?;
    let paths: BTreeSet<&str> = unmerged
        .iter()
        .filter_map(|entry| entry.split_once('\t'))
        .map(|(_, path)| path)
        .collect();
    let details = if paths.is_empty() {
        text::one_line(&error.message)
    } else {
        text::list(paths, 8)
    };
    Ok(format!(
        "it conflicts with what has landed since it started: {details}"
    ))
}
