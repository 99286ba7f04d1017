//! A cache of the fold so far. It is used only if it matches the journal byte for byte, and may be deleted.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::{Fold, Position, RunFolder};

const FILE: &str = "checkpoint.json";
/// Another version may fold the same records differently.
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Header {
    version: String,
    position: Position,
    /// Of the second line, which is the fold.
    checksum: u32,
}

pub fn read<F: Fold>(folder: &RunFolder) -> Option<(F, Position)> {
    let text = std::fs::read_to_string(folder.file(FILE)).ok()?;
    let (header, body) = text.split_once('\n')?;
    let Header { version, position, checksum } = serde_json::from_str(header).ok()?;
    let mut journal = BufReader::with_capacity(1 << 17, File::open(folder.journal()).ok()?.take(position.offset));
    let mut found = Position { seq: position.seq, ..Position::default() };
    while let Some(bytes) = journal.fill_buf().ok().filter(|bytes| !bytes.is_empty()) {
        let length = bytes.len();
        found.advance(bytes, 0);
        journal.consume(length);
    }
    let is_valid = version == VERSION && found == position && crc32fast::hash(body.as_bytes()) == checksum;
    is_valid.then(|| serde_json::from_str(body).ok()).flatten().map(|fold| (fold, position))
}

/// A failed or torn write only costs the next reader some time.
pub fn write<F: Fold>(folder: &RunFolder, fold: &F, position: Position) -> Option<()> {
    let body = serde_json::to_string(fold).ok()?;
    let header = serde_json::to_string(&Header {
        version: VERSION.into(),
        position,
        checksum: crc32fast::hash(body.as_bytes()),
    })
    .ok()?;
    std::fs::write(folder.file(FILE), format!("{header}\n{body}")).ok()
}
