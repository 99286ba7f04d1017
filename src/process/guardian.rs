//! The guardian: a second process that ends a run's processes if the engine is killed.
//!
//! The engine writes one message per line to the guardian's stdin: the id of a process group to
//! watch, the negated id when that group has ended, and `clear` when the engine exits normally. If
//! the pipe closes without `clear`, the engine has died.

use std::fs::File;
use std::io::{self, BufRead, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use rustix::io::{FdFlags, fcntl_setfd};

use super::self_launch::{SPAWN_LOCK, own_program};
use super::sweep::{POLL_INTERVAL, ProcessOwner};
use crate::util::error::{Error, ErrorKind, IoContext, Result};

/// The hidden subcommand that calls [`run_guardian`].
pub const GUARDIAN_COMMAND: &str = "__guard";
/// The lease. Every step's process inherits a descriptor that locks this file, so the file stays
/// locked for as long as any of them keeps it.
const LEASE_FILE: &str = "steps.lock";
/// The guardian keeps this file locked until it has finished.
const GUARDIAN_LOCK_FILE: &str = "guardian.lock";
/// How long a new engine waits for the previous engine's guardian to finish.
const GUARDIAN_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a new engine waits for the processes of earlier steps to release the lease.
const LEASE_TIMEOUT: Duration = Duration::from_secs(3);
const NORMAL_EXIT_MESSAGE: &str = "clear";

/// The engine's connection to its guardian. Dropping it tells the guardian to exit.
pub(super) struct Guardian {
    /// Only the engine holds this end, so the guardian reads end-of-file when the engine is gone.
    messages: PipeWriter,
    lease: File,
}

impl Guardian {
    /// Starts the guardian, once no process of an earlier engine of this run is left.
    pub fn start(run_folder: &Path, owner: &ProcessOwner) -> Result<Self> {
        let lock_path = run_folder.join(GUARDIAN_LOCK_FILE);
        let is_first_engine = !lock_path.exists();
        let guardian_lock = lock_file(&lock_path, GUARDIAN_TIMEOUT)?;
        if !is_first_engine {
            owner.sweep_run(&[]).finish();
        }
        let lease = lock_file(&run_folder.join(LEASE_FILE), LEASE_TIMEOUT)?;
        let messages =
            spawn_guardian(run_folder, guardian_lock).cannot("start", "the process guardian")?;
        Ok(Self { messages, lease })
    }

    /// Lets the process that `spawn` starts inherit the lease. No other process inherits it.
    pub fn spawn_with_lease<T>(&self, spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let _guard = SPAWN_LOCK.lock();
        fcntl_setfd(&self.lease, FdFlags::empty())?;
        let spawned = spawn();
        fcntl_setfd(&self.lease, FdFlags::CLOEXEC)?;
        spawned
    }

    /// Tells the guardian to end this process group if the engine dies.
    pub fn watch(&self, group: i32) {
        self.send(&group.to_string());
    }

    /// Tells the guardian that this process group has ended.
    pub fn release(&self, group: i32) {
        self.send(&(-group).to_string());
    }

    fn send(&self, message: &str) {
        // This fails if someone killed the guardian. The next resume is still safe then, because it
        // sweeps the run's processes and waits for the lease.
        let _ = (&self.messages).write_all(format!("{message}\n").as_bytes());
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.send(NORMAL_EXIT_MESSAGE);
        }
    }
}

/// Starts the guardian process, and returns the pipe to its stdin.
fn spawn_guardian(run_folder: &Path, guardian_lock: File) -> io::Result<PipeWriter> {
    let (reader, writer) = io::pipe()?;
    // The shell exits at once, so that the guardian is not a child of the engine.
    let script = r#"trap '' INT TERM HUP; exec 3<&0; "$@" <&3 3<&- &"#;
    Command::new("/bin/sh")
        .args(["-c", script, "sh"])
        .arg(own_program()?)
        .arg(GUARDIAN_COMMAND)
        .arg(run_folder)
        .stdin(reader)
        // The guardian holds its lock by having the locked file as its stdout.
        .stdout(guardian_lock)
        .stderr(Stdio::null())
        .process_group(0)
        .status()?;
    Ok(writer)
}

fn lock_file(path: &Path, timeout: Duration) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .cannot("open", path)?;
    let started = Instant::now();
    while file.try_lock().is_err() {
        if started.elapsed() > timeout {
            let message = "a process from an earlier step of this run is still alive";
            let hint = format!("End it first; `lsof {}` names it.", path.display());
            return Err(Error::new(ErrorKind::Busy, message).hint(hint));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(file)
}

/// Does the work of the guardian process, which is to wait until the engine is gone.
///
/// If the engine died, this ends the run's processes and returns the time of the death. If the
/// engine exited normally, it returns `None`.
pub fn run_guardian(run_folder: &Path) -> Option<SystemTime> {
    let mut groups: Vec<i32> = Vec::new();
    for message in io::stdin().lock().lines().map_while(io::Result::ok) {
        match message.parse::<i32>() {
            Ok(group) if group > 0 => groups.push(group),
            Ok(negated) => groups.retain(|group| *group != -negated),
            // The only message that is not a number is the one for a normal exit.
            Err(_) => return None,
        }
    }
    let died_at = SystemTime::now();
    ProcessOwner::of(run_folder).sweep_run(&groups).finish();
    Some(died_at)
}
