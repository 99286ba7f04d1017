//! A cache of a journal's [`Fold`]. It is used only if it matches the journal, and may be deleted.
//!
//! The file has two lines of JSON: a header, and the fold.

use std::fs::File;

use serde::{Deserialize, Serialize};

use super::fold::Fold;
use super::folder::RunFolder;
use super::guarded_file::read_regular_file;
use super::position::JournalPosition;
use crate::util::files::{self, FileStamp};

/// Another version may fold the same records differently, so it never uses this one's checkpoints.
/// Raise the last number whenever the fold's fields or their meaning change.
const CACHE_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+4");

/// A journal longer than this is compared with its checksum only if the file has been touched, so
/// that looking at a run takes the same time at any length.
const ALWAYS_READ_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct CheckpointHeader {
    version: String,
    /// How much of the journal the fold covers.
    position: JournalPosition,
    /// The CRC-32 of the second line.
    checksum: u32,
    /// The journal file's stamp when the checkpoint was written.
    stamp: Option<FileStamp>,
}

impl CheckpointHeader {
    fn matches_journal(&self, folder: &RunFolder) -> bool {
        let is_untouched = self.position.offset > ALWAYS_READ_BYTES
            && self.stamp.is_some()
            && self.stamp == files::stamp(&folder.journal());
        is_untouched
            || File::open(folder.journal()).is_ok_and(|file| self.position.describes(&file))
    }
}

pub(super) fn read<F: Fold>(folder: &RunFolder) -> Option<(F, JournalPosition)> {
    let text = String::from_utf8(read_regular_file(&folder.checkpoint())?).ok()?;
    let (header, body) = text.split_once('\n')?;
    let header: CheckpointHeader = serde_json::from_str(header).ok()?;
    let is_valid = header.version == CACHE_VERSION
        && header.checksum == crc32fast::hash(body.as_bytes())
        && header.matches_journal(folder);
    if !is_valid {
        return None;
    }
    Some((serde_json::from_str(body).ok()?, header.position))
}

/// Writes the checkpoint, and returns its size in bytes. A failed or partial write only costs the
/// next reader some time.
pub(super) fn write<F: Fold>(
    folder: &RunFolder,
    fold: &F,
    position: JournalPosition,
) -> std::io::Result<u64> {
    let body = serde_json::to_string(fold)?;
    let header = serde_json::to_string(&CheckpointHeader {
        version: CACHE_VERSION.into(),
        position,
        checksum: crc32fast::hash(body.as_bytes()),
        stamp: files::stamp(&folder.journal()),
    })?;
    let text = format!("{header}\n{body}");
    std::fs::write(folder.checkpoint(), &text)?;
    Ok(text.len() as u64)
}
