//! A cache of the fold so far. It is used only if it matches the journal, and may be deleted.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::{Fold, JournalPosition, RunFolder};
use crate::util::files;

const FILE: &str = "checkpoint.json";
/// Another version may fold the same records differently.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A longer journal is checked only if it has been touched since, so that looking at a run costs the same at any length.
const ALWAYS_READ_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    version: String,
    position: JournalPosition,
    /// Of the second line, which is the fold.
    checksum: u32,
    /// Of the journal, as it was then.
    #[serde(default)]
    stamp: Option<files::FileStamp>,
}

pub fn read<F: Fold>(folder: &RunFolder) -> Option<(F, JournalPosition)> {
    let text = std::fs::read_to_string(folder.file(FILE)).ok()?;
    let (header, body) = text.split_once('\n')?;
    let Header {
        version,
        position,
        checksum,
        stamp,
    } = serde_json::from_str(header).ok()?;
    let is_untouched = position.offset > ALWAYS_READ_BYTES
        && stamp.is_some()
        && stamp == files::stamp(&folder.journal());
    let is_valid = version == VERSION
        && crc32fast::hash(body.as_bytes()) == checksum
        && (is_untouched || read_to(folder, position) == Some(position));
    is_valid
        .then(|| serde_json::from_str(body).ok())
        .flatten()
        .map(|fold| (fold, position))
}

fn read_to(folder: &RunFolder, position: JournalPosition) -> Option<JournalPosition> {
    let mut journal = BufReader::with_capacity(
        1 << 17,
        File::open(folder.journal()).ok()?.take(position.offset),
    );
    let mut found = JournalPosition {
        seq: position.seq,
        ..JournalPosition::default()
    };
    while let Some(bytes) = journal.fill_buf().ok().filter(|bytes| !bytes.is_empty()) {
        let length = bytes.len();
        found.advance(bytes, 0);
        journal.consume(length);
    }
    Some(found)
}

/// A failed or torn write only costs the next reader some time.
pub fn write<F: Fold>(folder: &RunFolder, fold: &F, position: JournalPosition) -> Option<()> {
    let body = serde_json::to_string(fold).ok()?;
    let header = serde_json::to_string(&Header {
        version: VERSION.into(),
        position,
        checksum: crc32fast::hash(body.as_bytes()),
        stamp: files::stamp(&folder.journal()),
    })
    .ok()?;
    std::fs::write(folder.file(FILE), format!("{header}\n{body}")).ok()
}
