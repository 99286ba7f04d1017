//! Keeps copies of the guarded files that no snapshot holds, for as long as a step is watched.
//!
//! These are git's own files, ignored files that are protected or are records or notes, and
//! workflow files outside the work tree. A path in the work tree is relative, and any other path
//! is absolute.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::file_times::version_of;
use super::git_settings::changed_settings;
use super::ignore_rules::{added_rules, read_local_excludes};
use super::layout::WorkspaceLayout;
use super::rules::PathRules;
use super::saved_refs::quote;
use super::unseen::{PathSet, file_name};
use crate::git;
use crate::util::error::{IoContext, Result};
use crate::util::files;
use crate::util::globs::Globs;

/// The folder of the copies, in the run's folder.
pub const BACKUP_FOLDER: &str = "guard";
const LIST_FILE: &str = "list.json";
const INDEX_COPY: &str = "index";

const COMMIT_HOOKS: [&str; 5] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "reference-transaction",
];

/// The content of `LIST_FILE`. The name of each copy is the position of its path in `git_files`
/// followed by `guarded_files`.
#[derive(Serialize, Deserialize)]
struct BackupList {
    git_files: Vec<String>,
    #[serde(rename = "others")]
    guarded_files: Vec<String>,
    /// The paths that git ignored when the step began.
    ignored: Vec<String>,
    /// The text of `.git/info/exclude` when the step began.
    excludes: String,
    /// Before an agent's step, the files and caches that were in `ignored`.
    #[serde(default)]
    unseen: Option<PathSet>,
}

/// The copies that were made before a step. `create` makes them, and `load` finds them afterwards,
/// which may be in another process.
pub(super) struct UntrackedBackup {
    layout: Rc<WorkspaceLayout>,
    /// The copies are not synced, so after a power cut there may be no list.
    list: Option<BackupList>,
    folder: PathBuf,
    saved_folder: PathBuf,
}

/// The hooks and settings that changed during a step.
#[derive(Default)]
pub(super) struct GitFileChanges {
    pub undone: Vec<String>,
    /// The changes that were left as they are, because they may be the user's.
    pub unattributed: Vec<String>,
    /// Those changes of that kind that cannot affect the run, each with the place of the old version.
    pub only_saved: Vec<String>,
}

/// A file that is not as it was before the step.
struct ChangedFile {
    path: String,
    /// The copy from before the step, or `None` if the file is new.
    copy: Option<PathBuf>,
}

impl UntrackedBackup {
    /// Makes the copies, and returns the present time by the file system's clock.
    pub fn create(
        layout: &WorkspaceLayout,
        rules: &PathRules,
        ignored: &[String],
        unseen: Option<PathSet>,
    ) -> Result<Timestamp> {
        Self::remove(layout)?;
        let folder = layout.run_file(BACKUP_FOLDER);
        fs::create_dir(&folder).cannot("create", &folder)?;
        let list = BackupList {
            git_files: find_git_files(layout),
            guarded_files: find_guarded_files(layout, rules, ignored),
            ignored: ignored.to_vec(),
            excludes: read_local_excludes(layout),
            unseen,
        };
        for (number, path) in list.git_files.iter().chain(&list.guarded_files).enumerate() {
            fs::copy(layout.file(path), folder.join(number.to_string())).cannot("copy", path)?;
        }
        if let Some(index) = layout.user_index().filter(|index| index.exists()) {
            // Git replaces its index and never edits it, so a link is as good as a copy.
            let copy = folder.join(INDEX_COPY);
            if fs::hard_link(&index, &copy).is_err() {
                git::copy_index(&index, &copy)?;
            }
        }
        let list_file = folder.join(LIST_FILE);
        files::write(&list_file, serde_json::to_vec(&list).unwrap_or_default())?;
        let written = list_file.metadata().and_then(|found| found.modified());
        let written = written.cannot("read", &list_file)?;
        Ok(written.try_into().unwrap_or_default())
    }

