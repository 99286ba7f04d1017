//! The project that a command was typed in.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{RunSnapshot, RunStatus};
use crate::git::Repo;
use crate::journal::{RunStore, try_lock};
use crate::util::error::{Error, IoContext, Result};
use crate::util::ids::RunId;

pub struct Project {
    /// The nearest folder with a `.loop/`, or else the one we are in.
    pub root: PathBuf,
    pub repo: Option<Repo>,
    pub store: RunStore,
}

impl Project {
    pub fn here() -> Result<Self> {
        Self::around(&std::env::current_dir().cannot("read", "the current folder")?)
    }

    /// The root that `here` gives, without asking git where that could not change it.
    pub fn root_here() -> Result<PathBuf> {
        let folder = std::env::current_dir().cannot("read", "the current folder")?;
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

    pub fn around(folder: &Path) -> Result<Self> {
        let repo = Repo::discover(folder)?;
        let is_inside = |ancestor: &&Path| {
            repo.as_ref()
                .is_none_or(|repo| ancestor.starts_with(&repo.top))
        };
        // Outside git, run state alone does not claim the folders below it: it may be in a home or temporary folder.
        let is_project = |ancestor: &&Path| match &repo {
            Some(_) => ancestor.join(".loop").is_dir(),
            None => crate::util::files::entries(&ancestor.join(".loop"))
                .iter()
                .any(|entry| !entry.ends_with("state") && !entry.ends_with("journal")),
        };
        let root = folder
            .ancestors()
            .take_while(is_inside)
            .find(is_project)
            .unwrap_or(folder)
            .to_owned();
        Self::new(root, repo)
    }

    /// With exactly this root.
    pub fn at(root: &Path) -> Result<Self> {
        let root = root.canonicalize().cannot("enter", root)?;
        Repo::discover(&root).and_then(|repo| Self::new(root, repo))
    }

    fn new(root: PathBuf, repo: Option<Repo>) -> Result<Self> {
        if root.to_str().is_none() {
            return Err(
                Error::untyped(format!("the path {} is not UTF-8", root.display()))
                    .hint("Rename the folder."),
            );
        }
        Ok(Self {
            store: RunStore::of(&root, repo.as_ref()),
            root,
            repo,
        })
    }

    pub fn top(&self) -> &Path {
        self.repo.as_ref().map_or(&self.root, |repo| &repo.top)
    }

    /// Where its root is in another work tree of the repository.
    pub fn root_in(&self, work_tree: &Path) -> PathBuf {
        work_tree
            .join(self.root.strip_prefix(self.top()).unwrap_or(Path::new("")))
            .components()
            .collect()
    }

    pub fn require_repo(&self, because: &str) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            Error::untyped(format!(
                "{because}, and {} is not in a git repository",
                self.root.display()
            ))
            .hint("Make it one: git init && git add -A && git commit -m 'Start'")
        })
    }

    fn claim_file(&self, work_tree: &Path) -> PathBuf {
        self.store.file(format!(
            "locks/{:08x}",
            crc32fast::hash(work_tree.as_os_str().as_encoded_bytes())
        ))
    }

    /// The last run to work in a tree, and how it stands.
    fn last_claimant(&self, work_tree: &Path) -> Option<(RunSnapshot, RunStatus)> {
        let id = std::fs::read_to_string(self.claim_file(work_tree))
            .ok()
            .filter(|id| !id.is_empty())?;
        RunSnapshot::with_status(&self.store.run(&RunId::new(id))).ok()
    }

    pub fn is_being_worked_in(&self) -> bool {
        self.last_claimant(self.top())
            .is_some_and(|(_, status)| matches!(status, RunStatus::Running | RunStatus::Waiting))
    }

    /// Only one run at a time may edit a work tree. One that waits for its session has no engine, and keeps its claim.
    pub fn claim(&self, work_tree: &Path, run_id: &str) -> Result<File> {
        let taken = |holder: &str| {
            let hint = format!(
                "Wait for it, end it with `loopcraft stop {holder}`, or give this run a work tree of its own with --worktree NAME."
            );
            Error::untyped(format!(
                "run {holder} is already working in {}",
                work_tree.display()
            ))
            .hint(hint)
        };
        if let Some((other, _)) = self
            .last_claimant(work_tree)
            .filter(|(other, _)| other.handover.is_some() && *other.start.id != *run_id)
        {
            return Err(taken(&other.start.id));
        }
        try_lock(&self.claim_file(work_tree), run_id)?.map_err(|holder| taken(&holder))
    }
}
