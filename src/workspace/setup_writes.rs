//! Remembers the files that `worktree.setup` wrote in a worktree, which are nobody's edits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::git::{self, Repo};
use crate::util::error::Result;
use crate::util::files::{self, FileStamp};

/// The list is in the worktree's own git folder, since later runs and `clean` need it too.
const LIST_FILE: &str = "loopcraft-setup.json";

/// The uncommitted files of one worktree that are still as its set-up left them.
pub struct SetupWrites(BTreeSet<String>);

impl SetupWrites {
    pub fn load(repo: &Repo) -> Self {
        let bytes = std::fs::read(list_file(repo)).unwrap_or_default();
        let mut stamps: BTreeMap<String, Option<FileStamp>> =
            serde_json::from_slice(&bytes).unwrap_or_default();
        stamps.retain(|path, stamp| stamp_of(repo, path) == *stamp);
        Self(stamps.into_keys().collect())
    }

    /// Calls `set_up`, and records the files that it changes, even if it fails.
    pub fn record<T>(repo: &Repo, set_up: impl FnOnce() -> T) -> Result<T> {
        let earlier = Self::load(repo);
        let mut by_others = uncommitted_paths(repo)?;
        by_others.retain(|path| !earlier.contains(path));
        let result = set_up();
        // A set-up may even remove the worktree, which is then made again.
        let now = uncommitted_paths(repo).unwrap_or_default();
        let stamps: BTreeMap<&String, Option<FileStamp>> = now
            .difference(&by_others)
            .map(|path| (path, stamp_of(repo, path)))
            .collect();
        files::write(
            &list_file(repo),
            serde_json::to_vec(&stamps).unwrap_or_default(),
        )?;
        Ok(result)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.contains(path)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn uncommitted_paths(repo: &Repo) -> Result<BTreeSet<String>> {
    let status = repo.git().status_of_folder()?;
    let paths = [status.staged, status.modified, status.untracked];
    Ok(paths.into_iter().flatten().collect())
}

fn stamp_of(repo: &Repo, path: &str) -> Option<FileStamp> {
    let metadata = repo.top.join(git::to_os_path(path)).symlink_metadata();
    metadata.ok().as_ref().map(FileStamp::from)
}

fn list_file(repo: &Repo) -> PathBuf {
    repo.git_dir.join(LIST_FILE)
}
