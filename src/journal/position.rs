//! A place in a journal.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};

use serde::{Deserialize, Serialize};

/// The end of the last whole line that was read or written. The default is the start of the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JournalPosition {
    pub offset: u64,
    /// The number of the last record.
    pub seq: u64,
    /// The CRC-32 of all bytes before `offset`.
    pub checksum: u32,
    /// Whether the lines carry checksums of their own by now. Every later line then must.
    pub(super) has_checksums: bool,
}

impl JournalPosition {
    /// Moves past `bytes`, which hold this many `records`.
    pub(super) fn advance(&mut self, bytes: &[u8], records: u64) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(bytes);
        self.checksum = hasher.finalize();
        self.offset += bytes.len() as u64;
        self.seq += records;
    }

    /// Returns whether `file` begins with the bytes that led to this position.
    pub(super) fn describes(&self, mut file: &File) -> bool {
        if file.rewind().is_err() {
            return false;
        }
        let mut reader = BufReader::with_capacity(1 << 17, file.take(self.offset));
        let mut found = Self::default();
        while let Some(bytes) = reader.fill_buf().ok().filter(|bytes| !bytes.is_empty()) {
            let length = bytes.len();
            found.advance(bytes, 0);
            reader.consume(length);
        }
        found.offset == self.offset && found.checksum == self.checksum
    }
}
