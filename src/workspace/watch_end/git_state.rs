//! Puts back what a step did to git itself: hooks, settings, HEAD, the index and other refs.

use super::ending::EndingWatch;
use super::step_changes::warn_of_unattributed;
use crate::git::{FileChange, Head};
use crate::util::error::Result;
use crate::workspace::policy::WritePolicy;
use crate::workspace::ref_changes::RefReview;
use crate::workspace::shared_refs::SharedRefs;
use crate::workspace::step_commits::undo_commits;

impl EndingWatch<'_> {
    /// Puts back git's hooks and sensitive settings.
    pub(super) fn restore_git_files(&mut self) -> Result<()> {
        if self.keep.git_state || self.watch.policy == WritePolicy::Command {
            return Ok(());
        }
        let changes = self.backup.restore_git_files()?;
        self.undone.extend(changes.undone);
        self.unattributed.extend(changes.unattributed);
        warn_of_unattributed(&self.tracker.journal, &changes.only_saved)
    }

    /// Puts back HEAD and the user's index, unless someone who was allowed to may have moved them.
    pub(super) fn restore_head(&mut self, head: &Head) -> Result<()> {
        if self.watch.policy == WritePolicy::Command {
            return self.tracker.follow_head();
        }
        if self.keep.git_state {
            return Ok(());
        }
        let expected = &self.tracker.baseline().head;
        if self.watch.policy == WritePolicy::Shared && head != expected {
            self.unattributed
                .push(format!("HEAD, which was {expected}"));
            return Ok(());
        }
        undo_commits(self.tracker, self.refs, &self.watch.step, head)?;
        match self.backup.restore_index()? {
            Some(warning) => self.tracker.journal.warn(warning),
            None => Ok(()),
        }
    }

    /// Deals with other branches, tags and the stash. Returns the changes that take a stash that
    /// the step popped out of the files again.
    pub(super) fn review_shared_refs(&mut self, changes: &[FileChange]) -> Result<Vec<FileChange>> {
        let tracker = &mut *self.tracker;
        let Some(before) = SharedRefs::recorded(&tracker.layout) else {
            return Ok(Vec::new());
        };
        let now = tracker.shared_refs.current(&tracker.layout)?.clone();
        let review = RefReview {
            tracker: self.tracker,
            saved: self.refs,
            since: self.watch.start_time(),
            may_be_users: self.may_be_users(),
        };
        review.review(&before, &now, changes)
    }
}
