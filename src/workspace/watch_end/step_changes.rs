//! What a watched step did, as its caller gets to know it.

use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::text;
use crate::workspace::journal::WorkJournal;

/// What a watched step did to the files.
pub struct StepChanges {
    /// The work after the step, once the forbidden changes were undone.
    pub work: TreeId,
    /// The files of the work that the step changed. For a read-only step, those were then undone.
    pub changed: Vec<String>,
    /// The files in `changed` that existed before the step.
    pub rewritten: Vec<String>,
    /// The protected files that the step changed. If there are any, the step fails.
    pub tampered: Vec<String>,
    /// The changes to HEAD, or to git's hooks and settings, that were left as they are because
    /// they may be the user's.
    pub unattributed: Vec<String>,
}

impl StepChanges {
    pub fn none(work: TreeId) -> Self {
        Self {
            work,
            changed: Vec::new(),
            rewritten: Vec::new(),
            tampered: Vec::new(),
            unattributed: Vec::new(),
        }
    }

    pub(in crate::workspace) fn warn_of_unattributed(&self, journal: &WorkJournal) -> Result<()> {
        warn_of_unattributed(journal, &self.unattributed)
    }
}

pub(super) fn warn_of_unattributed(journal: &WorkJournal, changed: &[String]) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    journal.warn(format!(
        "{} changed during a step and was not put back, since nothing shows who changed it",
        text::list(changed, 8)
    ))
}
