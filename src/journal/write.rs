//! Appending to a journal: whole lines or nothing.

use std::fs::File;

use jiff::Timestamp;

use super::event::{Event, JournalRecord};
use super::fold::Fold;
use super::folder::RunFolder;
use super::guarded_file::{GuardedFile, RestoredFile};
use super::open_journal::OpenJournal;
use super::position::JournalPosition;
use super::stored_pin::StoredPin;
use super::{checkpoint, line};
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
///
/// It knows what the run's own files should hold, and puts back any that something else changes.
pub struct JournalWriter {
    folder: RunFolder,
    file: OpenJournal,
    checkpoint_file: GuardedFile,
    pins: Vec<GuardedFile>,
    /// The files that have been put back, until `take_restored` is called.
    restored: Vec<RestoredFile>,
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
        let file = OpenJournal::open(folder, position)?;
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
            checkpoint_file: GuardedFile::as_found(folder.checkpoint()),
            pins: Vec::new(),
            restored: Vec::new(),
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
        let mut lines = String::new();
        let mut end = self.position;
        for record in &records {
            let json = masked_json(record).map_err(|error| {
                let message = format!("cannot write an event: {error}");
                Error::new(ErrorKind::Internal, message)
            })?;
            let line = line::with_checksum(&json, end);
            end.advance(line.as_bytes(), 1);
            lines += &line;
        }
        end.has_checksums = true;
        self.restore_journal()?;
        crash_point();
        let written = self.write_after_last_record(lines.as_bytes());
        self.has_partial_line = written.is_err() && self.file.cut_off(self.position).is_err();
        written.cannot("write", self.folder.journal())?;
        crash_point();
        self.position = end;
        self.is_synced = false;
        Ok(records)
    }

    /// Readers accept a partial line only at the very end, so one is removed before more is added.
    fn write_after_last_record(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        if self.has_partial_line {
            self.file.cut_off(self.position)?;
        }
        self.file.append(bytes)
    }

    pub fn sync(&mut self) -> Result<()> {
        if !self.is_synced {
            self.file.sync().cannot("write", self.folder.journal())?;
            self.is_synced = true;
        }
        Ok(())
    }

    /// Writes a checkpoint. `fold` must cover exactly the records that have been appended.
    pub fn checkpoint<F: Fold>(&mut self, fold: &F) {
        // The checkpoint is only a cache. An edit of it is saved before it is overwritten.
        if let Ok(restored) = self.checkpoint_file.restore(&self.folder) {
            self.restored.extend(restored);
            let written = checkpoint::write(&self.folder, fold, self.position);
            self.checkpoint_bytes = written.unwrap_or(0);
            self.checkpoint_file = GuardedFile::as_found(self.folder.checkpoint());
        }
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

    /// Keeps the pin's file as it should be from now on, and makes its backup.
    pub fn guard_pin(&mut self, pin: StoredPin) -> Result<()> {
        // The backup is needed only after an edit, and the journal's checksum notices that anyway.
        let _ = pin.write_backup(&self.folder);
        let mut file = GuardedFile::new(self.folder.pinned(pin.number), Some(pin.bytes));
        self.restored.extend(file.restore(&self.folder)?);
        self.pins.push(file);
        Ok(())
    }

    /// Puts back each of the run's own files that has changed. The time that this takes does not
    /// depend on the journal's length, unless the journal has been touched.
    pub fn restore_files(&mut self) -> Result<()> {
        self.restore_journal()?;
        self.file.restore_backup(self.position);
        for file in self.pins.iter_mut().chain([&mut self.checkpoint_file]) {
            self.restored.extend(file.restore(&self.folder)?);
        }
        Ok(())
    }

    fn restore_journal(&mut self) -> Result<()> {
        self.restored.extend(self.file.restore(self.position)?);
        Ok(())
    }

    /// Adds a file that was put back elsewhere to those that `take_restored` returns.
    pub fn note_restored(&mut self, file: Option<RestoredFile>) {
        self.restored.extend(file);
    }

    /// Returns the files that have been put back since the last call.
    pub fn take_restored(&mut self) -> Vec<RestoredFile> {
        std::mem::take(&mut self.restored)
    }
}

fn masked_json(record: &JournalRecord) -> serde_json::Result<String> {
    let line = serde_json::to_string(record)?;
    if secrets::mask(&line) == line {
        return Ok(line);
    }
    let mut value = serde_json::to_value(record)?;
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if FREE_TEXT_FIELDS.contains(&key.as_str()) {
            secrets::mask_json(field);
        }
    }
    Ok(value.to_string())
}
