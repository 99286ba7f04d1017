//! Builds a commit of the work and the records, with nothing of the user's in it, and lands it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use super::events::{PendingCommit, WorkEvent};
use super::saved_refs::{STAGED_REF, SavedRefs, unique_name};
use super::snapshots::Snapshot;
use super::tracker::WorkTracker;
use super::trees::{apply_to_revision, apply_to_tree};
use crate::git::{self, FileChange, GitConfig};
use crate::language::definition::CommitScope;
use crate::machine::StepResult;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, TreeId};
use crate::util::{files, text};

/// Updating the user's index is tried this often, since an editor's background `git status` locks
/// it for a moment.
const INDEX_UPDATE_TRIES: u32 = 60;
const INDEX_UPDATE_DELAY: Duration = Duration::from_millis(50);

/// What to do about a file that has both the user's uncommitted changes and the run's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DirtyFiles {
    Refuse,
    /// Both changes are committed together, as `--include-dirty` asks.
    Include,
}

/// The content of a commit that has not been made yet.
pub struct StagedCommit {
    /// An index that holds `tree`, for hooks to look at.
    pub index: PathBuf,
    pub tree: TreeId,
    pub parent: CommitId,
    /// The id of the work, which is what the checks saw.
    pub work: TreeId,
    /// Whether the commit holds any work, and not only records or notes.
    pub has_work: bool,
    /// The paths of the records in the commit.
    pub records: Vec<String>,
    /// The base once the commit has landed.
    pub next_base: TreeId,
    /// The id that the same work has on that base.
    pub next_work: TreeId,
}

/// Prepares commits and moves the branch.
///
/// `stage` works out the tree. The caller then runs the hooks and makes the commit object, and
/// `land` moves the branch last.
pub struct Committer<'a> {
    tracker: &'a mut WorkTracker,
    refs: &'a SavedRefs,
}

impl<'a> Committer<'a> {
    pub(super) fn new(tracker: &'a mut WorkTracker, refs: &'a SavedRefs) -> Self {
        Self { tracker, refs }
    }

    /// Works out the next commit from a new snapshot. Returns `None` if there is nothing to commit.
    pub fn stage(
        &mut self,
        scope: CommitScope,
        dirty_files: DirtyFiles,
    ) -> Result<Option<StagedCommit>> {
        self.tracker.snapshots.force_rescan();
        let work = self.tracker.pending_changes()?;
        let snapshot = self.tracker.snapshot()?;
        let parent = self.parent_commit(&snapshot)?;
        if scope == CommitScope::Work {
            self.refuse_new_repositories(&snapshot)?;
            self.check_user_changes(&parent, &work.changes, dirty_files)?;
        }

        let tracker = &*self.tracker;
        let rules = tracker.rules();
        let work_paths: BTreeSet<&String> =
            work.changes.iter().map(|change| &change.path).collect();
        let (included, excluded): (Vec<FileChange>, Vec<FileChange>) = tracker
            .diff(&parent, &snapshot.tree)?
            .into_iter()
            .partition(|FileChange { path, .. }| match scope {
                CommitScope::Work => work_paths.contains(path) || rules.is_record(path),
                CommitScope::Vault => rules.is_vault(path),
            });
        if included.is_empty() {
            return Ok(None);
        }
        let tree = self.fill_commit_index(snapshot.tree, &excluded)?;

        let (records_and_notes, included_work): (Vec<FileChange>, Vec<FileChange>) = included
            .into_iter()
            .partition(|change| rules.is_record_or_vault(&change.path));
        let next_work = apply_to_tree(&tracker.layout, &work.tree, &records_and_notes)?;
        let commits_all_work = scope == CommitScope::Work || work.changes.is_empty();
        let next_base = if commits_all_work {
            next_work.clone()
        } else {
            tracker.base_with(&records_and_notes)?
        };
        let records = records_and_notes
            .into_iter()
            .map(|change| change.path)
            .filter(|path| rules.is_record(path));
        Ok(Some(StagedCommit {
            index: self.commit_index(),
            tree,
            parent,
            work: work.tree,
            has_work: !included_work.is_empty(),
            records: records.collect(),
            next_base,
            next_work,
        }))
    }

