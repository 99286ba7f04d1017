//! Guarded files that no snapshot holds: git's own, ignored ones, and a definition kept elsewhere.
//! They are copied to the run's folder for as long as a step is watched.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Rules, Workspace};
use crate::error::{IoContext, Result};
use crate::{files, git};

/// Settings that decide what is seen, checked, signed or stored.
const SENSITIVE_SETTINGS: [&str; 11] = [
    "core.",
    "commit.",
    "gpg.",
    "user.",
    "author.",
    "committer.",
    "filter.",
    "hook.",
    "include",
    "diff.",
    "extensions.",
];

/// Each list holds paths as `Workspace::file` takes them; a copy is named by its place in the two together.
#[derive(Default, Serialize, Deserialize)]
pub struct Outside {
    git_files: Vec<String>,
    others: Vec<String>,
    /// What git ignored when the step began.
    ignored: Vec<String>,
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    saved: PathBuf,
    #[serde(skip)]
    is_recalled: bool,
}

fn name(path: &Path) -> String {
    git::from_bytes(path.as_os_str().as_encoded_bytes())
}

fn git_files(workspace: &Workspace) -> Vec<String> {
    let Some(repo) = &workspace.place.repo else { return Vec::new() };
    let mut found = vec![
        repo.common_dir.join("config"),
        repo.git_dir.join("config.worktree"),
        repo.common_dir.join("info/exclude"),
        repo.common_dir.join("info/attributes"),
    ];
    // Hooks kept in the work tree are files like any other.
    if repo.hooks.starts_with(&repo.common_dir) {
        found.extend(
            files::walk(&repo.hooks)
                .into_iter()
                .filter(|hook| hook.extension().is_none_or(|extension| extension != "sample")),
        );
    }
    found.iter().filter(|file| file.is_file()).map(|file| name(file)).collect()
}

/// Paths in the work tree are relative, and those outside it absolute.
fn other_files(workspace: &Workspace, rules: &Rules, ignored: &[String]) -> Vec<String> {
    let entries = ignored.iter().filter(|entry| !entry.ends_with('/') || rules.may_guard_inside(entry));
    let inside = entries
        .flat_map(|entry| files::walk(&workspace.file(entry)))
        .filter_map(|file| file.strip_prefix(&workspace.top).ok().map(name));
    // A cache inside a protected folder is still a cache; a protected `.env` is named for its own sake.
    let is_cache =
        |path: &String| path.rsplit_once('/').is_some_and(|(folder, _)| rules.is_scratch(&format!("{folder}/")));
    let guarded = inside.filter(|path| (rules.protection(path).is_some() || rules.is_kept(path)) && !is_cache(path));
    let elsewhere =
        workspace.place.definition.iter().filter(|file| !file.starts_with(&workspace.top)).map(|file| name(file));
    guarded.chain(elsewhere).filter(|path| workspace.file(path).is_file()).collect()
}

impl Outside {
    /// Returns the time by the file system's clock.
    pub fn copy(workspace: &Workspace, rules: &Rules, ignored: &[String]) -> Result<Timestamp> {
        let folder = workspace.own_file("guard");
        files::remove_if_present(&folder)?;
        fs::create_dir(&folder).cannot("create", &folder)?;
        let outside = Self {
            git_files: git_files(workspace),
            others: other_files(workspace, rules, ignored),
            ignored: ignored.to_vec(),
            ..Self::default()
        };
        for (number, path) in outside.git_files.iter().chain(&outside.others).enumerate() {
            fs::copy(workspace.file(path), folder.join(number.to_string())).cannot("copy", path)?;
        }
        // Git replaces its index and never edits it, so a link is as good as a copy.
        if let Some(index) = users_index(workspace).filter(|index| index.exists()) {
            fs::hard_link(&index, folder.join("index"))
                .or_else(|_| super::snapshot::copy_index(&index, &folder.join("index")))?;
        }
        let list = folder.join("list.json");
        files::write(&list, serde_json::to_vec(&outside).unwrap_or_default())?;
        Ok(list.metadata().and_then(|found| found.modified()).cannot("read", &list)?.try_into().unwrap_or_default())
    }

    /// The copies are not synced, so after a power cut there may be nothing to recall.
    pub fn recall(workspace: &Workspace, step: &str) -> Self {
        let folder = workspace.own_file("guard");
        let listed: Option<Self> =
            fs::read(folder.join("list.json")).ok().and_then(|list| serde_json::from_slice(&list).ok());
        Self {
            is_recalled: listed.is_some(),
            folder,
            saved: workspace.own_file("saved").join(step),
            ..listed.unwrap_or_default()
        }
    }

