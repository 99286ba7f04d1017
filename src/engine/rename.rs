//! Lets a run go on after the folder of its repository was renamed or moved.

use std::path::{Path, PathBuf};

use super::recorder::Recorder;
use crate::git::{self, Git};
use crate::journal::RunEvent;
use crate::util::error::Result;
use crate::util::files;
use crate::workspace::BACKUP_FOLDER;

/// Records the new place, if the run's folder is no longer where the run started.
pub fn follow_rename(recorder: &Recorder) -> Result<()> {
    let start = recorder.read(|run| run.start.clone());
    // If the old place still exists, this is a copy.
    let Some(old_store) = start.store.filter(|store| !store.exists()) else {
        return Ok(());
    };
    let Some((from, to)) = renamed_folder(&old_store, recorder.folder.path()) else {
        return Ok(());
    };
    if let Some(worktree) = start.worktree.filter(|worktree| worktree.exists()) {
        let path = git::from_os_path(&worktree.path);
        Git::at(&to).run_mutation(&["worktree", "repair", &path])?;
    }
    // These copies would be put back under their old paths.
    files::remove_if_present(&recorder.folder.file(BACKUP_FOLDER))?;
    recorder.record(RunEvent::Renamed { from, to })
}

/// Returns the old and the new path of the folder that holds `.git/loopcraft` or `.loop/state`.
fn renamed_folder(old_store: &Path, run_folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let from = old_store.ancestors().nth(2)?;
    let store_name = old_store.strip_prefix(from).ok()?;
    let store = run_folder
        .ancestors()
        .find(|folder| folder.ends_with(store_name))?;
    Some((from.to_owned(), store.ancestors().nth(2)?.to_owned()))
}