    fn parent_commit(&self, snapshot: &Snapshot) -> Result<CommitId> {
        match (self.tracker.layout.repo(), &snapshot.head.commit) {
            (Some(_), Some(commit)) => Ok(commit.clone()),
            _ => Err(Error::new(
                ErrorKind::Repository,
                "there is no git history here to commit to",
            )),
        }
    }

    /// Returns the folder of the files that hooks may change, such as the commit's index.
    pub fn folder(&self) -> PathBuf {
        self.tracker.layout.run_file("commit")
    }

    fn commit_index(&self) -> PathBuf {
        self.folder().join("index")
    }

    /// Makes the commit's index hold the snapshot `files` without the `excluded` changes, and
    /// returns its tree.
    fn fill_commit_index(&self, files: TreeId, excluded: &[FileChange]) -> Result<TreeId> {
        let objects = &self.tracker.layout.objects;
        objects.keep(|| self.try_fill_commit_index(&files, excluded))
    }

    fn try_fill_commit_index(&self, files: &TreeId, excluded: &[FileChange]) -> Result<TreeId> {
        let index = self.commit_index();
        // An earlier hook may have left a lock or a link here.
        files::remove_if_present(&self.folder())?;
        files::create_parent(&index)?;
        git::copy_index(&self.tracker.snapshots.index_file(), &index)?;
        if excluded.is_empty() {
            return Ok(files.clone());
        }
        let git = self.tracker.layout.git().with_index(&index);
        let reversed: Vec<FileChange> = excluded.iter().map(FileChange::reversed).collect();
        git.stage_changes(&reversed)?;
        git.write_tree()
    }

