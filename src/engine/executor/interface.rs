//! The traits between a run and whatever runs its items: this machine, or a fleet.

use serde::{Deserialize, Serialize};

use super::protocol::ItemSpec;
use crate::agents::AgentUsage;
use crate::engine::recorder::RecordSource;
use crate::journal::{JournalRecord, RunFolder};
use crate::util::error::Result;
use crate::util::ids::{ItemPath, RunId};

/// Runs items that have their own worktrees. Several threads may call it at once.
pub trait ItemExecutor: Sync {
    /// Drives the item whose journal is in `folder` until it ends or halts. The journal then says
    /// which of the two happened.
    fn run_item(
        &self,
        folder: &RunFolder,
        spec: &ItemSpec,
        parent: &dyn ParentHandle,
    ) -> Result<()>;

    /// Removes whatever the executor still keeps of an item that has ended. The item may have
    /// ended under an earlier engine.
    fn release(&self, _item: &RunId) -> Result<()> {
        Ok(())
    }
}

/// Whether the parent wants an item to stop. A later variant is more urgent than an earlier one.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum StopRequest {
    #[serde(rename = "GoOn")]
    Continue,
    /// The item is to pause after its present step.
    Pause,
    /// The item is to end its present step now.
    Interrupt,
}

/// The parent run, as one of its items sees it.
///
/// `inner` names an item of that item, and is `None` where the item acts for itself.
pub trait ParentHandle: Sync {
    /// Shows a record that the item has written to its journal.
    fn show(&self, source: RecordSource, record: &JournalRecord);

    /// Counts an agent call that is about to be made, or fails if the run's budget refuses it.
    fn approve_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()>;

    /// Counts a call that was made without asking, which is allowed if no budget could refuse it.
    #[cfg(feature = "temporal")]
    fn record_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()>;

    /// Returns whether the run has a budget that could refuse an agent call.
    #[cfg(feature = "temporal")]
    fn has_budget(&self) -> bool;

    fn record_usage(&self, inner: Option<&ItemPath>, usage: AgentUsage) -> Result<()>;

    /// On a fleet worker, pushes the item's journal and files so that another worker can take over.
    fn push_progress(&self) -> Result<()> {
        Ok(())
    }

    fn stop_request(&self) -> StopRequest;
}
