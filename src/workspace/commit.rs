//! Building a commit of the work and the records, and of nothing that is the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use super::snapshot::{Snapshot, copy_index};
use super::{PendingCommit, WorkEvent, Workspace};
use crate::git::FileChange;
use crate::language::definition::CommitScope;
use crate::util::error::{Error, Result};
use crate::util::ids::CommitId;
use crate::util::ids::TreeId;
use crate::util::text;

/// An editor's background `git status` holds the index for a moment.
const INDEX_TRIES: u32 = 20;

pub struct StagedCommit {
    /// An index that holds `tree`, for hooks to look at.
    pub index: PathBuf,
    pub tree: String,
    pub parent: CommitId,
    pub work: TreeId,
    /// Otherwise it holds records alone.
    pub has_work: bool,
    pub records: Vec<String>,
    /// The base once this has landed.
    pub next_base: String,
    /// What the same work is called on that base.
    pub next_work: TreeId,
}

impl Workspace {
    /// `None` if there is nothing to commit.
    pub fn stage(
        &mut self,
        scope: CommitScope,
        include_dirty: bool,
    ) -> Result<Option<StagedCommit>> {
        let work = self.work()?;
        let present = self.snapshot()?;
        let parent = present
            .head
            .commit
            .clone()
            .filter(|_| self.place.repo.is_some())
            .ok_or_else(|| Error::untyped("there is no git history here to commit to"))?;
        if scope == CommitScope::Work {
            self.refuse_unseen(&present)?;
            self.refuse_shared(&parent, &work.changes, include_dirty)?;
        }
        let worked: BTreeSet<&str> = work
            .changes
            .iter()
            .map(|change| change.path.as_str())
            .collect();
        let is_picked = |change: &FileChange| match scope {
            CommitScope::Work => {
                worked.contains(change.path.as_str()) || self.rules.is_record(&change.path)
            }
            CommitScope::Vault => self.rules.is_vault(&change.path),
        };
        let (picked, left): (Vec<FileChange>, Vec<FileChange>) = self
            .indexed
            .changes(&parent, &present.raw)?
            .into_iter()
            .partition(is_picked);
        if picked.is_empty() {
            return Ok(None);
        }
        let index = self.own_file("commit.index");
        copy_index(&self.own_file("index"), &index)?;
        let git = self.plain.with_index(&index);
        git.stage(&left.iter().map(FileChange::reversed).collect::<Vec<_>>())?;
        let tree = if left.is_empty() {
            present.raw
        } else {
            git.write_tree()?
        };
        let (kept, changes): (Vec<FileChange>, Vec<FileChange>) = picked
            .into_iter()
            .partition(|change| self.rules.is_kept(&change.path));
        let next_work = self.overlay(&work.tree, &kept)?;
        let is_all_in = scope == CommitScope::Work || work.changes.is_empty();
        Ok(Some(StagedCommit {
            index,
            tree,
            parent,
            work: work.tree,
            has_work: !changes.is_empty(),
            next_base: if is_all_in {
                next_work.clone()
            } else {
                self.overlay(self.base_tree(), &kept)?
            },
            next_work: TreeId::new(next_work),
            records: kept
                .into_iter()
                .map(|change| change.path)
                .filter(|path| self.rules.is_record(path))
                .collect(),
        }))
    }

    fn refuse_unseen(&self, present: &Snapshot) -> Result<()> {
        let unseen: Vec<&String> = present
            .opaque
            .difference(&self.state.baseline.opaque)
            .collect();
        if unseen.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the work includes changes inside {}, which is a repository of its own, so this commit cannot hold them",
            text::list(unseen, 8)
        );
        Err(Error::untyped(message).hint("Commit them in there, or remove them."))
    }

    fn refuse_shared(&self, parent: &str, work: &[FileChange], include_dirty: bool) -> Result<()> {
        let worked: BTreeMap<&str, &FileChange> = work
            .iter()
            .map(|change| (change.path.as_str(), change))
            .collect();
        // The commit updates the index, which may hold a version that is nowhere else.
        let is_only_there = |staged: &FileChange| {
            worked
                .get(staged.path.as_str())
                .is_some_and(|change| change.new != staged.new)
        };
        let only_staged: Vec<FileChange> = self
            .plain
            .staged(parent)?
            .into_iter()
            .filter(is_only_there)
            .collect();
        if !only_staged.is_empty() {
            let tree = self.overlay(parent, &only_staged)?;
            self.save_tree(
                &tree,
                &format!("staged-{}", &tree[..7]),
                &self.state.baseline.head,
            )?;
        }
        let users = self.indexed.changes(parent, self.base_tree())?;
        let edited = users
            .iter()
            .filter(|change| change.old.is_some())
            .chain(&only_staged);
        let shared: BTreeSet<&str> = edited
            .map(|change| change.path.as_str())
            .filter(|path| worked.contains_key(path))
            .collect();
        if shared.is_empty() || include_dirty {
            return Ok(());
        }
        let hint = format!(
            "Commit your own part first (it is saved under {}), or resume with --include-dirty to commit both together.",
            self.reference("")
        );
        Err(Error::untyped(format!(
            "both you and the run have changed {}",
            text::list(shared, 8)
        ))
        .hint(hint))
    }

    /// New files that a hook added to the commit are part of its rewrite, not leftovers.
    pub fn accept_staged(&mut self, staged: &StagedCommit) -> Result<()> {
        let added = self.indexed.changes(
            &staged.tree,
            &self.plain.with_index(&staged.index).write_tree()?,
        )?;
        self.rebase(|baseline| baseline.forget_leftovers(&added))
    }

    /// Moves the branch, unless someone else has moved it meanwhile.
    pub fn land(&mut self, parent: &str, landing: PendingCommit, subject: &str) -> Result<()> {
        let commit = landing.commit.clone();
        self.record(WorkEvent::Landing(Box::new(landing)))?;
        self.plain.write(&[
            "update-ref",
            "-m",
            &format!("commit: {subject}"),
            "HEAD",
            &commit,
            parent,
        ])?;
        self.finish_landing()
    }

    pub fn finish_landing(&mut self) -> Result<()> {
        let Some(landing) = self.state.landing.clone() else {
            return Ok(());
        };
        let changes = self
            .indexed
            .changes(self.require_base_commit()?, &landing.commit)?;
        let mut tries = 1..INDEX_TRIES;
        while let Err(problem) = self.plain.stage(&changes) {
            if tries.next().is_none() {
                self.log.notice(format!(
                    "the commit landed, but git's index does not show it yet; `git reset` updates it ({problem})"
                ))?;
                break;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        self.present
            .iter_mut()
            .for_each(|present| present.head.commit = Some(landing.commit.clone()));
        self.rebase(|baseline| {
            (baseline.head.commit, baseline.tree) = (Some(landing.commit), landing.tree)
        })
    }
}
