//! A run's append-only record of events, in JSON Lines, and the folder that holds it.
//!
//! The journal is the only source of truth. Everything else about a run is derived from it.

mod backup;
mod checkpoint;
mod event;
mod fold;
mod folder;
mod guarded_file;
mod line;
mod lock;
mod open_journal;
mod position;
mod read;
mod store;
mod stored_pin;
mod version;
mod write;

pub use backup::{OnDamage, fold_before_edit, load_restoring};
pub use event::{
    CallRecord, ChartPoint, Event, GateRecord, Handover, JournalRecord, ListedItem, RunEvent,
    RunStart, WorkerLocation, WorktreeStage,
};
pub use fold::Fold;
pub use folder::{
    QUEUE_MARK, RunFolder, THEN_SUFFIX, USER_MESSAGE_FILE, WHILE_SUFFIX, item_folder,
    step_file_stem, step_path_prefix,
};
pub use guarded_file::RestoredFile;
pub use lock::{LockAttempt, try_lock};
pub use position::JournalPosition;
pub use read::{latest_records, load, replay};
pub use store::RunStore;
pub use stored_pin::StoredPin;
pub use version::{FORMAT, VERSION, blame_newer_version, refuse_newer_format};
pub use write::JournalWriter;
