//! A worktree in which no agent works, for running the gates on a commit and nothing else.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::file_times::changed_since;
use super::handle::Workspace;
use super::trees::apply_to_revision;
use super::worktree::{Worktree, Worktrees};
use crate::git::Git;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::ids::{CommitId, TreeId};

/// The folder in the store that has a lock and a state for each clean checkout.
const FOLDER: &str = "clean-checkouts";

/// A clean checkout that this process holds.
///
/// Its ignored files, such as dependencies and build output, stay from one use to the next. They
/// are thrown away if any of them changed while nobody held the checkout, so call `release` when
/// the gates have ended.
pub struct CleanCheckout {
    worktree: Worktree,
    state_file: PathBuf,
    setup: Option<FinishedSetup>,
    _lock: File,
}

/// The set-up command that last succeeded in a checkout, and the files that it saw.
#[derive(Serialize, Deserialize)]
struct FinishedSetup {
    command: String,
    tree: TreeId,
}

impl CleanCheckout {
    /// Takes the first clean checkout that is free, and creates it at `head` if need be.
    pub fn acquire(worktrees: &Worktrees, head: &CommitId) -> Result<Self> {
        let mut number = 1;
        let mut checkout = loop {
            match Self::try_lock(worktrees, number)? {
                Some(checkout) => break checkout,
                None => number += 1,
            }
        };
        if checkout.is_untouched() {
            let state = std::fs::read(&checkout.state_file).unwrap_or_default();
            checkout.setup = serde_json::from_slice(&state).unwrap_or_default();
        } else {
            files::remove_if_present(checkout.top())?;
            worktrees.create(&checkout.worktree, head)?;
        }
        files::remove_if_present(&checkout.state_file)?;
        Ok(checkout)
    }

    /// Removes every clean checkout that is not in use, and returns their folders.
    pub fn remove_all(worktrees: &Worktrees, is_dry_run: bool) -> Result<Vec<PathBuf>> {
        let mut removed = Vec::new();
        for number in (1..).take_while(|number| lock_file(worktrees, *number).exists()) {
            let checkout = Self::try_lock(worktrees, number)?;
            let Some(checkout) = checkout.filter(|checkout| checkout.top().exists()) else {
                continue;
            };
            if !is_dry_run {
                files::remove_if_present(checkout.top())?;
                let _lock = worktrees.lock()?;
                worktrees.unregister(&checkout.worktree)?;
            }
            removed.push(checkout.top().to_owned());
        }
        Ok(removed)
    }

    fn try_lock(worktrees: &Worktrees, number: usize) -> Result<Option<Self>> {
        let path = lock_file(worktrees, number);
        files::create_parent(&path)?;
        let lock = File::create(&path).cannot("lock", &path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.map_err(std::io::Error::from).cannot("lock", &path)?,
        }
        Ok(Some(Self {
            // No worktree that a user names can have a dot in its name.
            worktree: worktrees.locate(&format!("clean.{number}"))?,
            state_file: path.with_extension("json"),
            setup: None,
            _lock: lock,
        }))
    }

    fn is_untouched(&self) -> bool {
        let Ok(released) = self
            .state_file
            .metadata()
            .and_then(|state| state.modified())
        else {
            return false;
        };
        // A file that was written just before the release can have the very same time.
        let after_release = released + Duration::from_nanos(1);
        let is_changed = |file: &PathBuf| {
            changed_since(file, after_release)
                || file
                    .parent()
                    .is_some_and(|folder| changed_since(folder, after_release))
        };
        self.worktree.exists() && !files::walk(self.top()).iter().any(is_changed)
    }

    pub fn top(&self) -> &Path {
        &self.worktree.path
    }

    /// Makes the files those of `tree`, with HEAD at `head`. Only ignored files are kept.
    pub fn check_out(&self, head: &CommitId, tree: &TreeId) -> Result<()> {
        let git = Git::at(self.top());
        git.run_mutation(&["update-ref", "--no-deref", "HEAD", head])?;
        git.run_mutation(&["read-tree", "--reset", "-u", tree])?;
        // These are dependencies even in a project that does not ignore them.
        let keep = ["--exclude=node_modules", "--exclude=.venv*"];
        git.run_mutation(&[&["clean", "-ffdq"], keep.as_slice()].concat())?;
        Ok(())
    }

    /// Returns the paths in which `tree` differs from what the set-up `command` last saw here, or
    /// `None` if that is not known.
    pub fn changes_since_setup(&self, command: &str, tree: &TreeId) -> Option<Vec<String>> {
        let setup = self
            .setup
            .as_ref()
            .filter(|setup| setup.command == command)?;
        let changes = Git::at(self.top()).diff_trees(&setup.tree, tree).ok()?;
        Some(changes.into_iter().map(|change| change.path).collect())
    }

    /// Notes the set-up command that has succeeded and its tree, or that there is none.
    pub fn note_setup(&mut self, setup: Option<(&str, &TreeId)>) {
        self.setup = setup.map(|(command, tree)| FinishedSetup {
            command: command.to_owned(),
            tree: tree.clone(),
        });
    }

    /// Lets the next user trust the files as they are now.
    pub fn release(self) -> Result<()> {
        files::write(&self.state_file, serde_json::json!(self.setup).to_string())
    }
}

fn lock_file(worktrees: &Worktrees, number: usize) -> PathBuf {
    worktrees.store.join(format!("{FOLDER}/{number}.lock"))
}

/// Returns the tree that a commit of the work would have: HEAD with the work's changes, and without
/// the user's own uncommitted ones.
pub fn tree_to_commit(workspace: &mut Workspace) -> Result<TreeId> {
    let changes = workspace.work()?.changes;
    let head = workspace.baseline().require_commit()?.clone();
    apply_to_revision(&workspace.tracker().layout, &head, &changes)
}
