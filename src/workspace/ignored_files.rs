//! Keeps copies of the user's small ignored files, such as `.env`, while an agent works.
//!
//! No snapshot holds them, and `git clean -x` would remove the only copy. They are not stored in
//! git, because they may be secret.

use std::path::PathBuf;

use super::caches::{is_named_like_a_cache, is_tool_folder};
use super::file_times::written_before;
use super::layout::WorkspaceLayout;
use super::set_aside::copy_exactly;
use super::tracker::WorkTracker;
use super::untracked_backup::BACKUP_FOLDER;
use crate::git;
use crate::util::error::{IoContext, Result};
use crate::util::{files, text};

const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The file, beside the copies, that lists the user's ignored files and folders.
const LIST_FILE: &str = "ignored.json";

/// Copies the user's files among `ignored`, in which a folder ends in `/`.
pub(super) fn copy_ignored_files(tracker: &WorkTracker, ignored: &[String]) -> Result<()> {
    let layout = &tracker.layout;
    let baseline = tracker.baseline();
    let run_start = baseline.start_time();
    let is_users = |path: &&String| {
        !is_named_like_a_cache(path)
            && !tracker.rules().is_named_scratch(path)
            && !tracker.rules().is_report(path)
            && !baseline.hidden.covers(path)
            && !is_tool_folder(&layout.file(path), run_start)
            && written_before(&layout.file(path), run_start)
    };
    let paths: Vec<&String> = ignored.iter().filter(is_users).collect();
    if paths.is_empty() {
        return Ok(());
    }
    let is_small = |path: &&&String| {
        let metadata = layout.file(path).symlink_metadata();
        metadata.is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)
    };
    for path in paths.iter().filter(is_small).take(MAX_FILES) {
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

/// Puts back the files that the step removed, and names those of which there is no copy.
pub(super) fn put_back_ignored_files(tracker: &WorkTracker) -> Result<()> {
    let layout = &tracker.layout;
    let bytes = std::fs::read(list_file(layout)).unwrap_or_default();
    let mut removed: Vec<String> = serde_json::from_slice(&bytes).unwrap_or_default();
    removed.retain(|path| layout.file(path).symlink_metadata().is_err());
    let (restored, lost): (Vec<&String>, Vec<&String>) = removed
        .iter()
        .partition(|path| copy_of(layout, path).is_file());
    for path in &restored {
        let file = layout.file(path);
        files::create_parent(&file)?;
        copy_exactly(&copy_of(layout, path), &file).cannot("restore", &file)?;
    }
    if !restored.is_empty() {
        let names = text::list(restored, 8);
        tracker.journal.warn(format!(
            "a step removed your ignored {names}, which was put back"
        ))?;
    }
    if !lost.is_empty() {
        let names = text::list(lost, 8);
        tracker.journal.warn(format!(
            "a step removed your ignored {names}, of which there is no copy"
        ))?;
    }
    Ok(())
}

fn copy_of(layout: &WorkspaceLayout, path: &str) -> PathBuf {
    let folder = layout.run_file(BACKUP_FOLDER).join("ignored");
    folder.join(git::to_os_path(path))
}

fn list_file(layout: &WorkspaceLayout) -> PathBuf {
    layout.run_file(BACKUP_FOLDER).join(LIST_FILE)
}
