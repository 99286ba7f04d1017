//! Writes work events to the run's journal, and keeps the state that they add up to.

use std::sync::Arc;

use super::events::{Baseline, WorkEvent};
use super::state::WorkspaceState;
use crate::util::error::Result;

/// Where a workspace sends its events and its messages for the user.
pub trait WorkLog {
    /// Adds an event to the journal. It is on disk when this returns, except for an event that
    /// only records the files, which is synced together with the next event that needs it.
    fn record(&self, event: WorkEvent) -> Result<()>;
    /// Tells the user something while the run goes on.
    fn notice(&self, text: String) -> Result<()>;
    /// Tells the user something, and repeats it in the run's summary.
    fn warn(&self, text: String) -> Result<()>;
}

/// The workspace's part of the journal. The state changes only through an event that has been
/// written, so a resumed run finds the same state.
pub(super) struct WorkJournal {
    state: WorkspaceState,
    log: Arc<dyn WorkLog>,
    baseline_revision: u64,
}

impl WorkJournal {
    pub fn new(state: WorkspaceState, log: Arc<dyn WorkLog>) -> Self {
        Self {
            state,
            log,
            baseline_revision: 0,
        }
    }

    pub fn state(&self) -> &WorkspaceState {
        &self.state
    }

    /// Returns a number that changes whenever the baseline does.
    pub fn baseline_revision(&self) -> u64 {
        self.baseline_revision
    }

    pub fn record(&mut self, event: WorkEvent) -> Result<()> {
        self.log.record(event.clone())?;
        self.state.apply(&event);
        if matches!(event, WorkEvent::Baseline(_)) {
            self.baseline_revision += 1;
        }
        Ok(())
    }

    /// Applies `update` to the baseline, and records the result if it is different.
    pub fn update_baseline(&mut self, update: impl FnOnce(&mut Baseline)) -> Result<()> {
        let mut baseline = self.state.baseline.clone();
        update(&mut baseline);
        if baseline == self.state.baseline {
            return Ok(());
        }
        self.record(WorkEvent::Baseline(baseline))
    }

    pub fn notice(&self, text: String) -> Result<()> {
        self.log.notice(text)
    }

    pub fn warn(&self, text: String) -> Result<()> {
        self.log.warn(text)
    }
}
