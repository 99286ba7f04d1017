//! Lets the gates of parallel items run side by side, or one of them run alone.
//!
//! Each item has its own process, so this goes through file locks. A gate holds a shared or an
//! exclusive lock on one file while it runs. It takes that lock while it holds another, so that a
//! gate which waits to be alone keeps new ones from starting.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::steps::context::StepContext;
use crate::steps::halt::OrHalt;
use crate::util::error::{IoContext, Result};
use crate::util::files;

const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Whether other gates may run at the same time as this one.
#[derive(Clone, Copy, PartialEq)]
pub enum Concurrency {
    BesideOthers,
    Alone,
}

/// The right to run a gate. Dropping it gives it up.
pub struct GateTurn {
    _running: File,
    /// This file holds the `token` of the gate that started last.
    entry_file: PathBuf,
    token: String,
    has_found_others: bool,
}

impl GateTurn {
    /// Waits for the gate's turn. Returns `None` at once in a run that is not a parallel item.
    pub fn wait(context: &StepContext, concurrency: Concurrency) -> OrHalt<Option<Self>> {
        if context.host.run_context().slot == 0 {
            return Ok(None);
        }
        let entry_file = context.store.file("locks/gates-entry");
        let running_file = context.store.file("locks/gates-running");
        let entry = open(&entry_file)?;
        let running = open(&running_file)?;
        wait_for_lock(context, &entry, &entry_file)?;
        let mut has_found_others = false;
        match concurrency {
            Concurrency::Alone => wait_for_lock(context, &running, &running_file)?,
            Concurrency::BesideOthers => {
                has_found_others = !try_lock(&running, &running_file)?;
                running.unlock().cannot("unlock", &running_file)?;
                wait_until(context, || {
                    is_taken(running.try_lock_shared(), &running_file)
                })?;
            }
        }
        let token = fastrand::u64(..).to_string();
        std::fs::write(&entry_file, &token).cannot("write", &entry_file)?;
        Ok(Some(Self {
            _running: running,
            entry_file,
            token,
            has_found_others,
        }))
    }

    /// Returns whether another gate has run at any time during this turn.
    pub fn was_shared(&self) -> bool {
        let latest = std::fs::read_to_string(&self.entry_file).unwrap_or_default();
        self.has_found_others || latest != self.token
    }
}

fn open(path: &Path) -> Result<File> {
    files::create_parent(path)?;
    let file = File::options().create(true).append(true).open(path);
    file.cannot("open", path)
}

fn try_lock(file: &File, path: &Path) -> Result<bool> {
    is_taken(file.try_lock(), path)
}

fn is_taken(attempt: std::result::Result<(), TryLockError>, path: &Path) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).cannot("lock", path),
    }
}

fn wait_for_lock(context: &StepContext, file: &File, path: &Path) -> OrHalt<()> {
    wait_until(context, || try_lock(file, path))
}

fn wait_until(context: &StepContext, has_lock: impl Fn() -> Result<bool>) -> OrHalt<()> {
    while !has_lock()? {
        context.host.check_for_stop()?;
        std::thread::sleep(RETRY_INTERVAL);
    }
    Ok(())
}
