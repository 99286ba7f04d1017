//! Reading a journal. A torn last line is dropped; any other damage is an error.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Event, FORMAT, Fold, JournalRecord, RunEvent, RunFolder, checkpoint};
use crate::util::error::{Error, IoContext, Result};
use crate::util::json::Json;

/// The end of the last whole line read or written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JournalPosition {
    pub offset: u64,
    pub seq: u64,
    /// Of all bytes so far.
    pub checksum: u32,
}

impl JournalPosition {
    pub(super) fn advance(&mut self, bytes: &[u8], lines: u64) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(bytes);
        *self = Self {
            offset: self.offset + bytes.len() as u64,
            seq: self.seq + lines,
            checksum: hasher.finalize(),
        };
    }
}

/// Hands over each record after `position`, for as long as `take` returns true.
pub fn replay(
    path: &Path,
    mut position: JournalPosition,
    mut take: impl FnMut(JournalRecord) -> Result<bool>,
) -> Result<JournalPosition> {
    let mut reader = BufReader::new(File::open(path).cannot("read", path)?);
    reader
        .seek(SeekFrom::Start(position.offset))
        .cannot("read", path)?;
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line).cannot("read", path)? > 0 && line.ends_with(b"\n") {
        let number = position.seq + 1;
        let damaged = |why: &str| {
            let hint = "Nothing was changed. The files are still in the work tree, and attempts under refs/loopcraft/; start a new run.";
            Error::untyped(format!(
                "{}:{number}: the journal is damaged: {why}",
                path.display()
            ))
            .hint(hint)
        };
        if number == 1 {
            refuse_newer(path, &line)?;
        }
        let record: JournalRecord = serde_json::from_slice(&line)
            .map_err(|_| damaged("this line is not an event that this loopcraft knows"))?;
        if record.seq != number {
            return Err(damaged(&format!("this line is event {}", record.seq)));
        }
        position.advance(&line, 1);
        line.clear();
        if !take(record).map_err(|problem| {
            if problem.hint.is_some() {
                problem
            } else {
                damaged(&problem.message)
            }
        })? {
            break;
        }
    }
    Ok(position)
}

fn refuse_newer(path: &Path, first_line: &[u8]) -> Result<()> {
    match serde_json::from_slice::<Json>(first_line)
        .ok()
        .and_then(|start| start["format"].as_u64())
    {
        Some(format) if format > u64::from(FORMAT) => Err(Error::untyped(format!(
            "{} is in format {format}, from a newer loopcraft",
            path.display()
        ))
        .hint("Upgrade loopcraft.")),
        _ => Ok(()),
    }
}

/// `None` if not even the first line was written.
pub fn load<F: Fold>(folder: &RunFolder) -> Result<Option<(F, JournalPosition)>> {
    if !folder.journal().exists() {
        return Ok(None);
    }
    let (mut fold, position) = checkpoint::read::<F>(folder)
        .map_or((None, JournalPosition::default()), |(fold, position)| {
            (Some(fold), position)
        });
    let position = replay(&folder.journal(), position, |record| {
        match (&mut fold, &record.event) {
            (Some(fold), _) => fold.apply(&record)?,
            (None, Event::Run(RunEvent::Started(start))) => fold = Some(F::begin(&record, start)),
            (None, _) => return Err(Error::untyped("it does not begin with `started`")),
        }
        Ok(true)
    })?;
    Ok(fold.map(|fold| (fold, position)))
}
