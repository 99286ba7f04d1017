//! Building a commit of the work and the records, and of nothing that is the user's.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::snapshot::copy_index;
use super::{Landing, WorkEvent, Workspace};
use crate::error::{Problem, Result};
use crate::git::Change;
use crate::machine::TreeId;
use crate::text;

/// An editor's background `git status` holds the index for a moment.
const INDEX_TRIES: u32 = 20;

pub struct Staged {
    /// An index that holds `tree`, for hooks to look at.
    pub index: PathBuf,
    pub tree: String,
    pub parent: String,
    pub work: TreeId,
    /// Otherwise it holds records alone.
    pub has_work: bool,
    pub records: Vec<String>,
    /// The base once this has landed.
    pub next_base: String,
}

impl Workspace {
    /// `None` if there is nothing to commit.
    pub fn stage(&mut self, include_dirty: bool) -> Result<Option<Staged>> {
        let work = self.work()?;
        let present = self.snapshot()?;
        let parent = present
            .head
            .commit
            .filter(|_| self.place.repo.is_some())
            .ok_or_else(|| Problem::new("there is no git history here to commit to"))?;
        let unseen: Vec<&String> = present.opaque.difference(&self.state.baseline.opaque).collect();
        if !unseen.is_empty() {
            let message = format!(
                "the work includes changes inside {}, which is a repository of its own, so this commit cannot hold them",
                text::list(unseen, 8)
            );
            return Err(Problem::new(message).hint("Commit them in there, or remove them."));
        }
        let worked: BTreeSet<&str> = work.changes.iter().map(|change| change.path.as_str()).collect();
        let users = self.indexed.changes(&parent, self.base_tree())?;
        // The commit updates the index, which may hold a version that is nowhere else.
        let is_elsewhere =
            |staged: &Change| work.changes.iter().any(|change| change.path == staged.path && change.new == staged.new);
        let only_staged: Vec<Change> = self
            .plain
            .staged(&parent)?
            .into_iter()
            .filter(|staged| worked.contains(staged.path.as_str()) && !is_elsewhere(staged))
            .collect();
        if !only_staged.is_empty() {
            let tree = self.overlay(&parent, &only_staged)?;
            self.save_tree(&tree, &format!("staged-{}", &tree[..7]), &self.state.baseline.head)?;
        }
        let edited = users.iter().filter(|change| change.old.is_some()).chain(&only_staged);
        let shared: BTreeSet<&str> =
            edited.map(|change| change.path.as_str()).filter(|path| worked.contains(path)).collect();
        if !shared.is_empty() && !include_dirty {
            let hint = format!(
                "Commit your own part first (it is saved under {}), or resume with --include-dirty to commit both together.",
                self.reference("")
            );
            return Err(Problem::new(format!("both you and the run have changed {}", text::list(shared, 8))).hint(hint));
        }
        let is_picked = |change: &Change| worked.contains(change.path.as_str()) || self.rules.is_record(&change.path);
        let (picked, left): (Vec<Change>, Vec<Change>) =
            self.indexed.changes(&parent, &present.raw)?.into_iter().partition(is_picked);
        if picked.is_empty() {
            return Ok(None);
        }
        let index = self.own_file("commit.index");
        copy_index(&self.own_file("index"), &index)?;
        let git = self.plain.with_index(&index);
        git.stage(&left.iter().map(Change::reversed).collect::<Vec<_>>())?;
        let tree = if left.is_empty() { present.raw } else { git.write_tree()? };
        let (records, changes): (Vec<Change>, Vec<Change>) =
            picked.into_iter().partition(|change| self.rules.is_record(&change.path));
        let next_base = self.overlay(&work.tree.0, &records)?;
        Ok(Some(Staged {
            index,
            tree,
            parent,
            work: work.tree,
            has_work: !changes.is_empty(),
            records: records.into_iter().map(|change| change.path).collect(),
            next_base,
        }))
    }

    /// New files that a hook added to the commit are part of its rewrite, not leftovers.
    pub fn accept_staged(&mut self, staged: &Staged) -> Result<()> {
        let added = self.indexed.changes(&staged.tree, &self.plain.with_index(&staged.index).write_tree()?)?;
        self.rebase(|baseline| baseline.forget_leftovers(&added))
    }

    /// Moves the branch, unless someone else has moved it meanwhile.
    pub fn land(&mut self, staged: &Staged, landing: Landing, subject: &str) -> Result<()> {
        let commit = landing.commit.clone();
        self.record(WorkEvent::Landing(Box::new(landing)))?;
        self.plain.write(&["update-ref", "-m", &format!("commit: {subject}"), "HEAD", &commit, &staged.parent])?;
        self.finish_landing()
    }

    pub(super) fn finish_landing(&mut self) -> Result<()> {
        let Some(landing) = self.state.landing.clone() else { return Ok(()) };
        let changes = self.indexed.changes(self.base_commit().unwrap_or_default(), &landing.commit)?;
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
        self.present.iter_mut().for_each(|present| present.head.commit = Some(landing.commit.clone()));
        self.rebase(|baseline| (baseline.head.commit, baseline.tree) = (Some(landing.commit), landing.tree))
    }
}
