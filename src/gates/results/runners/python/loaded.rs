//! Decides which of the files that Python loaded from other work trees took the place of ours.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::gates::results::runner::ObserverSetup;
use crate::gates::tracked::{OtherCheckouts, index_entries};
use crate::git;
use crate::util::error::{IoContext, Result};

/// Reads the list that `checkouts.py` wrote in `folder`.
pub(super) fn foreign_files(folder: &Path, setup: ObserverSetup) -> Result<Vec<PathBuf>> {
    let list = folder.join("loaded");
    if !list.exists() {
        return Ok(Vec::new());
    }
    let settings = folder.join("settings");
    let started = settings.metadata().and_then(|found| found.modified());
    let started = started.cannot("read", &settings)?;
    let bytes = fs::read(&list).cannot("read", &list)?;

    let mut by_top: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
    for entry in bytes.split(|byte| *byte == 0) {
        let path = Path::new(OsStr::from_bytes(entry));
        if path.is_absolute()
            && let Some(top) = git::find_work_tree(path)
        {
            by_top.entry(top).or_default().insert(path);
        }
    }
    let known = OtherCheckouts::new(setup.top, setup.other_tops);
    let mut foreign = Vec::new();
    for (top, paths) in by_top {
        let is_known = known.top_of(top).is_some();
        if !is_known && !is_other_clone(top, setup.top, started) {
            continue;
        }
        let mut checkout = OtherCheckouts::new(setup.top, &[top.to_owned()]);
        for path in paths {
            if checkout.tracked_path(path)?.is_some() {
                foreign.push(path.to_owned());
            }
        }
    }
    Ok(foreign)
}

/// Tells another copy of this project from a submodule, from a copy that a test has made, and from
/// a different project. It goes by the files, since a shallow clone may share no commit with ours.
fn is_other_clone(top: &Path, own_top: &Path, gate_started: SystemTime) -> bool {
    let marker = top.join(".git");
    let created = marker.metadata().and_then(|found| found.created());
    let created = created.or_else(|_| marker.join("HEAD").metadata()?.modified());
    if top.starts_with(own_top) || created.is_ok_and(|created| created >= gate_started) {
        return false;
    }
    // A repository that git refuses to read, such as another user's, is not this user's clone.
    let entries = index_entries(top).unwrap_or_default();
    let paths = entries.iter().map(|(_, path)| git::to_os_path(path));
    let is_source = |path: &PathBuf| path.extension().is_some_and(|found| found == "py");
    let sources: Vec<PathBuf> = paths.filter(is_source).collect();
    let shared = sources.iter().filter(|path| own_top.join(path).exists());
    shared.count() * 2 > sources.len()
}
