//! The trait for a value that is computed from a journal's records.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::event::{JournalRecord, RunStart};
use crate::util::error::Result;

/// A value that is built by applying a journal's records in order. A checkpoint caches one.
pub trait Fold: Serialize + DeserializeOwned {
    /// Makes the value from the journal's first record, whose event is `start`.
    fn begin(record: &JournalRecord, start: &RunStart) -> Self;

    /// Applies the next record. It fails if the record cannot follow those before it.
    fn apply(&mut self, record: &JournalRecord) -> Result<()>;
}