    pub fn load(layout: Rc<WorkspaceLayout>, step: &str) -> Self {
        let folder = layout.run_file(BACKUP_FOLDER);
        let bytes = fs::read(folder.join(LIST_FILE)).ok();
        Self {
            list: bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()),
            folder,
            saved_folder: layout.run_file("saved").join(step),
            layout,
        }
    }

    /// Removes the copies, if there are any.
    pub fn remove(layout: &WorkspaceLayout) -> Result<()> {
        files::remove_if_present(&layout.run_file(BACKUP_FOLDER))
    }

    /// Returns the folder in which the step's version of a file is saved before it is undone.
    pub fn saved_folder(&self) -> &Path {
        &self.saved_folder
    }

    /// Returns whether git ignored `path` when the step began.
    pub fn was_ignored(&self, path: &str) -> bool {
        let covers =
            |entry: &String| entry == path || (entry.ends_with('/') && path.starts_with(entry));
        self.list
            .as_ref()
            .is_some_and(|list| list.ignored.iter().any(covers))
    }

    /// Returns the files that snapshots left out when the step began, if they were listed.
    pub fn unseen(&self) -> Option<&PathSet> {
        self.list.as_ref()?.unseen.as_ref()
    }

    /// Returns the rules that were added to `.git/info/exclude` during the step.
    pub fn added_excludes(&self) -> Vec<Globs> {
        match &self.list {
            Some(list) => added_rules(&list.excludes, &read_local_excludes(&self.layout)),
            None => Vec::new(),
        }
    }

    /// Puts back git's hooks and sensitive settings. In a linked work tree it only reports
    /// them, because there the step's changes cannot be told from the user's.
    pub fn restore_git_files(&self) -> Result<GitFileChanges> {
        let mut changes = GitFileChanges::default();
        let Some(list) = &self.list else {
            return Ok(changes);
        };
        for file in self.changed_files(&list.git_files, 0, find_git_files(&self.layout)) {
            let is_config =
                file.path.ends_with("/config") && self.layout.file(&file.path).is_file();
            if is_config && let Some(copy) = &file.copy {
                self.restore_settings(&file.path, copy, &mut changes)?;
            } else if self.layout.is_linked_worktree() {
                let saved = self.save_old_version(&file)?;
                if is_unrelated_hook(&file.path) {
                    changes.only_saved.push(saved);
                } else {
                    changes.unattributed.push(saved);
                }
            } else {
                self.put_back(&file)?;
                changes.undone.push(file.path);
            }
        }
        Ok(changes)
    }

    fn restore_settings(
        &self,
        path: &str,
        copy: &Path,
        changes: &mut GitFileChanges,
    ) -> Result<()> {
        let git = self.layout.git();
        for setting in changed_settings(git, &git::from_os_path(copy), path)? {
            let name = format!("git's {}", setting.key);
            if !self.layout.is_linked_worktree() {
                self.save_copy(path)?;
                setting.restore(git, path)?;
                changes.undone.push(name);
            } else if !setting.is_identity() {
                changes.unattributed.push(name);
            }
        }
        Ok(())
    }

    /// Puts back each changed file, other than git's own, for which `must_undo` holds, and returns
    /// their paths. `ignored` is what git ignores now.
    pub fn restore_guarded_files(
        &self,
        rules: &PathRules,
        ignored: &[String],
        must_undo: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let mut restored = Vec::new();
        let Some(list) = &self.list else {
            return Ok(restored);
        };
        let now = find_guarded_files(&self.layout, rules, ignored);
        for file in self.changed_files(&list.guarded_files, list.git_files.len(), now) {
            if must_undo(&file.path) {
                self.put_back(&file)?;
                restored.push(file.path);
            }
        }
        Ok(restored)
    }

    /// Makes the user's index again as they left it, whatever the step staged or hid in it.
    /// Returns a warning if the index is locked, and so stays as it is.
    pub fn restore_index(&self) -> Result<Option<String>> {
        let Some(index) = self.layout.user_index() else {
            return Ok(None);
        };
        let copy = self.folder.join(INDEX_COPY);
        if !copy.exists() || version_of(&index) == version_of(&copy) {
            return Ok(None);
        }
        // This locks the index as git does. If someone else holds the lock, the index is theirs.
        let lock = index.with_extension("lock");
        if File::create_new(&lock).is_err() {
            let old = ChangedFile {
                path: git::from_os_path(&index),
                copy: Some(copy),
            };
            let saved = self.save_old_version(&old)?;
            return Ok(Some(format!(
                "a step changed git's index, which is locked and was left so: {saved}"
            )));
        }
        let replaced = git::copy_index(&copy, &lock)
            .and_then(|()| fs::rename(&lock, &index).cannot("restore", &index));
        if replaced.is_err() {
            // The first error is the one to report.
            let _ = fs::remove_file(&lock);
        }
        replaced.map(|()| None)
    }

    /// Compares the files `before` the step, whose copies are numbered from `first_copy`, with the
    /// files that are there `now`.
    fn changed_files(
        &self,
        before: &[String],
        first_copy: usize,
        now: Vec<String>,
    ) -> Vec<ChangedFile> {
        let mut changed = Vec::new();
        for (number, path) in (first_copy..).zip(before) {
            let copy = self.folder.join(number.to_string());
            if copy.exists() && !has_same_content_and_mode(&copy, &self.layout.file(path)) {
                changed.push(ChangedFile {
                    path: path.clone(),
                    copy: Some(copy),
                });
            }
        }
        for path in now.into_iter().filter(|path| !before.contains(path)) {
            changed.push(ChangedFile { path, copy: None });
        }
        changed
    }

    fn saved_file(&self, path: &str) -> PathBuf {
        let relative = git::to_os_path(path.trim_start_matches('/'));
        self.saved_folder.join(relative)
    }

    fn save_copy(&self, path: &str) -> Result<()> {
        let file = self.layout.file(path);
        let saved = self.saved_file(path);
        files::create_parent(&saved)?;
        fs::copy(&file, files::unused_path(&saved)).cannot("save", &file)?;
        Ok(())
    }

    /// Returns the file's path, with the command that brings back its version from before the step.
    fn save_old_version(&self, changed: &ChangedFile) -> Result<String> {
        let Some(copy) = &changed.copy else {
            return Ok(changed.path.clone());
        };
        let saved = files::unused_path(&self.saved_file(&changed.path));
        files::create_parent(&saved)?;
        fs::copy(copy, &saved).cannot("save", copy)?;
        let command = format!(
            "cp {} {}",
            quote(&saved.to_string_lossy()),
            quote(&changed.path)
        );
        Ok(format!("{} (`{command}` puts it back)", changed.path))
    }

    fn put_back(&self, changed: &ChangedFile) -> Result<()> {
        let file = self.layout.file(&changed.path);
        // The step may have put a link here. Moving it away first keeps us from writing through it.
        if file.symlink_metadata().is_ok() {
            files::move_without_overwriting(&file, &self.saved_file(&changed.path))?;
        }
        if let Some(copy) = &changed.copy {
            files::create_parent(&file)?;
            fs::copy(copy, &file).cannot("restore", &file)?;
        }
        Ok(())
    }
}

