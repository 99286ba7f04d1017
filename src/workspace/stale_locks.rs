//! Removes the lock files that git left when it was killed together with the run.
//!
//! All of the run's earlier processes have ended by the time that these functions are called.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::layout::WorkspaceLayout;
use super::object_keeper::kept_objects_prefix;
use super::saved_refs::saved_refs_prefix;
use super::tracker::WorkTracker;
use crate::git;
use crate::util::error::Result;
use crate::util::files;

/// Git holds a lock for less than this, unless it waits for a person or a hook.
const BRIEF_LOCK: Duration = Duration::from_secs(2);
/// The moment of a death is known only this exactly.
const DEATH_TOLERANCE: Duration = Duration::from_millis(50);

/// Removes the locks on the refs that only this run writes.
pub(super) fn remove_own_ref_locks(layout: &WorkspaceLayout) -> Result<()> {
    for prefix in [saved_refs_prefix, kept_objects_prefix] {
        for file in files::list_folder(&layout.common_dir().join(prefix(layout.run_id()))) {
            if file.extension().is_some_and(|ending| ending == "lock") {
                files::remove_if_present(&file)?;
            }
        }
    }
    Ok(())
}

/// Removes the locks on the index, HEAD and the branch that were taken during the run, before its
/// last engine `ended`, and were never released.
pub(super) fn remove_locks_left_at(tracker: &WorkTracker, ended: SystemTime) -> Result<()> {
    let Some(repo) = tracker.layout.repo() else {
        return Ok(());
    };
    let run_start = tracker.baseline().start_time();
    // The user's `git commit` locks the index of their checkout for as long as its editor is open.
    let index_since = if tracker.layout.is_linked_worktree() {
        run_start
    } else {
        run_start.max(ended - BRIEF_LOCK)
    };
    let mut locks = vec![
        (repo.git_dir.join("index.lock"), index_since),
        (repo.git_dir.join("HEAD.lock"), run_start),
        (repo.common_dir.join("packed-refs.lock"), run_start),
    ];
    if let Some(branch) = &tracker.baseline().head.branch {
        let name = git::to_os_path(&format!("refs/heads/{branch}.lock"));
        locks.push((repo.common_dir.join(name), run_start));
    }
    for (lock, since) in locks {
        let is_of_run = |taken: &SystemTime| (since..ended + DEATH_TOLERANCE).contains(taken);
        let Some(taken) = time_of(&lock).filter(is_of_run) else {
            continue;
        };
        // A git that is still alive gets the time to finish.
        std::thread::sleep(BRIEF_LOCK.saturating_sub(taken.elapsed().unwrap_or_default()));
        if time_of(&lock) == Some(taken) {
            files::remove_if_present(&lock)?;
            let path = lock.display();
            tracker
                .journal
                .notice(format!("removed {path}, which a killed git had left"))?;
        }
    }
    Ok(())
}

fn time_of(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
