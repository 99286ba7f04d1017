//! Reading a journal. A last line that was only partly written is dropped; any other damage is an
//! error.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use super::checkpoint;
use super::event::{Event, JournalRecord, RunEvent};
use super::fold::Fold;
use super::folder::RunFolder;
use super::line::{self, LineChecksum};
use super::position::JournalPosition;
use super::version::{blame_newer_version, refuse_newer_format, written_by_newer};
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;
use crate::util::json::Json;

/// Passes each record after `position` to `take`, for as long as that returns true, and returns
/// the position reached.
///
/// If `take` fails with [`ErrorKind::Damaged`], the error is given the file and the line.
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
        let record = parse_line(path, number, &line)?;
        match line::check(&line, position) {
            LineChecksum::Matches => position.has_checksums = true,
            LineChecksum::Absent if !position.has_checksums => {}
            _ => {
                let reason = "it was edited, here or above, and no longer fits its checksum";
                return Err(damaged(path, number, reason));
            }
        }
        position.advance(&line, 1);
        line.clear();
        match take(record) {
            Ok(true) => {}
            Ok(false) => break,
            // An error with a hint is about another journal, and already names its own file.
            Err(error) if error.kind == ErrorKind::Damaged && error.hint.is_none() => {
                return Err(damaged(path, number, &error.message));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(position)
}

/// Returns the whole records among the last `bytes` of a journal, and whether there are earlier
/// ones. It notices no damage, so it is only for showing a run that [`load`] has accepted.
pub fn latest_records(path: &Path, bytes: u64) -> Result<(Vec<JournalRecord>, bool)> {
    let (text, is_cut) = files::read_last_lines(path, bytes)?;
    let records = text
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok());
    Ok((records.collect(), is_cut))
}

fn parse_line(path: &Path, number: u64, line: &[u8]) -> Result<JournalRecord> {
    if number == 1 {
        refuse_newer_format(path, line)?;
    }
    match serde_json::from_slice::<JournalRecord>(line) {
        Ok(record) if record.seq == number => Ok(record),
        Ok(record) => {
            let reason = format!("this line is event {}", record.seq);
            Err(damaged(path, number, &reason))
        }
        Err(_) if has_record_fields(line, number) => {
            let reason = format!("line {number} is an event that this version does not know");
            Err(written_by_newer(path, &reason))
        }
        Err(_) => Err(damaged(path, number, "this line is not an event")),
    }
}

/// Returns whether the line has the fields that every version's records have, and the right number.
fn has_record_fields(line: &[u8], number: u64) -> bool {
    serde_json::from_slice::<Json>(line).is_ok_and(|record| {
        record["seq"] == number && record["at"].is_string() && record["event"].is_string()
    })
}

fn damaged(path: &Path, number: u64, reason: &str) -> Error {
    let message = format!(
        "{}:{number}: the journal is damaged: {reason}",
        path.display()
    );
    let error = Error::new(ErrorKind::Damaged, message).hint(
        "Nothing was changed. The files are still in the work tree, and earlier attempts are \
         under refs/loopcraft/. Start a new run.",
    );
    blame_newer_version(path, error)
}

/// Folds a run's whole journal, starting from its checkpoint if that is valid. Returns `None` if
/// not even the first line was written.
pub fn load<F: Fold>(folder: &RunFolder) -> Result<Option<(F, JournalPosition)>> {
    if !folder.journal().exists() {
        return Ok(None);
    }
    // Opening a pipe would wait for ever.
    if !folder.journal().is_file() {
        let message = format!(
            "{} is damaged: it is not a file",
            folder.journal().display()
        );
        return Err(Error::new(ErrorKind::Damaged, message).hint("Start a new run."));
    }
    fold_file(&folder.journal(), checkpoint::read(folder))
}

/// Folds the records of the file `path`, after those that the `checkpoint` covers.
pub(super) fn fold_file<F: Fold>(
    path: &Path,
    checkpoint: Option<(F, JournalPosition)>,
) -> Result<Option<(F, JournalPosition)>> {
    let (mut fold, position) = checkpoint.unzip();
    let position = replay(path, position.unwrap_or_default(), |record| {
        match (&mut fold, &record.event) {
            (Some(fold), _) => fold.apply(&record)?,
            (None, Event::Run(RunEvent::Started(start))) => fold = Some(F::begin(&record, start)),
            (None, _) => {
                let message = "it does not begin with `started`";
                return Err(Error::new(ErrorKind::Damaged, message));
            }
        }
        Ok(true)
    })?;
    Ok(fold.map(|fold| (fold, position)))
}
