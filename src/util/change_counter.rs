//! Counts the moments at which files may have changed, so that a cache can tell when it is stale.
//!
//! Nobody clears such a cache by hand. Instead, the few functions that can let files change hold a
//! [`ChangeGuard`] while they run: the writers in `util::files`, running a supervised process,
//! sleeping, and waiting for an item's engine. Code that is built on them needs no further care.

use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Every counter in this process. A change on any thread advances all of them.
static COUNTERS: Mutex<Vec<Weak<ChangeCounter>>> = Mutex::new(Vec::new());

/// A number that goes up whenever this process may have changed files, or let them change.
///
/// A cache reads [`ChangeCounter::count`] before it looks at the files. What it saw is valid for
/// as long as the count stays the same.
pub struct ChangeCounter {
    ignored_folder: PathBuf,
    count: AtomicU64,
}

impl ChangeCounter {
    /// Starts a counter that does not count writes inside `ignored_folder`.
    pub fn start(ignored_folder: &Path) -> Arc<Self> {
        let counter = Arc::new(Self {
            ignored_folder: ignored_folder.to_owned(),
            count: AtomicU64::new(0),
        });
        let mut counters = lock_counters();
        counters.retain(|other| other.strong_count() > 0);
        counters.push(Arc::downgrade(&counter));
        counter
    }

    pub fn count(&self) -> u64 {
        self.count.load(Ordering::SeqCst)
    }

    fn ignores(&self, path: &Path) -> bool {
        path.strip_prefix(&self.ignored_folder)
            .is_ok_and(|rest| rest.components().all(|part| part != Component::ParentDir))
    }
}

/// Advances the counters when it is dropped, which is after the change, even one that failed
/// halfway.
#[must_use = "hold the guard until the files have stopped changing"]
pub struct ChangeGuard<'a> {
    /// The file or folder that changes, or `None` if any file may.
    path: Option<&'a Path>,
}

impl<'a> ChangeGuard<'a> {
    /// Covers a write to one file or folder.
    pub fn for_path(path: &'a Path) -> Self {
        Self { path: Some(path) }
    }

    /// Covers a time in which other processes may change any file.
    pub fn for_any_file() -> Self {
        Self { path: None }
    }
}

impl Drop for ChangeGuard<'_> {
    fn drop(&mut self) {
        for counter in lock_counters().iter().filter_map(Weak::upgrade) {
            if !self.path.is_some_and(|path| counter.ignores(path)) {
                counter.count.fetch_add(1, Ordering::SeqCst);
            }
        }
    }
}

fn lock_counters() -> MutexGuard<'static, Vec<Weak<ChangeCounter>>> {
    COUNTERS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_counted_when_it_ends() {
        let counter = ChangeCounter::start(Path::new("/run"));
        let guard = ChangeGuard::for_path(Path::new("/project/file"));
        let during = counter.count();
        drop(guard);
        assert!(counter.count() > during);
    }

    #[test]
    fn a_time_in_which_any_file_may_change_is_counted() {
        let counter = ChangeCounter::start(Path::new("/"));
        let before = counter.count();
        drop(ChangeGuard::for_any_file());
        assert!(counter.count() > before);
    }

    #[test]
    fn only_paths_that_stay_inside_the_ignored_folder_are_ignored() {
        let counter = ChangeCounter::start(Path::new("/run"));
        assert!(counter.ignores(Path::new("/run/steps/0001.log")));
        assert!(!counter.ignores(Path::new("/run/../project/file")));
        assert!(!counter.ignores(Path::new("/runner/file")));
    }
}
