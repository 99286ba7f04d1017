//! Reads a file that an action is about to change.

use std::path::Path;

use crate::steps::{Halt, OrHalt};
use crate::util::error::IoContext;

/// Returns the bytes of the file, or no bytes if it does not exist.
pub fn read_or_empty(path: &Path) -> OrHalt<Vec<u8>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    std::fs::read(path)
        .cannot("read", path)
        .map_err(Halt::Error)
}
