//! Keeps copies of the user's small files that no snapshot holds, while an agent works.
//!
//! These are ignored files such as `.env`, and uncommitted files in submodules. They are not stored
//! in git, because they may be secret.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::caches::{is_named_like_a_cache, is_tool_folder};
use super::env_files::is_env_file;
use super::file_times::written_before;
use super::layout::WorkspaceLayout;
use super::saved_refs::quote;
use super::set_aside::copy_exactly;
use super::snapshots::Snapshot;
use super::tracker::WorkTracker;
use super::untracked_backup::{BACKUP_FOLDER, has_same_content};
use crate::git::{self, Git};
use crate::util::error::{IoContext, Result};
use crate::util::{files, text};

const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The file, beside the copies, that holds the [`UserPaths`].
const LIST_FILE: &str = "ignored.json";

/// The user's files and folders that no snapshot holds. A folder ends in `/`.
#[derive(Default, Serialize, Deserialize)]
struct UserPaths {
    in_submodules: BTreeSet<String>,
    others: BTreeSet<String>,
}

impl UserPaths {
    fn all(&self) -> impl Iterator<Item = &String> {
        self.in_submodules.iter().chain(&self.others)
    }
}

pub(super) fn copy_ignored_files(tracker: &WorkTracker, snapshot: &Snapshot) -> Result<()> {
    let layout = &tracker.layout;
    let baseline = tracker.baseline();
    let run_start = baseline.start_time();
    // A file that was written during the run is a build's, unless it holds the user's settings.
    let is_users = |path: &&String| {
        !is_named_like_a_cache(path)
            && !tracker.rules().is_named_scratch(path)
            && !tracker.rules().is_report(path)
            && !baseline.hidden.covers(path)
            && !is_tool_folder(&layout.file(path), run_start)
            && (is_env_file(path) || written_before(&layout.file(path), run_start))
    };
    let others = snapshot.ignored.iter().chain(&baseline.nested_repositories);
    let paths = UserPaths {
        in_submodules: uncommitted_in_submodules(tracker)
            .iter()
            .filter(is_users)
            .cloned()
            .collect(),
        others: others.filter(is_users).cloned().collect(),
    };
    if paths.all().next().is_none() {
        return Ok(());
    }
    let is_small = |path: &&String| {
        let metadata = layout.file(path).symlink_metadata();
        metadata.is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)
    };
    for path in paths.all().filter(is_small).take(MAX_FILES) {
        let copy = copy_of(layout, path);
        files::create_parent(&copy)?;
        // A file that cannot be copied is still named if it vanishes.
        if copy_exactly(&layout.file(path), &copy).is_err() {
            files::remove_if_present(&copy)?;
        }
    }
    files::write(
        &list_file(layout),
        serde_json::to_vec(&paths).unwrap_or_default(),
    )
}

/// Returns the changed and untracked files of the repositories that had any when the run began.
fn uncommitted_in_submodules(tracker: &WorkTracker) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for folder in &tracker.baseline().nested_repositories {
        let folder = folder.trim_end_matches('/');
        // The step may have removed the repository.
        let status = Git::at(&tracker.layout.file(folder))
            .status_of_folder()
            .unwrap_or_default();
        let inside = [status.staged, status.modified, status.untracked].concat();
        paths.extend(inside.iter().map(|path| format!("{folder}/{path}")));
    }
    paths
}

/// Puts back what the step removed, and names that of which there is no copy. The old version of a
/// file that it rewrote is moved to `saved_folder`.
pub(super) fn put_back_ignored_files(tracker: &WorkTracker, saved_folder: &Path) -> Result<()> {
    let layout = &tracker.layout;
    let bytes = std::fs::read(list_file(layout)).unwrap_or_default();
    let paths: UserPaths = serde_json::from_slice(&bytes).unwrap_or_default();
    let mut reset = paths.in_submodules.clone();
    if !reset.is_empty() {
        reset = &reset - &uncommitted_in_submodules(tracker);
    }
    let mut restored = Vec::new();
    let mut lost = Vec::new();
    let mut rewritten = Vec::new();
    for path in paths.all() {
        let file = layout.file(path);
        let copy = copy_of(layout, path);
        let is_missing = file.symlink_metadata().is_err();
        if !copy.is_file() {
            lost.extend((is_missing || reset.contains(path)).then_some(path));
        } else if has_same_content(&copy, &file) {
            continue;
        } else if is_missing || (reset.contains(path) && !file.is_symlink()) {
            files::create_parent(&file)?;
            copy_exactly(&copy, &file).cannot("restore", &file)?;
            restored.push(path);
        } else {
            let place = saved_folder.join("before").join(git::to_os_path(path));
            files::move_without_overwriting(&copy, &place)?;
            rewritten.push(path);
        }
    }
    let warn = |paths: &[&String], what: &str, outcome: &str| match paths {
        [] => Ok(()),
        _ => tracker
            .journal
            .warn(format!("a step {what} {}, {outcome}", text::list(paths, 8))),
    };
    warn(&restored, "removed your", "which was put back")?;
    warn(&lost, "removed your", "of which there is no copy")?;
    let command = format!(
        "cp -R {} {}",
        quote(&saved_folder.join("before/.").to_string_lossy()),
        quote(&layout.top().to_string_lossy())
    );
    warn(
        &rewritten,
        "changed your",
        &format!("which no commit holds; `{command}` gets yours back"),
    )
}

fn copy_of(layout: &WorkspaceLayout, path: &str) -> PathBuf {
    let folder = layout.run_file(BACKUP_FOLDER).join("ignored");
    folder.join(git::to_os_path(path))
}

fn list_file(layout: &WorkspaceLayout) -> PathBuf {
    layout.run_file(BACKUP_FOLDER).join(LIST_FILE)
}
