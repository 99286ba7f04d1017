//! Appending to a journal: whole lines or nothing.

use std::fs::{File, OpenOptions};
use std::io::Write;

use jiff::Timestamp;

use super::{Event, Fold, JournalPosition, JournalRecord, RunFolder, checkpoint};
use crate::process::crash;
use crate::util::error::{Error, IoContext, Result};
use crate::util::json::Json;
use crate::util::secrets;

const CHECKPOINT_EVERY: u64 = 512;
/// Fields that may quote anything. Names and paths are left whole, or the run could not be resumed.
const FREE_TEXT: [&str; 15] = [
    "reason", "hint", "output", "outputs", "data", "vars", "inputs", "live", "text", "question",
    "label", "item", "agent", "prompt", "say",
];

pub struct JournalWriter {
    folder: RunFolder,
    file: File,
    position: JournalPosition,
    checkpointed: u64,
    is_synced: bool,
    is_torn: bool,
}

impl JournalWriter {
    /// Drops whatever follows `position`, which can only be a torn line.
    pub fn open(folder: &RunFolder, position: JournalPosition) -> Result<Self> {
        let path = folder.journal();
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|file| file.set_len(position.offset).map(|()| file))
            .cannot("write", &path)?;
        if position.seq == 0 {
            for folder in folder.path().ancestors().take(2) {
                File::open(folder)
                    .and_then(|folder| folder.sync_all())
                    .cannot("write", folder)?;
            }
        }
        Ok(Self {
            folder: folder.clone(),
            file,
            position,
            checkpointed: position.seq,
            is_synced: true,
            is_torn: false,
        })
    }

    /// Safe from a kill when it returns, and from a power cut after `sync`.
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
            .map(line)
            .collect::<serde_json::Result<String>>()
            .map_err(|error| Error::untyped(format!("cannot write an event: {error}")))?;
        crash::crash_point();
        // A torn line may only ever be the last.
        let mended = if self.is_torn {
            self.file.set_len(self.position.offset)
        } else {
            Ok(())
        };
        let written = mended.and_then(|()| self.file.write_all(lines.as_bytes()));
        self.is_torn = written.is_err() && self.file.set_len(self.position.offset).is_err();
        written.cannot("write", self.folder.journal())?;
        crash::crash_point();
        self.position
            .advance(lines.as_bytes(), records.len() as u64);
        self.is_synced = false;
        Ok(records)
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

    /// `fold` must hold exactly what has been appended.
    pub fn checkpoint<F: Fold>(&mut self, fold: &F, is_last: bool) {
        if is_last || self.position.seq >= self.checkpointed + CHECKPOINT_EVERY {
            checkpoint::write(&self.folder, fold, self.position);
            self.checkpointed = self.position.seq;
        }
    }
}

fn line(record: &JournalRecord) -> serde_json::Result<String> {
    let line = serde_json::to_string(record)?;
    if secrets::mask(&line) == line {
        return Ok(line + "\n");
    }
    let mut value: Json = serde_json::to_value(record)?;
    let fields = value.as_object_mut().into_iter().flatten();
    fields
        .filter(|(key, _)| FREE_TEXT.contains(&key.as_str()))
        .for_each(|(_, field)| secrets::mask_json(field));
    Ok(format!("{value}\n"))
}
