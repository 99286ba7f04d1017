//! Prepares a diff for quoting in a prompt.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use crate::util::error::{IoContext, Result};
use crate::util::limits;
use crate::util::secrets::StreamMask;

/// Masks secrets in the file of a diff. Returns its text unless it is too large for a prompt.
pub fn mask_and_read_diff(file: &Path) -> Result<Option<String>> {
    let size = mask_file(file).cannot("write", file)?;
    if size > limits::INLINE_DIFF_BYTES as u64 {
        return Ok(None);
    }
    let bytes = std::fs::read(file).cannot("read", file)?;
    let text = String::from_utf8_lossy(&bytes).replace('\0', "\u{fffd}");
    Ok(Some(text))
}

/// Replaces a file by a masked copy, without holding it in memory. Returns the size of the copy.
fn mask_file(file: &Path) -> io::Result<u64> {
    let mut original = BufReader::new(File::open(file)?);
    // The open file can still be read after its name is removed.
    std::fs::remove_file(file)?;
    let mut copy = File::create(file)?;
    let mut mask = StreamMask::default();
    loop {
        let chunk = original.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            break;
        }
        copy.write_all(&mask.push(chunk))?;
        original.consume(length);
    }
    copy.write_all(&mask.finish())?;
    Ok(copy.metadata()?.len())
}
