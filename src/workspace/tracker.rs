//! Works out what the work is, by comparing a snapshot with the baseline.

use std::path::Path;
use std::rc::Rc;

use super::events::{Baseline, WorkEvent};
use super::journal::WorkJournal;
use super::layout::WorkspaceLayout;
use super::patch::write_patch;
use super::rules::PathRules;
use super::shared_refs::SharedRefsCache;
use super::snapshots::{Snapshot, Snapshots};
use super::trees::{apply_to_revision, apply_to_tree};
use crate::git::{FileChange, Head, HeadCache};
use crate::machine::PathGlobs;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, TreeId};

/// The work: what the run has changed and has not committed.
#[derive(Debug, Clone)]
pub struct PendingChanges {
    /// The base with `changes` applied. Evidence is bound to this id.
    pub tree: TreeId,
    pub changes: Vec<FileChange>,
}

/// Knows the base and the files, and so the work. Watching, restoring and committing build on it.
pub struct WorkTracker {
    pub(super) layout: Rc<WorkspaceLayout>,
    pub(super) journal: WorkJournal,
    pub(super) snapshots: Snapshots,
    pub(super) shared_refs: SharedRefsCache,
    /// The files that the engine itself has replaced during the open watch.
    pub(super) swapped: Vec<FileChange>,
    rules: PathRules,
    head_cache: HeadCache,
    cached_work: Option<CachedWork>,
}

/// The work as it was last worked out, with the snapshot and the baseline that it came from.
struct CachedWork {
    files: TreeId,
    baseline_revision: u64,
    work: PendingChanges,
}

impl WorkTracker {
    pub(super) fn open(
        layout: Rc<WorkspaceLayout>,
        journal: WorkJournal,
        paths: &PathGlobs,
    ) -> Result<Self> {
        Ok(Self {
            rules: layout.path_rules(paths)?,
            snapshots: Snapshots::open(Rc::clone(&layout))?,
            head_cache: layout.head_cache(),
            shared_refs: SharedRefsCache::default(),
            swapped: Vec::new(),
            cached_work: None,
            journal,
            layout,
        })
    }

    pub(super) fn rules(&self) -> &PathRules {
        &self.rules
    }

    /// Returns the rules for `paths`, without making them the current ones.
    pub(super) fn rules_for(&self, paths: &PathGlobs) -> Result<PathRules> {
        if self.rules.globs() == paths {
            Ok(self.rules.clone())
        } else {
            self.layout.path_rules(paths)
        }
    }

    /// Sets the globs of the workflows that are now running.
    pub fn set_paths(&mut self, paths: &PathGlobs) -> Result<()> {
        if self.rules.globs() != paths {
            self.rules = self.layout.path_rules(paths)?;
            self.snapshots.force_rescan();
            self.cached_work = None;
        }
        Ok(())
    }

    pub(super) fn baseline(&self) -> &Baseline {
        &self.journal.state().baseline
    }

    pub(super) fn snapshot(&mut self) -> Result<Snapshot> {
        let baseline = &self.journal.state().baseline;
        self.snapshots.current(&self.rules, baseline)
    }

    pub(super) fn reset_index(&mut self) -> Result<()> {
        self.snapshots.reset_index(&self.journal.state().baseline)
    }

    /// Returns the changes that lead from `from` to `to`. Each of them is a tree or a commit.
    pub fn diff(&self, from: &str, to: &str) -> Result<Vec<FileChange>> {
        self.snapshots.git().diff_trees(from, to)
    }

    /// Returns whether a change to `path` is part of the work.
    pub(super) fn is_work(&self, path: &str) -> bool {
        self.rules.may_be_work(path) && !self.journal.state().is_leftover(path)
    }

    /// Returns the work as it is now. If HEAD has moved forward, the new commits first become part
    /// of the base. Any other move of HEAD is an error.
    pub fn pending_changes(&mut self) -> Result<PendingChanges> {
        let head = self.snapshot()?.head;
        self.follow_fast_forward(head)?;
        self.pending_changes_ignoring_head()
    }

    /// Returns the work as it is now, measured against the recorded base wherever HEAD may be.
    pub fn pending_changes_ignoring_head(&mut self) -> Result<PendingChanges> {
        let files = self.snapshot()?.tree;
        let baseline_revision = self.journal.baseline_revision();
        if let Some(cached) = &self.cached_work
            && cached.files == files
            && cached.baseline_revision == baseline_revision
        {
            return Ok(cached.work.clone());
        }
        let work = self.extract_work(&files)?;
        self.cached_work = Some(CachedWork {
            files,
            baseline_revision,
            work: work.clone(),
        });
        Ok(work)
    }

