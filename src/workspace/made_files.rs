//! Observes which files an agent's step made that no snapshot holds.

use super::env_files::{Fixture, as_fixture, is_env_file};
use super::events::StepWatch;
use super::file_times::changed_since;
use super::ignore_rules::IgnoreRules;
use super::policy::WritePolicy;
use super::tracker::WorkTracker;
use super::unseen::{PathSet, UnseenFiles};
use super::untracked_backup::{UntrackedBackup, has_same_content};
use crate::util::error::Result;

/// A new folder with more files than this is recorded as a whole, to keep the journal small.
const MAX_FILES_NAMED: usize = 200;

/// Lists what snapshots leave out before an agent's step, for [`record_made_files`] to compare.
pub(super) fn list_unseen(tracker: &WorkTracker, ignored: &[String]) -> PathSet {
    let unseen = walk(tracker, ignored);
    PathSet(unseen.files.into_iter().chain(unseen.caches).collect())
}

fn walk<'a>(tracker: &'a WorkTracker, entries: &[String]) -> UnseenFiles<'a> {
    let run_start = tracker.baseline().start_time();
    UnseenFiles::list(&tracker.layout, tracker.rules(), run_start, entries)
}

/// Adds the step's new files to the baseline's `hidden`, and makes work of the fixtures there.
pub(super) fn record_made_files(
    tracker: &mut WorkTracker,
    watch: &StepWatch,
    backup: &UntrackedBackup,
) -> Result<()> {
    let ignored = tracker.snapshot()?.ignored;
    let unseen = walk(tracker, &ignored).files;
    let is_new = |path: &&String| match backup.unseen() {
        Some(before) => !before.covers(path),
        // The list is lost in a power cut, and release 0.1.0 made none.
        None => changed_since(&tracker.layout.file(path), watch.start_time()),
    };
    // A session that waits for the user may have asked them for their settings.
    let is_users = |path: &str| watch.policy == WritePolicy::Shared && is_env_file(path);
    let mut made = PathSet::default();
    let new_files = unseen.iter().filter(is_new).filter(|path| !is_users(path));
    made.0.extend(new_files.cloned());
    if let Some(before) = backup.unseen() {
        merge_large_new_folders(&mut made, &ignored, before);
    }

    let mut hidden = tracker.baseline().hidden.clone();
    hidden
        .0
        .retain(|path| tracker.layout.file(path).symlink_metadata().is_ok());
    hidden.0.extend(made.0);
    let fixtures = find_fixtures(tracker, &unseen, &hidden);
    tracker.snapshots.track(&fixtures)?;
    tracker.journal.update_baseline(|baseline| {
        baseline
            .reported_hidden
            .0
            .retain(|path| hidden.0.contains(path));
        baseline.hidden = hidden;
        baseline.ignored_work.extend(fixtures);
    })
}

fn merge_large_new_folders(made: &mut PathSet, ignored: &[String], before: &PathSet) {
    for folder in ignored.iter().filter(|entry| entry.ends_with('/')) {
        let later = made.0.range(folder.clone()..);
        let count = later.take_while(|path| path.starts_with(folder)).count();
        if count > MAX_FILES_NAMED && !before.has_any_in(folder) {
            made.0.retain(|path| !path.starts_with(folder));
            made.0.insert(folder.clone());
        }
    }
}

/// Returns the env files that an agent made and that belong in the commit. The user's own never do.
fn find_fixtures(tracker: &WorkTracker, unseen: &[String], hidden: &PathSet) -> Vec<String> {
    let layout = &tracker.layout;
    let (by_agents, by_user): (Vec<&String>, Vec<&String>) = unseen
        .iter()
        .filter(|path| is_env_file(path))
        .partition(|path| hidden.covers(path));
    let ignore_rules = IgnoreRules::new(layout);
    let is_copy_of_users = |path: &str| {
        let is_same = |other: &&String| has_same_content(&layout.file(path), &layout.file(other));
        by_user.iter().any(is_same)
    };
    let is_fixture = |path: &&String| match as_fixture(path, &ignore_rules) {
        Some(Fixture::Requested) => true,
        Some(Fixture::InTestFolder) => !is_copy_of_users(path),
        None => false,
    };
    by_agents
        .into_iter()
        .filter(|path| tracker.rules().may_be_work(path))
        .filter(is_fixture)
        .cloned()
        .collect()
}
