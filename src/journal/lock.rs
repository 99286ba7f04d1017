//! File locks that say who holds them. The operating system frees one when its process dies.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::util::error::{IoContext, Result};
use crate::util::files;

/// A process that only checks whether a lock is free holds it for an instant, so a taker waits
/// this long before it gives up.
const LOCK_TIMEOUT: Duration = Duration::from_millis(300);

pub enum LockAttempt {
    /// The lock is held until the file is dropped.
    Acquired(File),
    /// Another process has the lock, and wrote this text in the file.
    HeldBy(String),
}

/// Tries to lock `path`, and on success writes `holder` in it.
pub fn try_lock(path: &Path, holder: &str) -> Result<LockAttempt> {
    files::create_parent(path)?;
    let mut file = OpenOptions::new()
        .create(true)
        .truncate(false)
        .write(true)
        .open(path)
        .cannot("open", path)?;
    let started = Instant::now();
    while file.try_lock().is_err() {
        if started.elapsed() > LOCK_TIMEOUT {
            let other = std::fs::read_to_string(path).unwrap_or_default();
            return Ok(LockAttempt::HeldBy(other));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    file.set_len(0).cannot("write", path)?;
    file.write_all(holder.as_bytes()).cannot("write", path)?;
    Ok(LockAttempt::Acquired(file))
}