fn is_unrelated_hook(path: &str) -> bool {
    let is_hook = Path::new(path)
        .parent()
        .is_some_and(|folder| folder.ends_with("hooks"));
    is_hook && !COMMIT_HOOKS.contains(&file_name(path))
}

/// Returns git's config files, attributes and hooks, as far as they exist.
fn find_git_files(layout: &WorkspaceLayout) -> Vec<String> {
    let Some(repo) = layout.repo() else {
        return Vec::new();
    };
    let mut candidates = vec![
        repo.common_dir.join("config"),
        repo.git_dir.join("config.worktree"),
        repo.common_dir.join("info/attributes"),
    ];
    // Hooks that are kept in the work tree are files like any other.
    if repo.hooks.starts_with(&repo.common_dir) {
        // No hook's name has a dot, which leaves out the samples and `.DS_Store`.
        let is_hook = |file: &PathBuf| !file_name(&file.to_string_lossy()).contains('.');
        candidates.extend(files::list_folder(&repo.hooks).into_iter().filter(is_hook));
    }
    candidates
        .iter()
        .filter(|file| file.is_file())
        .map(|file| git::from_os_path(file))
        .collect()
}

/// Returns the guarded files among the `ignored` entries, and the workflow files that are outside
/// the work tree.
fn find_guarded_files(
    layout: &WorkspaceLayout,
    rules: &PathRules,
    ignored: &[String],
) -> Vec<String> {
    let inside = ignored
        .iter()
        .filter(|entry| !entry.ends_with('/') || rules.may_hold_guarded_files(entry))
        .flat_map(|entry| files::walk(&layout.file(entry)))
        .filter_map(|file| layout.path_of(&file))
        .filter(|path| is_guarded(rules, path));
    let outside = layout
        .workflow_files()
        .iter()
        .filter(|file| !file.starts_with(layout.top()))
        .map(|file| git::from_os_path(file));
    inside
        .chain(outside)
        .filter(|path| layout.file(path).is_file())
        .collect()
}

fn is_guarded(rules: &PathRules, path: &str) -> bool {
    // Only the folder is tested for scratch. A cache inside a protected folder is still a cache,
    // but a protected `.env` was named for its own sake.
    let is_in_cache = || {
        path.rsplit_once('/')
            .is_some_and(|(folder, _)| rules.is_scratch(&format!("{folder}/")))
    };
    (rules.is_protected(path) || rules.is_record_or_vault(path))
        && !is_in_cache()
        // The Finder writes this into any folder that the user looks at.
        && file_name(path) != ".DS_Store"
        && !rules.is_temporary_vault_file(path)
}

fn has_same_content_and_mode(one: &Path, other: &Path) -> bool {
    let size_and_mode = |file: &Path| {
        let metadata = file.metadata().ok()?;
        Some((metadata.len(), metadata.mode()))
    };
    size_and_mode(one) == size_and_mode(other) && hash_file(one) == hash_file(other)
}

pub(super) fn has_same_content(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && hash_file(one) == hash_file(other)
}

fn hash_file(file: &Path) -> Option<Vec<u8>> {
    let mut reader = BufReader::new(File::open(file).ok()?);
    let mut hasher = Sha256::new();
    while let Ok(piece) = reader.fill_buf()
        && !piece.is_empty()
    {
        let length = piece.len();
        hasher.update(piece);
        reader.consume(length);
    }
    Some(hasher.finalize().to_vec())
}
