//! Appending to a journal: whole lines or nothing.

use std::fs::{File, OpenOptions};
use std::io::Write;

use jiff::Timestamp;

use super::checkpoint;
use super::event::{Event, JournalRecord};
use super::fold::Fold;
use super::folder::RunFolder;
use super::position::JournalPosition;
use crate::process::crash::crash_point;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::secrets;

const RECORDS_PER_CHECKPOINT: u64 = 512;
const JOURNAL_BYTES_PER_CHECKPOINT_BYTE: u64 = 4;

/// Secrets are masked in these fields, which may quote anything. Names and paths are left whole,
/// or the run could not be resumed.
const FREE_TEXT_FIELDS: [&str; 15] = [
    "reason", "hint", "output", "outputs", "data", "vars", "inputs", "live", "text", "question",
    "label", "item", "agent", "prompt", "say",
];

/// A journal that is open for writing. The caller must hold the run's lock.
pub struct JournalWriter {
    folder: RunFolder,
    file: File,
    position: JournalPosition,
    /// How much of the journal the last checkpoint covers.
    checkpoint_position: JournalPosition,
    /// The size of the last checkpoint that this writer wrote.
    checkpoint_bytes: u64,
    is_synced: bool,
    /// A failed write left part of a line behind, and it could not be removed yet.
    has_partial_line: bool,
}

impl JournalWriter {
    /// Opens or creates the journal. Whatever follows `position` can only be a partly written
    /// line, and is removed.
    pub fn open(folder: &RunFolder, position: JournalPosition) -> Result<Self> {
        let path = folder.journal();
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .cannot("write", &path)?;
        file.set_len(position.offset).cannot("write", &path)?;
        if position.seq == 0 {
            // A new file survives a power cut only once the folders that name it are synced.
            for parent in folder.path().ancestors().take(2) {
                let opened = File::open(parent).cannot("write", parent)?;
                opened.sync_all().cannot("write", parent)?;
            }
        }
        Ok(Self {
            folder: folder.clone(),
            file,
            position,
            checkpoint_position: position,
            checkpoint_bytes: 0,
            is_synced: true,
            has_partial_line: false,
        })
    }

    /// Numbers and writes the events. They survive a kill once this returns, and a power cut after
    /// [`Self::sync`].
    pub fn append(
        &mut self,
        at: Timestamp,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<Vec<JournalRecord>> {
        let records: Vec<JournalRecord> = events
            .into_iter()
            .zip(self.position.seq + 1..)
            .map(|(event, seq)| JournalRecord { seq, at, event })
            .collect();
        if records.is_empty() {
            return Ok(records);
        }
        let lines = records
            .iter()
            .map(masked_line)
            .collect::<serde_json::Result<String>>()
            .map_err(|error| {
                Error::new(
                    ErrorKind::Internal,
                    format!("cannot write an event: {error}"),
                )
            })?;
        crash_point();
        let written = self.write_after_last_record(lines.as_bytes());
        self.has_partial_line =
            written.is_err() && self.file.set_len(self.position.offset).is_err();
        written.cannot("write", self.folder.journal())?;
        crash_point();
        self.position
            .advance(lines.as_bytes(), records.len() as u64);
        self.is_synced = false;
        Ok(records)
    }

    /// Readers accept a partial line only at the very end, so one is removed before more is added.
    fn write_after_last_record(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        if self.has_partial_line {
            self.file.set_len(self.position.offset)?;
        }
        self.file.write_all(bytes)
    }

    pub fn sync(&mut self) -> Result<()> {
        if !self.is_synced {
            self.file
                .sync_data()
                .cannot("write", self.folder.journal())?;
            self.is_synced = true;
        }
        Ok(())
    }

    /// Writes a checkpoint. `fold` must cover exactly the records that have been appended.
    pub fn checkpoint<F: Fold>(&mut self, fold: &F) {
        // The checkpoint is only a cache.
        self.checkpoint_bytes = checkpoint::write(&self.folder, fold, self.position).unwrap_or(0);
        self.checkpoint_position = self.position;
    }

    /// Writes a checkpoint if many records have been appended since the last one.
    ///
    /// A large checkpoint also waits until the journal has grown by several times its size.
    /// Otherwise the time spent on checkpoints would grow with the square of the number of states.
    pub fn checkpoint_if_due<F: Fold>(&mut self, fold: &F) {
        let new_records = self.position.seq - self.checkpoint_position.seq;
        let new_bytes = self.position.offset - self.checkpoint_position.offset;
        if new_records >= RECORDS_PER_CHECKPOINT
            && new_bytes >= JOURNAL_BYTES_PER_CHECKPOINT_BYTE * self.checkpoint_bytes
        {
            self.checkpoint(fold);
        }
    }
}

fn masked_line(record: &JournalRecord) -> serde_json::Result<String> {
    let line = serde_json::to_string(record)?;
    if secrets::mask(&line) == line {
        return Ok(line + "\n");
    }
    let mut value = serde_json::to_value(record)?;
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if FREE_TEXT_FIELDS.contains(&key.as_str()) {
            secrets::mask_json(field);
        }
    }
    Ok(format!("{value}\n"))
}
