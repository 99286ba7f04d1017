//! A place in a journal.

use serde::{Deserialize, Serialize};

/// The end of the last whole line that was read or written. The default is the start of the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct JournalPosition {
    pub offset: u64,
    /// The number of the last record.
    pub seq: u64,
    /// The CRC-32 of all bytes before `offset`.
    pub checksum: u32,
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
}
