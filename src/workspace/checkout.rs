//! Writes versions of files from git into the work tree.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::late_edits::ReplacedFiles;
use super::layout::WorkspaceLayout;
use super::submodules::move_submodule;
use super::tracker::WorkTracker;
use crate::git::{self, Blob, FileChange};
use crate::util::error::Result;
use crate::util::{files, text};

/// Sets each file to the `new` side of its change, and leaves the user's submodules alone. The
/// caller has saved what is there now.
pub(super) fn check_out(tracker: &mut WorkTracker, changes: &[FileChange]) -> Result<()> {
    if tracker.layout.is_linked_worktree() {
        move_submodules(tracker, changes)?;
    }
    let changes: Vec<FileChange> = changes
        .iter()
        .filter(|change| !change.old.iter().chain(&change.new).any(Blob::is_submodule))
        .cloned()
        .collect();
    if changes.is_empty() {
        return Ok(());
    }
    tracker.snapshots.forget_latest();
    let replaced = ReplacedFiles::link(tracker, &changes)?;
    let written = write_files(tracker, &changes);
    replaced.save_edited(tracker)?;
    written
}

fn write_files(tracker: &WorkTracker, changes: &[FileChange]) -> Result<()> {
    let layout = &tracker.layout;
    let (removed, written): (Vec<&FileChange>, Vec<&FileChange>) =
        changes.iter().partition(|change| change.is_deletion());
    for change in removed {
        remove_with_empty_folders(layout, &change.path)?;
    }
    for change in written.iter().filter(|change| change.is_addition()) {
        move_obstacle_aside(tracker, &change.path)?;
    }
    let old_times: Vec<Option<SystemTime>> = written
        .iter()
        .map(|change| modified_time(&layout.file(&change.path)))
        .collect();

    let git = tracker.snapshots.git();
    git.stage_changes(changes)?;
    if !written.is_empty() {
        let paths = git::null_terminated(written.iter().map(|change| &change.path));
        git.run_mutation_with_input(&["checkout-index", "--force", "-z", "--stdin"], &paths)?;
    }
    for (change, old_time) in written.iter().zip(old_times) {
        if let Some(old_time) = old_time {
            make_a_second_newer(&layout.file(&change.path), old_time);
        }
    }
    Ok(())
}

/// Checks out the new commit of each submodule that is checked out. Its reflog keeps the old one.
fn move_submodules(tracker: &mut WorkTracker, changes: &[FileChange]) -> Result<()> {
    for change in changes {
        let folder = tracker.layout.file(&change.path);
        if let Some(commit) = change.new.as_ref().filter(|new| new.is_submodule())
            && folder.join(".git").exists()
        {
            tracker.snapshots.forget_latest();
            if let Err(error) = move_submodule(&folder, "origin", &commit.id) {
                let cause = text::subject_line(&error.message);
                let path = &change.path;
                tracker.journal.warn(format!(
                    "the submodule {path} stays at another commit: {cause}"
                ))?;
            }
        }
    }
    Ok(())
}

/// Removes a file, and the folders that this leaves empty, but never the project's root.
fn remove_with_empty_folders(layout: &WorkspaceLayout, path: &str) -> Result<()> {
    let file = layout.file(path);
    files::remove_if_present(&file)?;
    for folder in file.ancestors().skip(1) {
        if layout.project_root().starts_with(folder) || fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

/// Git would delete whatever is in the way of the new file `path`. No snapshot holds that, so it is
/// moved to the run's folder.
pub(super) fn move_obstacle_aside(tracker: &WorkTracker, path: &str) -> Result<()> {
    let layout = &tracker.layout;
    let is_not_a_folder = |parent: &&str| {
        let metadata = layout.file(parent).symlink_metadata();
        metadata.is_ok_and(|found| !found.is_dir())
    };
    let mut parents = path.match_indices('/').map(|(slash, _)| &path[..slash]);
    let obstacle = parents.find(is_not_a_folder).unwrap_or(path);
    let file = layout.file(obstacle);
    if files::walk(&file).is_empty() {
        return Ok(());
    }
    let folder = layout.run_file("saved/displaced");
    let saved = files::move_without_overwriting(&file, &folder.join(git::to_os_path(obstacle)))?;
    tracker.journal.warn(format!(
        "ignored files at {obstacle} were in the way, and were moved to {}",
        saved.display()
    ))
}

/// Returns `None` for anything but a regular file.
fn modified_time(file: &Path) -> Option<SystemTime> {
    let metadata = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    metadata.modified().ok()
}

/// Python and make tell versions of a file apart by whole seconds. Without this they would go on
/// using what they had built from the other version.
fn make_a_second_newer(file: &Path, old_time: SystemTime) {
    let earliest = old_time + Duration::from_secs(1);
    if modified_time(file).is_some_and(|time| time < earliest) {
        // The content is right even if the time cannot be set.
        let _ = File::open(file).and_then(|file| file.set_modified(earliest));
    }
}
