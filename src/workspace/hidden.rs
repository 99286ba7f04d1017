//! The files that agents made, that checks can see, and that a commit would lack.

use std::collections::{BTreeMap, BTreeSet};

use super::set_aside::{self, Replacements};
use super::tracker::WorkTracker;
use super::unseen::{PathSet, UnseenFiles, folders_of};
use crate::git::FileChange;
use crate::util::error::Result;
use crate::util::text;

/// A warning names this many files one by one. With more, it names their folders.
const MAX_FILES_NAMED: usize = 20;

/// Finds the hidden files, and moves them out of the work tree while a check runs.
///
/// ```text
/// let hidden = workspace.hidden_files().find(&changes)?;
/// workspace.hidden_files().set_aside(&hidden)?;
/// // The check runs here, under a watch.
/// workspace.hidden_files().put_back()?;
/// ```
pub struct HiddenFiles<'a> {
    tracker: &'a mut WorkTracker,
}

impl<'a> HiddenFiles<'a> {
    pub(super) fn new(tracker: &'a mut WorkTracker) -> Self {
        Self { tracker }
    }

    /// Returns the files that the run's agents made and that are neither committed nor among the
    /// work's `changes`. Caches, installed dependencies and the gates' reports are left out.
    pub fn find(&mut self, changes: &[FileChange]) -> Result<Vec<String>> {
        if self.tracker.baseline().hidden.is_empty() {
            return Ok(Vec::new());
        }
        let ignored = PathSet(self.tracker.snapshot()?.ignored.into_iter().collect());
        let tracker = &*self.tracker;
        let baseline = tracker.baseline();
        let run_start = baseline.start_time();
        let made = UnseenFiles::list(
            &tracker.layout,
            tracker.rules(),
            run_start,
            &baseline.hidden.0,
        );
        let work: BTreeSet<&String> = changes.iter().map(|change| &change.path).collect();
        let mut found = made.files;
        found.retain(|path| {
            let metadata = tracker.layout.file(path).symlink_metadata();
            metadata.is_ok_and(|found| !found.is_dir())
                && !work.contains(path)
                && (ignored.covers(path) || tracker.journal.state().is_leftover(path))
        });
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// Moves the files to the run's folder. If the engine dies, its guardian moves them back.
    pub fn set_aside(&mut self, paths: &[String]) -> Result<()> {
        let result = set_aside::set_aside(self.tracker, paths);
        if result.is_err() {
            self.put_back()?;
        }
        result
    }

    /// Moves back all that was set aside, in place of any version that a check made meanwhile.
    pub fn put_back(&mut self) -> Result<()> {
        set_aside::put_back(self.tracker, Replacements::ByCheck)
    }

    /// Names the hidden files in a warning, apart from those that an earlier warning has named.
    pub fn warn_of_left_out(&mut self) -> Result<()> {
        let mut paths = self.find(&[])?;
        paths.retain(|path| !self.tracker.baseline().reported_hidden.covers(path));
        if paths.is_empty() {
            return Ok(());
        }
        self.tracker.journal.warn(format!(
            "an agent made these files, which stay out of the commit as ignored or scratch: {}",
            summarize(&paths)
        ))?;
        self.tracker
            .journal
            .update_baseline(|baseline| baseline.reported_hidden = baseline.hidden.clone())
    }
}

/// Lists the paths. If they are many, those that share a top folder are counted instead.
fn summarize(paths: &[String]) -> String {
    if paths.len() <= MAX_FILES_NAMED {
        return paths.join(", ");
    }
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths {
        let top = folders_of(path).next().unwrap_or(path);
        groups.entry(top).or_default().push(path);
    }
    let describe = |(top, paths): (&str, Vec<&str>)| match paths[..] {
        [only] => only.to_owned(),
        _ => format!("{} in {top}", text::count(paths.len(), "file")),
    };
    text::list(groups.into_iter().map(describe), MAX_FILES_NAMED)
}
