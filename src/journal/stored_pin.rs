//! The file `pinned-N.json` as bytes. The journal holds its checksum, and the run has a backup.

use std::path::PathBuf;

use super::folder::RunFolder;
use super::guarded_file::read_regular_file;
use super::version::refuse_newer_format;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::files;

/// The true content of one of a run's pinned files.
pub struct StoredPin {
    pub number: u32,
    pub bytes: Vec<u8>,
}

impl StoredPin {
    /// Reads the pin, from its backup if the file does not have the journal's `checksum`. A run of
    /// release 0.1.0 has no checksum, and its file is taken as it is.
    pub fn read(folder: &RunFolder, number: u32, checksum: Option<u32>) -> Result<Self> {
        let file = folder.pinned(number);
        let Some(checksum) = checksum else {
            let bytes = std::fs::read(&file).cannot("read", &file)?;
            return Ok(Self { number, bytes });
        };
        for candidate in [&file, &Self::backup(folder, number)] {
            let bytes = read_regular_file(candidate).unwrap_or_default();
            if crc32fast::hash(&bytes) == checksum {
                return Ok(Self { number, bytes });
            }
            refuse_newer_format(candidate, &bytes)?;
        }
        let message = format!(
            "{} is damaged: it is not what the run pinned, and neither is its backup",
            file.display()
        );
        Err(Error::new(ErrorKind::Damaged, message)
            .hint("An agent may have edited it. Look at the work, and start a new run."))
    }

    pub fn write(&self, folder: &RunFolder) -> Result<()> {
        files::write_atomic(&folder.pinned(self.number), &self.bytes)
    }

    pub(super) fn write_backup(&self, folder: &RunFolder) -> Result<()> {
        let backup = Self::backup(folder, self.number);
        if read_regular_file(&backup).as_ref() == Some(&self.bytes) {
            return Ok(());
        }
        files::remove_if_present(&backup)?;
        files::write(&backup, &self.bytes)
    }

    pub fn checksum(&self) -> u32 {
        crc32fast::hash(&self.bytes)
    }

    fn backup(folder: &RunFolder, number: u32) -> PathBuf {
        folder.backup(&format!("pin-{number}"))
    }
}