    fn extract_work(&self, files: &TreeId) -> Result<PendingChanges> {
        let base = self.baseline().require_tree()?;
        let (changes, others): (Vec<FileChange>, Vec<FileChange>) = self
            .diff(base, files)?
            .into_iter()
            .partition(|change| self.is_work(&change.path));
        let tree = if others.is_empty() {
            files.clone()
        } else {
            self.base_with(&changes)?
        };
        Ok(PendingChanges { tree, changes })
    }

    /// Returns the base with `changes` applied.
    pub fn base_with(&self, changes: &[FileChange]) -> Result<TreeId> {
        apply_to_tree(&self.layout, self.baseline().require_tree()?, changes)
    }

    /// Makes the work part of the base without a commit. From then on it stays out of commits.
    pub fn accept_work(&mut self) -> Result<()> {
        let tree = self.pending_changes()?.tree;
        self.journal.update_baseline(|baseline| {
            let previous = baseline.tree.replace(tree);
            baseline.users_tree = baseline.users_tree.take().or(previous);
            baseline.user_edits.clear();
        })
    }

    /// Makes the work part of the base, because all of it is the user's own.
    pub(super) fn accept_user_edits(&mut self) -> Result<()> {
        let work = self.pending_changes()?;
        let users_tree = match &self.baseline().users_tree {
            Some(tree) => Some(apply_to_tree(&self.layout, tree, &work.changes)?),
            None => None,
        };
        self.journal.update_baseline(|baseline| {
            baseline.tree = Some(work.tree);
            baseline.users_tree = users_tree;
            baseline.user_edits.clear();
            for change in &work.changes {
                baseline.setup_rewrites.remove(&change.path);
            }
        })
    }

    /// Records the files as they are now, unless the journal has them already.
    pub(super) fn record_files(&mut self) -> Result<()> {
        let files = self.snapshot()?.tree;
        if self.journal.state().recorded_files.as_ref() == Some(&files) {
            return Ok(());
        }
        self.journal.record(WorkEvent::FilesRecorded { files })
    }

    /// Writes the patch from the base to `tree` into `file`. The work cannot mark itself as binary.
    pub fn write_diff(&self, tree: &TreeId, file: &Path) -> Result<()> {
        write_patch(&self.layout, self.baseline().require_tree()?, tree, file)
    }

    /// Writes the patch from the commit `start` to `tree` into `file`. The vault is left out, since
    /// it is not work, and holds what workers have said.
    pub fn write_diff_between(&self, start: &CommitId, tree: &TreeId, file: &Path) -> Result<()> {
        let mut in_vault = self.diff(start, tree)?;
        in_vault.retain(|change| self.rules.is_vault(&change.path));
        let start = apply_to_revision(&self.layout, start, &in_vault)?;
        write_patch(&self.layout, &start, tree, file)
    }

    /// Moves the base to wherever HEAD is now. Call it after a command of the workflow's own,
    /// which may do what it likes to the branch.
    pub fn follow_head(&mut self) -> Result<()> {
        self.snapshots.force_rescan();
        let head = self.head_cache.head(self.layout.git())?;
        if head == self.baseline().head {
            return Ok(());
        }
        self.move_base_to(head)
    }

    fn follow_fast_forward(&mut self, head: Head) -> Result<()> {
        let expected = &self.baseline().head;
        if head == *expected {
            return Ok(());
        }
        let is_forward = match (&expected.commit, &head.commit) {
            (Some(old), Some(new)) => self.layout.git().is_ancestor(old, new)?,
            (old, _) => old.is_none(),
        };
        if !is_forward || head.branch != expected.branch {
            let message = format!(
                "the branch has moved other than forward: the run left {expected}, \
                 and now it is {head}"
            );
            return Err(Error::new(ErrorKind::Repository, message)
                .hint("Put it back to resume, or start a new run."));
        }
        self.journal.notice(format!(
            "the branch moved forward to {head}; those commits are now part of the base"
        ))?;
        self.move_base_to(head)
    }

    /// Applies to the base whatever differs between its HEAD and `head`.
    fn move_base_to(&mut self, head: Head) -> Result<()> {
        let old = self.commit_or_empty_tree(&self.baseline().head)?;
        let new = self.commit_or_empty_tree(&head)?;
        let changes = self.layout.git().diff_trees(&old, &new)?;
        let tree = self.base_with(&changes)?;
        self.reset_index()?;
        self.journal.update_baseline(|baseline| {
            baseline.forget_leftovers(&changes);
            baseline.head = head;
            baseline.tree = Some(tree);
        })
    }

    fn commit_or_empty_tree(&self, head: &Head) -> Result<String> {
        match &head.commit {
            Some(commit) => Ok(commit.to_string()),
            None => self.layout.git().run_mutation(&["mktree"]),
        }
    }
}
