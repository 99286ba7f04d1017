//! Moves files out of the work tree for a time, and back again.
//!
//! They are moved and never stored in git, because they may be secret or large, and because git
//! would not keep their times and modes. The folder that holds them is the only record, so after a
//! crash at any point, putting back whatever is in it is right.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::checkout::move_obstacle_aside;
use super::tracker::WorkTracker;
use crate::git;
use crate::process::crash::crash_point;
use crate::util::change_counter::ChangeGuard;
use crate::util::error::{IoContext, Result};
use crate::util::files::{self, TEMPORARY_PREFIX};

/// The folder in the run's folder that holds the files, under their paths in the work tree.
const ASIDE_FOLDER: &str = "aside";

/// Who can have made a file that has taken the place of one that was set aside.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Replacements {
    /// A check has just made it, and can make it again, so it is overwritten.
    ByCheck,
    /// The user may have made it, so it is saved.
    ByAnyone,
}

/// Returns whether the run with this folder has files that belong back in its work tree.
pub fn has_files_set_aside(run_folder: &Path) -> bool {
    run_folder.join(ASIDE_FOLDER).exists()
}

pub(super) fn set_aside(tracker: &WorkTracker, paths: &[String]) -> Result<()> {
    let folder = tracker.layout.run_file(ASIDE_FOLDER);
    for path in paths {
        let file = tracker.layout.file(path);
        let aside = folder.join(git::to_os_path(path));
        if file.symlink_metadata().is_ok() && aside.symlink_metadata().is_err() {
            move_file(&file, &aside)?;
        }
    }
    Ok(())
}

pub(super) fn put_back(tracker: &WorkTracker, replacements: Replacements) -> Result<()> {
    let folder = tracker.layout.run_file(ASIDE_FOLDER);
    for aside in files::walk(&folder) {
        let path = git::from_os_path(aside.strip_prefix(&folder).unwrap_or(&aside));
        if path.contains(TEMPORARY_PREFIX) {
            continue;
        }
        let file = tracker.layout.file(&path);
        let is_checks_file = replacements == Replacements::ByCheck
            && file.is_file()
            && !tracker.snapshots.is_behind_link(&path);
        if !is_checks_file {
            move_obstacle_aside(tracker, &path)?;
            // Only empty folders can be left here.
            files::remove_if_present(&file)?;
        }
        move_file(&aside, &file)?;
    }
    files::remove_if_present(&folder)
}

/// Moves a file or a link. At every moment, one of the two paths holds all of it.
fn move_file(from: &Path, to: &Path) -> Result<()> {
    let _change = ChangeGuard::for_any_file();
    let folder = files::create_parent(to)?;
    crash_point();
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let temporary = folder.join(format!("{TEMPORARY_PREFIX}move"));
            files::remove_if_present(&temporary)?;
            copy_exactly(from, &temporary)
                .and_then(|()| sync_unless_link(&temporary))
                .and_then(|()| fs::rename(&temporary, to))
                .and_then(|()| File::open(folder)?.sync_all())
                .and_then(|()| fs::remove_file(from))
                .cannot("move", from)
        }
        moved => moved.cannot("move", from),
    }
}

/// Copies a file or a link, with its mode and its time.
pub(super) fn copy_exactly(from: &Path, to: &Path) -> io::Result<()> {
    if let Ok(target) = fs::read_link(from) {
        return std::os::unix::fs::symlink(target, to);
    }
    fs::copy(from, to)?;
    let copy = File::open(to)?;
    copy.set_modified(from.metadata()?.modified()?)
}

fn sync_unless_link(file: &Path) -> io::Result<()> {
    if file.is_symlink() {
        return Ok(());
    }
    File::open(file)?.sync_all()
}
