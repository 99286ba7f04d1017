//! A run's append-only record, in JSON Lines. It is the truth; everything else is derived from it.

mod checkpoint;
mod event;
mod read;
mod store;
mod write;

pub use event::{
    Event, Handover, JournalRecord, RunEvent, RunStart, WorkerLocation, Worktree, WorktreeStage,
};
pub use read::{JournalPosition, load, replay};
pub use store::{FOLLOW_UP, RunFolder, RunStore, try_lock};
pub use write::JournalWriter;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::util::error::Result;

pub const FORMAT: u32 = 1;

/// What records add up to. A checkpoint is one of these, cached.
pub trait Fold: Serialize + DeserializeOwned {
    fn begin(record: &JournalRecord, start: &RunStart) -> Self;
    fn apply(&mut self, record: &JournalRecord) -> Result<()>;
}
