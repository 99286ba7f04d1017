//! Finds the changes of a step that destroy something which the user had not committed.

use std::collections::BTreeMap;

use super::tracker::WorkTracker;
use crate::git::{Blob, FileChange};
use crate::util::error::Result;

/// A step's changes to the files that hold the user's uncommitted work.
#[derive(Default)]
pub(super) struct ChangesToUserFiles {
    /// These only remove the user's work, as `git clean` and `git checkout .` do.
    pub removals: Vec<FileChange>,
    /// These put something else in its place.
    pub rewrites: Vec<FileChange>,
}

impl ChangesToUserFiles {
    pub fn among(tracker: &WorkTracker, changes: &[FileChange]) -> Result<Self> {
        let mut found = Self::default();
        let baseline = tracker.baseline();
        let Some(commit) = baseline.commit().filter(|_| !changes.is_empty()) else {
            return Ok(found);
        };
        let base = baseline.require_tree()?;
        let mut uncommitted = tracker.diff(commit, base)?;
        if let Some(users_tree) = &baseline.users_tree {
            let by_user = by_path(tracker.diff(commit, users_tree)?);
            uncommitted.retain(|change| by_user.get(&change.path) == Some(change));
        }
        let uncommitted = by_path(uncommitted);
        let is_renamed = |change: &FileChange| {
            let is_new_name = |other: &FileChange| other.is_addition() && other.new == change.old;
            change.is_deletion() && changes.iter().any(is_new_name)
        };
        for change in changes {
            if change.old.iter().chain(&change.new).any(Blob::is_submodule) {
                continue;
            }
            let is_removal = match uncommitted.get(&change.path) {
                Some(by_user) if by_user.new == change.old => by_user.old == change.new,
                _ if baseline.user_edits.contains(&change.path) => {
                    let name = format!("{base}:{}", change.path);
                    let in_base =
                        tracker
                            .layout
                            .git()
                            .try_run(&["rev-parse", "-q", "--verify", &name])?;
                    in_base == change.new.as_ref().map(|blob| blob.id.clone())
                }
                _ => continue,
            };
            if is_removal && !is_renamed(change) {
                found.removals.push(change.clone());
            } else if !change.is_addition() {
                found.rewrites.push(change.clone());
            }
        }
        Ok(found)
    }
}

fn by_path(changes: Vec<FileChange>) -> BTreeMap<String, FileChange> {
    let pairs = changes
        .into_iter()
        .map(|change| (change.path.clone(), change));
    pairs.collect()
}
