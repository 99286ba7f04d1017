//! A run's append-only record of events, in JSON Lines, and the folder that holds it.
//!
//! The journal is the only source of truth. Everything else about a run is derived from it.

mod checkpoint;
mod event;
mod fold;
mod folder;
mod lock;
mod position;
mod read;
mod store;
mod version;
mod write;

pub use event::{
    Event, GateRecord, Handover, JournalRecord, RunEvent, RunStart, WorkerLocation, WorktreeStage,
};
pub use fold::Fold;
pub use folder::{RunFolder, THEN_SUFFIX, item_folder, step_file_stem, step_path_prefix};
pub use lock::{LockAttempt, try_lock};
pub use position::JournalPosition;
pub use read::{load, replay};
pub use store::RunStore;
pub use version::{FORMAT, VERSION, blame_newer_version, refuse_newer_format};
pub use write::JournalWriter;
