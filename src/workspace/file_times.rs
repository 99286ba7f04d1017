//! Tells from a file's times whether it was changed after some moment.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Returns whether `file` changed at or after `moment`. It goes by the inode's change time, which
/// a program cannot set. For a missing file it goes by the nearest folder that is left.
pub(super) fn changed_since(file: &Path, moment: SystemTime) -> bool {
    let nearest = file
        .ancestors()
        .find_map(|path| path.symlink_metadata().ok());
    nearest.is_some_and(|found| {
        let since_epoch = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        SystemTime::UNIX_EPOCH + since_epoch >= moment
    })
}

/// Returns whether the content of `file` was last written before `moment`.
pub(super) fn written_before(file: &Path, moment: SystemTime) -> bool {
    let written = file.symlink_metadata().and_then(|found| found.modified());
    written.is_ok_and(|written| written < moment)
}

/// A file's size and the time of its last write. Neither changes when the file is linked or moved.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FileVersion {
    bytes: u64,
    written: SystemTime,
}

pub(super) fn version_of(file: &Path) -> Option<FileVersion> {
    let metadata = file.symlink_metadata().ok()?;
    Some(FileVersion {
        bytes: metadata.len(),
        written: metadata.modified().ok()?,
    })
}
