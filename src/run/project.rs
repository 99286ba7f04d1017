//! The project that a command was typed in, and which run may edit each of its work trees.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::lifecycle::RunStatus;
use super::snapshot::RunSnapshot;
use crate::git::Repo;
use crate::journal::{LockAttempt, RunStore, try_lock};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::util::ids::RunId;
use crate::workspace::Worktrees;

/// A project's root folder, its git repository if it has one, and its runs.
///
/// Most commands begin with [`Project::here`].
pub struct Project {
    /// The nearest folder with a `.loop/`, or else the folder in which the search began.
    pub root: PathBuf,
    pub repo: Option<Repo>,
    pub store: RunStore,
}

impl Project {
    /// Finds the project that the current folder is in.
    pub fn here() -> Result<Self> {
        Self::around(&current_folder()?)
    }

    /// Returns the root that [`Self::here`] finds, but starts git only if that could change it.
    pub fn root_here() -> Result<PathBuf> {
        let folder = current_folder()?;
        let may_be_above = folder
            .ancestors()
            .skip(1)
            .any(|ancestor| ancestor.join(".loop").is_dir());
        if may_be_above || folder.to_str().is_none() {
            Ok(Self::around(&folder)?.root)
        } else {
            Ok(folder)
        }
    }

    /// Finds the project that `folder` is in. The search stays inside the git work tree.
    pub fn around(folder: &Path) -> Result<Self> {
        let repo = Repo::discover(folder)?;
        let root = match &repo {
            Some(repo) => folder
                .ancestors()
                .take_while(|ancestor| ancestor.starts_with(&repo.top))
                .find(|ancestor| ancestor.join(".loop").is_dir()),
            None => folder.ancestors().find(|ancestor| has_loop_setup(ancestor)),
        };
        Self::new(root.unwrap_or(folder).to_owned(), repo)
    }

    /// Opens the project whose root is exactly `root`.
    pub fn at(root: &Path) -> Result<Self> {
        let root = root.canonicalize().cannot("enter", root)?;
        let repo = Repo::discover(&root)?;
        Self::new(root, repo)
    }

    fn new(root: PathBuf, repo: Option<Repo>) -> Result<Self> {
        if root.to_str().is_none() {
            let message = format!("the path {} is not UTF-8", root.display());
            return Err(Error::new(ErrorKind::Usage, message).hint("Rename the folder."));
        }
        let store = RunStore::of(&root, repo.as_ref());
        Ok(Self { root, repo, store })
    }

    /// Returns the top of the git work tree, or the project's root outside git.
    pub fn top(&self) -> &Path {
        self.repo.as_ref().map_or(&self.root, |repo| &repo.top)
    }

    /// Returns where the project's root is in another work tree of the repository.
    pub fn root_in(&self, work_tree: &Path) -> PathBuf {
        let below_top = self.root.strip_prefix(self.top()).unwrap_or(Path::new(""));
        work_tree.join(below_top).components().collect()
    }

    /// Returns the repository. `because` starts the error message if there is none.
    pub fn require_repo(&self, because: &str) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            let root = self.root.display();
            let message = format!("{because}, and {root} is not in a git repository");
            Error::new(ErrorKind::Repository, message)
                .hint("Make it one: git init && git add -A && git commit -m 'Start'")
        })
    }

    /// Returns the worktrees that loopcraft makes for this project's runs.
    pub fn worktrees(&self) -> Result<Worktrees<'_>> {
        Ok(Worktrees {
            repo: self.require_repo("a worktree was asked for")?,
            project_root: &self.root,
            store: self.store.path(),
        })
    }

    /// Returns whether a run that is running or waiting works in the user's checkout.
    pub fn is_being_worked_in(&self) -> bool {
        self.last_run_in(self.top())
            .is_some_and(|(_, status)| matches!(status, RunStatus::Running | RunStatus::Waiting))
    }

    /// Takes the lock that lets only one run at a time edit `work_tree`. `holder` is the run's id,
    /// or the name of the command that needs the work tree.
    pub fn claim(&self, work_tree: &Path, holder: &str) -> Result<File> {
        let taken_by = |other: &str| {
            let message = format!("run {other} is already working in {}", work_tree.display());
            Error::new(ErrorKind::Busy, message).hint(format!(
                "Wait for it, pause it with `loopcraft stop {other}`, or give this run a work \
                 tree of its own with --worktree NAME."
            ))
        };
        // A run that waits for its session has no engine to hold the lock, but keeps its claim.
        if let Some((other, _)) = self.last_run_in(work_tree)
            && other.handover.is_some()
            && other.start.id.as_str() != holder
        {
            return Err(taken_by(&other.start.id));
        }
        match try_lock(&self.claim_file(work_tree), holder)? {
            LockAttempt::Acquired(lock) => Ok(lock),
            LockAttempt::HeldBy(other) => Err(taken_by(&other)),
        }
    }

    fn claim_file(&self, work_tree: &Path) -> PathBuf {
        let hash = crc32fast::hash(work_tree.as_os_str().as_encoded_bytes());
        self.store.file(format!("locks/{hash:08x}"))
    }

    fn last_run_in(&self, work_tree: &Path) -> Option<(RunSnapshot, RunStatus)> {
        let holder = std::fs::read_to_string(self.claim_file(work_tree)).ok()?;
        RunSnapshot::with_status(&self.store.run(&RunId::new(holder))).ok()
    }
}

fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().cannot("read", "the current folder")
}

/// Outside git, the state of earlier runs does not make a folder the project of all the folders
/// below it, since it may be a home or a temporary folder.
fn has_loop_setup(folder: &Path) -> bool {
    files::list_folder(&folder.join(".loop"))
        .iter()
        .any(|entry| !entry.ends_with("state") && !entry.ends_with("journal"))
}