    pub fn was_ignored(&self, path: &str) -> bool {
        self.ignored.iter().any(|entry| entry == path || (entry.ends_with('/') && path.starts_with(entry)))
    }

    pub fn saved_folder(&self) -> &Path {
        &self.saved
    }

    pub fn discard(self) -> Result<()> {
        files::remove_if_present(&self.folder)
    }

    pub fn restore_git_files(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let matters = |path: &str, copy: Option<&Path>| {
            let sensitive = |file: &str| {
                workspace.plain.settings(&["--file", file]).map(|all| {
                    all.into_iter()
                        .filter(|(key, _)| SENSITIVE_SETTINGS.iter().any(|start| key.starts_with(start)))
                        .collect::<Vec<_>>()
                })
            };
            // Remotes and branches in the shared config may be the user's doing, from another work tree.
            !path.ends_with("/config") || copy.is_none_or(|copy| sensitive(&name(copy)).ok() != sensitive(path).ok())
        };
        self.restore(workspace, &self.git_files, 0, git_files(workspace), matters)
    }

    pub fn restore_ignored(
        &self,
        workspace: &Workspace,
        rules: &Rules,
        ignored: &[String],
        is_guarded: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        self.restore(
            workspace,
            &self.others,
            self.git_files.len(),
            other_files(workspace, rules, ignored),
            |path, _| is_guarded(path),
        )
    }

    fn restore(
        &self,
        workspace: &Workspace,
        before: &[String],
        first: usize,
        now: Vec<String>,
        matters: impl Fn(&str, Option<&Path>) -> bool,
    ) -> Result<Vec<String>> {
        let copies = before
            .iter()
            .enumerate()
            .map(|(number, path)| (path.clone(), Some(self.folder.join((first + number).to_string()))));
        let added = now.into_iter().filter(|path| self.is_recalled && !before.contains(path)).map(|path| (path, None));
        let mut restored = Vec::new();
        for (path, copy) in copies.chain(added) {
            let file = workspace.file(&path);
            if copy.as_ref().is_some_and(|copy| !copy.exists() || is_same(copy, &file))
                || !matters(&path, copy.as_deref())
            {
                continue;
            }
            if file.is_file() {
                let saved = self.saved.join(git::to_os(path.trim_start_matches('/')));
                files::create_parent(&saved)?;
                fs::copy(&file, &saved).cannot("save", &file)?;
            }
            // Removed first, so that nothing is written through a link the step may have put there.
            files::remove_if_present(&file)?;
            if let Some(copy) = copy {
                files::create_parent(&file)?;
                fs::copy(copy, &file).cannot("restore", &file)?;
            }
            restored.push(path);
        }
        Ok(restored)
    }

    /// Whatever the step staged, or hid from the index, the user's index is again as they left it.
    pub fn restore_index(&self, workspace: &Workspace) -> Result<()> {
        let copy = self.folder.join("index");
        let identity = |file: &Path| file.metadata().ok().map(|found| (found.len(), found.modified().ok()));
        let Some(index) = users_index(workspace).filter(|index| copy.exists() && identity(index) != identity(&copy))
        else {
            return Ok(());
        };
        let lock = index.with_extension("lock");
        // As git does it. If someone else holds the lock, the index is theirs.
        if fs::File::create_new(&lock).is_ok() {
            let replaced = super::snapshot::copy_index(&copy, &lock)
                .and_then(|()| fs::rename(&lock, &index).cannot("restore", &index));
            return replaced.inspect_err(|_| drop(fs::remove_file(&lock)));
        }
        Ok(())
    }
}

fn users_index(workspace: &Workspace) -> Option<PathBuf> {
    workspace.place.repo.as_ref().map(|repo| repo.git_dir.join("index"))
}

fn is_same(one: &Path, other: &Path) -> bool {
    let shape = |file: &Path| file.metadata().ok().map(|found| (found.len(), found.mode()));
    let digest = |file: &Path| {
        use sha2::Digest;
        let (mut reader, mut hasher) = (std::io::BufReader::new(fs::File::open(file).ok()?), sha2::Sha256::new());
        while let Some(piece) = std::io::BufRead::fill_buf(&mut reader).ok().filter(|piece| !piece.is_empty()) {
            let length = piece.len();
            hasher.update(piece);
            std::io::BufRead::consume(&mut reader, length);
        }
        Some(hasher.finalize())
    };
    shape(one) == shape(other) && digest(one) == digest(other)
}

/// By the inode's change time, which a program cannot set. For a missing file, by the nearest folder that is left.
pub fn changed_after(file: &Path, moment: SystemTime) -> bool {
    let found = file.ancestors().find_map(|path| path.symlink_metadata().ok());
    found.is_some_and(|found| {
        SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32) >= moment
    })
}
