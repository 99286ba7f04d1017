//! A run's append-only record, in JSON Lines. It is the truth; everything else is derived from it.

mod checkpoint;
mod event;
mod read;
mod store;
mod write;

pub use event::{Event, Handover, Record, RunEvent, Start, Whereabouts, Worktree, WorktreeStage};
pub use read::{Position, load, replay};
pub use store::{FOLLOW_UP, RunFolder, Store, try_lock};
pub use write::Writer;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

pub const FORMAT: u32 = 1;

/// What records add up to. A checkpoint is one of these, cached.
pub trait Fold: Serialize + DeserializeOwned {
    fn begin(record: &Record, start: &Start) -> Self;
    fn apply(&mut self, record: &Record) -> Result<()>;
}