    /// Fails if the run has made a nested repository, or has changed files in a submodule.
    fn refuse_new_repositories(&self, snapshot: &Snapshot) -> Result<()> {
        let at_start = &self.tracker.baseline().nested_repositories;
        let new: Vec<&String> = snapshot.nested_repositories.difference(at_start).collect();
        if new.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the work includes changes inside {}, which is a repository of its own, \
             so this commit cannot hold them",
            text::list(new, 8)
        );
        Err(Error::new(ErrorKind::Repository, message)
            .hint("Commit them in there, or remove them."))
    }

    /// Applies `dirty_files` to the files of the work that also have the user's changes.
    fn check_user_changes(
        &self,
        parent: &CommitId,
        work: &[FileChange],
        dirty_files: DirtyFiles,
    ) -> Result<()> {
        let work: BTreeMap<&String, &FileChange> =
            work.iter().map(|change| (&change.path, change)).collect();
        let only_staged = self.save_staged_versions(parent, &work)?;
        let base = self.tracker.baseline().require_tree()?;
        let uncommitted = self.tracker.diff(parent, base)?;
        let changed_by_both: BTreeSet<&String> = uncommitted
            .iter()
            .filter(|change| !change.is_addition())
            .filter(|change| {
                !self
                    .tracker
                    .baseline()
                    .setup_rewrites
                    .contains(&change.path)
            })
            .chain(&only_staged)
            .map(|change| &change.path)
            .filter(|path| work.contains_key(path))
            .collect();
        if changed_by_both.is_empty() || dirty_files == DirtyFiles::Include {
            return Ok(());
        }
        let names = text::list(changed_by_both, 8);
        let message = format!("both you and the run have changed {names}");
        Err(Error::new(ErrorKind::Repository, message).hint(format!(
            "Commit your own part first (it is saved under {}), \
             or resume with --include-dirty to commit both together.",
            self.refs.prefix()
        )))
    }

    /// The commit updates the user's index, which may hold a version of a file that is nowhere
    /// else. This saves those versions, and returns them.
    fn save_staged_versions(
        &self,
        parent: &CommitId,
        work: &BTreeMap<&String, &FileChange>,
    ) -> Result<Vec<FileChange>> {
        let layout = &self.tracker.layout;
        let mut only_staged = layout.git().diff_index(parent)?;
        only_staged.retain(|staged| {
            work.get(&staged.path)
                .is_some_and(|change| change.new != staged.new)
        });
        if !only_staged.is_empty() {
            let tree = apply_to_revision(layout, parent, &only_staged)?;
            let head = &self.tracker.baseline().head;
            self.refs
                .save_tree(&unique_name(STAGED_REF, &tree), &tree, head)?;
        }
        Ok(only_staged)
    }

    /// Returns the folder of git's hooks. It is looked up each time, because a set-up command may
    /// have moved it.
    pub fn hooks_folder(&self, settings: &GitConfig) -> Result<PathBuf> {
        let layout = &self.tracker.layout;
        if let Some(repo) = layout.repo()
            && settings.iter().all(|(key, _)| key != "core.hookspath")
        {
            return Ok(repo.common_dir.join("hooks"));
        }
        let arguments = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        Ok(git::to_os_path(&layout.git().run(&arguments)?))
    }

    /// Returns the file in which git keeps the message of the commit that is being made.
    pub fn message_file(&self) -> PathBuf {
        let layout = &self.tracker.layout;
        match layout.repo() {
            Some(repo) => repo.git_dir.join("COMMIT_EDITMSG"),
            None => layout.run_file("COMMIT_EDITMSG"),
        }
    }

    /// Counts the new files that a hook added to the commit as work, and not as leftovers.
    pub fn accept_hook_additions(&mut self, staged: &StagedCommit) -> Result<()> {
        let git = self.tracker.layout.git().with_index(&staged.index);
        let added = git.diff_index(&staged.tree)?;
        self.tracker
            .journal
            .update_baseline(|baseline| baseline.forget_leftovers(&added))
    }

    /// Moves the branch from `parent` to the commit. It fails if someone else has moved the branch.
    pub fn land(&mut self, parent: &CommitId, pending: PendingCommit, subject: &str) -> Result<()> {
        let commit = pending.commit.clone();
        let event = WorkEvent::Landing(Box::new(pending));
        self.tracker.journal.record(event)?;
        let reason = format!("commit: {subject}");
        let git = self.tracker.layout.git();
        git.run_mutation(&["update-ref", "-m", &reason, "HEAD", &commit, parent])?;
        self.finish_landing()
    }

    /// Returns the result of the commit step `step`, if its commit is on the branch.
    pub fn landed_result(&self, step: &str) -> Result<Option<StepResult>> {
        match &self.tracker.journal.state().latest_commit {
            Some(pending) if pending.step == step && self.is_on_branch(pending)? => {
                Ok(Some(pending.result.clone()))
            }
            _ => Ok(None),
        }
    }

    /// Completes a landing that a crash interrupted after the branch had moved.
    pub(super) fn resume_landing(&mut self) -> Result<()> {
        let state = self.tracker.journal.state();
        if state.is_landing
            && let Some(pending) = &state.latest_commit
            && self.is_on_branch(pending)?
        {
            self.finish_landing()?;
        }
        Ok(())
    }

    fn is_on_branch(&self, pending: &PendingCommit) -> Result<bool> {
        let git = self.tracker.layout.git();
        git.is_ancestor(&pending.commit, "HEAD")
    }

    /// Brings the user's index and the baseline up to date with the latest commit.
    fn finish_landing(&mut self) -> Result<()> {
        let Some(pending) = self.tracker.journal.state().latest_commit.clone() else {
            return Ok(());
        };
        let parent = self.tracker.baseline().require_commit()?;
        let changes = self.tracker.diff(parent, &pending.commit)?;
        self.update_user_index(&changes)?;
        self.tracker
            .snapshots
            .update_head(|head| head.commit = Some(pending.commit.clone()));
        self.tracker.journal.update_baseline(|baseline| {
            baseline.head.commit = Some(pending.commit);
            baseline.tree = Some(pending.next_base);
            for change in &changes {
                baseline.setup_rewrites.remove(&change.path);
            }
        })
    }

    fn update_user_index(&self, changes: &[FileChange]) -> Result<()> {
        let mut tries = 1;
        while let Err(error) = self.tracker.layout.git().stage_changes(changes) {
            if tries == INDEX_UPDATE_TRIES {
                return self.tracker.journal.warn(format!(
                    "the commit landed, but git's index could not be updated, so your next commit \
                     would undo it; `git reset` updates the index ({})",
                    text::subject_line(&error.message)
                ));
            }
            tries += 1;
            std::thread::sleep(INDEX_UPDATE_DELAY);
        }
        Ok(())
    }
}
