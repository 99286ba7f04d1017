//! What is known while a watch is being finished.

use std::collections::BTreeSet;
use std::time::SystemTime;

use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::workspace::events::StepWatch;
use crate::workspace::file_times::changed_since;
use crate::workspace::policy::{WatchRule, WritePolicy};
use crate::workspace::rules::PathKind;
use crate::workspace::saved_refs::SavedRefs;
use crate::workspace::tracker::WorkTracker;
use crate::workspace::untracked_backup::UntrackedBackup;

/// The changes that must not be undone after a crash, because the user may have made them since.
#[derive(Clone, Copy, Default)]
pub struct KeepUserChanges {
    /// Set-up files that changed after this moment are the user's.
    pub setup_since: Option<SystemTime>,
    /// Any file that changed after this moment is the user's.
    pub files_since: Option<SystemTime>,
    /// Whether HEAD, the index, and git's hooks and settings are left as they are.
    pub git_state: bool,
}

/// A watch that is being finished.
pub(super) struct EndingWatch<'a> {
    pub tracker: &'a mut WorkTracker,
    pub refs: &'a SavedRefs,
    pub watch: StepWatch,
    pub rule: WatchRule,
    pub backup: UntrackedBackup,
    pub keep: KeepUserChanges,
    /// What has been undone so far outside the snapshots.
    pub undone: Vec<String>,
    /// What has been left as it is so far, because it may be the user's doing.
    pub unattributed: Vec<String>,
}

impl EndingWatch<'_> {
    /// Returns whether the user may have been at work in this work tree since the watch began.
    pub(super) fn may_be_users(&self) -> bool {
        self.keep.git_state || self.watch.policy == WritePolicy::Shared
    }

    /// Returns the paths at which `files` differs from the base.
    pub(super) fn paths_beyond_base(&self, files: &TreeId) -> Result<BTreeSet<String>> {
        let changes = self
            .tracker
            .diff(self.tracker.baseline().require_tree()?, files)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    pub(super) fn is_users_change(&self, path: &str) -> bool {
        let file = self.tracker.layout.file(path);
        let is_setup = matches!(
            self.rule.paths.kind(path),
            PathKind::Setup | PathKind::OutsideWorkTree
        );
        // A missing file has no time of its own. When the guardian looks, it is the step's doing.
        let has_time = self.keep.git_state || file.symlink_metadata().is_ok();
        let is_after = |moment: SystemTime| has_time && changed_since(&file, moment);
        self.keep.files_since.is_some_and(is_after)
            || (is_setup && self.keep.setup_since.is_some_and(is_after))
    }

    /// Goes by the globs that were in force when the watch began.
    pub(super) fn is_work(&self, path: &str) -> bool {
        self.rule.paths.may_be_work(path) && !self.tracker.journal.state().is_leftover(path)
    }
}
