//! Guarded files that no snapshot holds: git's own, ignored ones, and a definition kept elsewhere.
//! They are copied to the run's folder for as long as a step is watched.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{PathRules, Workspace};
use crate::git;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::globs::Globs;

/// Settings that decide what is seen, checked, signed or stored.
const SENSITIVE_SETTINGS: &str = "core.hookspath core.filemode core.symlinks core.worktree core.bare core.attributesfile core.sparsecheckout \
    core.autocrlf core.ignorecase commit.gpgsign gpg. filter. hook. include";
const IDENTITY_SETTINGS: &str = "user. author. committer.";
const COMMIT_HOOKS: [&str; 5] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "reference-transaction",
];

/// Each list holds paths as `Workspace::file` takes them; a copy is named by its place in the two together.
#[derive(Default, Serialize, Deserialize)]
pub struct UntrackedBackup {
    git_files: Vec<String>,
    others: Vec<String>,
    /// What git ignored when the step began.
    ignored: Vec<String>,
    excludes: String,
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

/// Of a guarded file that is not in the work tree.
pub fn is_elsewhere(path: &str) -> bool {
    path.starts_with('/')
}

fn git_files(workspace: &Workspace) -> Vec<String> {
    let Some(repo) = &workspace.place.repo else {
        return Vec::new();
    };
    let mut found = vec![
        repo.common_dir.join("config"),
        repo.git_dir.join("config.worktree"),
        repo.common_dir.join("info/attributes"),
    ];
    // Hooks kept in the work tree are files like any other.
    if repo.hooks.starts_with(&repo.common_dir) {
        found.extend(COMMIT_HOOKS.map(|hook| repo.hooks.join(hook)));
    }
    found
        .iter()
        .filter(|file| file.is_file())
        .map(|file| name(file))
        .collect()
}

fn local_excludes(workspace: &Workspace) -> String {
    let bytes = workspace
        .place
        .repo
        .as_ref()
        .and_then(|repo| fs::read(repo.common_dir.join("info/exclude")).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Paths in the work tree are relative, and those outside it absolute.
fn other_files(workspace: &Workspace, rules: &PathRules, ignored: &[String]) -> Vec<String> {
    let entries = ignored
        .iter()
        .filter(|entry| !entry.ends_with('/') || rules.may_guard_inside(entry));
    let inside = entries
        .flat_map(|entry| files::walk(&workspace.file(entry)))
        .filter_map(|file| file.strip_prefix(&workspace.top).ok().map(name));
    // A cache inside a protected folder is still a cache; a protected `.env` is named for its own sake.
    let is_cache = |path: &String| {
        path.rsplit_once('/')
            .is_some_and(|(folder, _)| rules.is_scratch(&format!("{folder}/")))
    };
    let guarded = inside.filter(|path| {
        (rules.protection(path).is_some() || rules.is_kept(path))
            && !is_cache(path)
            && !rules.is_vault_draft(path)
    });
    let elsewhere = workspace
        .place
        .definition
        .iter()
        .filter(|file| !file.starts_with(&workspace.top))
        .map(|file| name(file));
    guarded
        .chain(elsewhere)
        .filter(|path| workspace.file(path).is_file())
        .collect()
}

impl UntrackedBackup {
    /// Returns the time by the file system's clock.
    pub fn copy(workspace: &Workspace, rules: &PathRules, ignored: &[String]) -> Result<Timestamp> {
        let folder = workspace.own_file("guard");
        files::remove_if_present(&folder)?;
        fs::create_dir(&folder).cannot("create", &folder)?;
        let outside = Self {
            git_files: git_files(workspace),
            others: other_files(workspace, rules, ignored),
            ignored: ignored.to_vec(),
            excludes: local_excludes(workspace),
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
        Ok(list
            .metadata()
            .and_then(|found| found.modified())
            .cannot("read", &list)?
            .try_into()
            .unwrap_or_default())
    }

    /// The copies are not synced, so after a power cut there may be nothing to recall.
    pub fn recall(workspace: &Workspace, step: &str) -> Self {
        let folder = workspace.own_file("guard");
        let listed: Option<Self> = fs::read(folder.join("list.json"))
            .ok()
            .and_then(|list| serde_json::from_slice(&list).ok());
        Self {
            is_recalled: listed.is_some(),
            folder,
            saved: workspace.own_file("saved").join(step),
            ..listed.unwrap_or_default()
        }
    }

    pub fn was_ignored(&self, path: &str) -> bool {
        self.ignored
            .iter()
            .any(|entry| entry == path || (entry.ends_with('/') && path.starts_with(entry)))
    }

    pub fn saved_folder(&self) -> &Path {
        &self.saved
    }

    pub fn discard(self) -> Result<()> {
        files::remove_if_present(&self.folder)
    }

    /// Rules added to `.git/info/exclude` during the step.
    pub fn added_excludes(&self, workspace: &Workspace) -> Vec<Globs> {
        super::hidden::added_rules(
            &self.excludes,
            &if self.is_recalled {
                local_excludes(workspace)
            } else {
                String::new()
            },
        )
    }

    /// Puts back git's commit hooks and sensitive settings, and says which had changed. Of a config, nothing else is touched.
    /// With `is_shared` it only says so: from a linked work tree, the step's changes cannot be told from the user's.
    pub fn restore_git_files(&self, workspace: &Workspace, is_shared: bool) -> Result<Vec<String>> {
        let starts = || {
            SENSITIVE_SETTINGS
                .split_whitespace()
                .chain(IDENTITY_SETTINGS.split(' ').filter(|_| !is_shared))
        };
        let sensitive = |file: &str| -> Result<Vec<(String, String)>> {
            Ok(workspace
                .plain
                .settings(&["--file", file])?
                .into_iter()
                .filter(|(key, _)| starts().any(|start| key.starts_with(start)))
                .collect())
        };
        let mut changed = Vec::new();
        for (path, copy) in self.differences(workspace, &self.git_files, 0, git_files(workspace)) {
            let Some(copy) = copy
                .as_ref()
                .filter(|_| path.ends_with("/config") && workspace.file(&path).is_file())
            else {
                if !is_shared {
                    self.put_back(workspace, &path, copy.as_deref())?;
                }
                changed.push(path);
                continue;
            };
            let (before, now) = (sensitive(&name(copy))?, sensitive(&path)?);
            let values = |settings: &[(String, String)], key: &str| {
                settings
                    .iter()
                    .filter(|(other, _)| other == key)
                    .map(|(_, value)| value.clone())
                    .collect::<Vec<_>>()
            };
            let keys: BTreeSet<&String> = before
                .iter()
                .chain(&now)
                .map(|(key, _)| key)
                .filter(|key| values(&before, key) != values(&now, key))
                .collect();
            for key in keys.iter().filter(|_| !is_shared) {
                self.save(&workspace.file(&path), &path)?;
                workspace
                    .plain
                    .ask(&["config", "--file", &path, "--unset-all", key])?;
                values(&before, key).iter().try_for_each(|value| {
                    workspace
                        .plain
                        .write(&["config", "--file", &path, "--add", key, value])
                        .map(drop)
                })?;
            }
            changed.extend(keys.iter().map(|key| format!("git's {key}")));
        }
        Ok(changed)
    }

    pub fn restore_ignored(
        &self,
        workspace: &Workspace,
        rules: &PathRules,
        ignored: &[String],
        is_guarded: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let differences = self.differences(
            workspace,
            &self.others,
            self.git_files.len(),
            other_files(workspace, rules, ignored),
        );
        let restore = |(path, copy): (String, Option<PathBuf>)| {
            self.put_back(workspace, &path, copy.as_deref())
                .map(|()| path)
        };
        differences
            .into_iter()
            .filter(|(path, _)| is_guarded(path))
            .map(restore)
            .collect()
    }

    /// Each file that is not as it was, with its copy unless it is new.
    fn differences(
        &self,
        workspace: &Workspace,
        before: &[String],
        first: usize,
        now: Vec<String>,
    ) -> Vec<(String, Option<PathBuf>)> {
        let copies = before
            .iter()
            .enumerate()
            .map(|(number, path)| (path, self.folder.join((first + number).to_string())));
        let changed = copies
            .filter(|(path, copy)| copy.exists() && !is_same(copy, &workspace.file(path)))
            .map(|(path, copy)| (path.clone(), Some(copy)));
        changed
            .chain(
                now.into_iter()
                    .filter(|path| self.is_recalled && !before.contains(path))
                    .map(|path| (path, None)),
            )
            .collect()
    }

    fn save(&self, file: &Path, path: &str) -> Result<()> {
        let saved = self.saved.join(git::to_os(path.trim_start_matches('/')));
        files::create_parent(&saved)?;
        fs::copy(file, files::unused_name(&saved))
            .map(drop)
            .cannot("save", file)
    }

    fn put_back(&self, workspace: &Workspace, path: &str, copy: Option<&Path>) -> Result<()> {
        let file = workspace.file(path);
        // Moved away first, so that nothing is written through a link that the step may have put there.
        if file.symlink_metadata().is_ok() {
            files::move_aside(
                &file,
                &self.saved.join(git::to_os(path.trim_start_matches('/'))),
            )?;
        }
        copy.map_or(Ok(()), |copy| {
            files::create_parent(&file)
                .and_then(|_| fs::copy(copy, &file).map(drop).cannot("restore", &file))
        })
    }

    /// Whatever the step staged, or hid from the index, the user's index is again as they left it.
    pub fn restore_index(&self, workspace: &Workspace) -> Result<()> {
        let copy = self.folder.join("index");
        let identity = |file: &Path| {
            file.metadata()
                .ok()
                .map(|found| (found.len(), found.modified().ok()))
        };
        let Some(index) = users_index(workspace)
            .filter(|index| copy.exists() && identity(index) != identity(&copy))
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
    workspace
        .place
        .repo
        .as_ref()
        .map(|repo| repo.git_dir.join("index"))
}

fn is_same(one: &Path, other: &Path) -> bool {
    let shape = |file: &Path| {
        file.metadata()
            .ok()
            .map(|found| (found.len(), found.mode()))
    };
    let digest = |file: &Path| {
        use sha2::Digest;
        let (mut reader, mut hasher) = (
            std::io::BufReader::new(fs::File::open(file).ok()?),
            sha2::Sha256::new(),
        );
        while let Some(piece) = std::io::BufRead::fill_buf(&mut reader)
            .ok()
            .filter(|piece| !piece.is_empty())
        {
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
    let found = file
        .ancestors()
        .find_map(|path| path.symlink_metadata().ok());
    found.is_some_and(|found| {
        SystemTime::UNIX_EPOCH
            + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
            >= moment
    })
}
