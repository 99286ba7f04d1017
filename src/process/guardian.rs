//! The guardian: a second process that ends a run's processes if the engine is killed.
//!
//! The engine writes one message per line to the guardian's stdin: the id of a process group to
//! watch, the negated id when that group has ended, and `clear` when the engine exits normally. If
//! the pipe closes without `clear`, the engine has died.
//!
//! `pkill loopcraft` ends the guardian too. So a shell beside it notes when the steps' processes
//! have ended, which it learns from a pipe that they all inherit.

use std::fs::File;
use std::io::{self, BufRead, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use rustix::io::{FdFlags, fcntl_setfd};

use super::heartbeat;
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
/// The time of this file is the last at which the engine was alive.
const HEARTBEAT_FILE: &str = "heartbeat";
/// The shell adds a line to this file once the engine and the steps' processes have all ended.
const STEPS_ENDED_FILE: &str = "steps-ended";
/// The shell takes up to this long to notice an end that came together with the engine's.
const SAME_MOMENT: Duration = Duration::from_millis(100);
/// How long a new engine waits for the previous engine's guardian to finish.
const GUARDIAN_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a new engine waits for the processes of earlier steps to release the lease.
const LEASE_TIMEOUT: Duration = Duration::from_secs(3);
const NORMAL_EXIT_MESSAGE: &str = "clear";

/// When an earlier engine of the run was last known to be alive.
#[derive(Debug, Clone, Copy)]
pub struct LastSeen {
    pub engine: SystemTime,
    /// The time until which a step's process lived on without the engine, if one did.
    pub step: Option<SystemTime>,
}

/// The engine's connection to its guardian. Dropping it tells the guardian to exit.
pub(super) struct Guardian {
    /// Only the engine holds this end, so the guardian reads end-of-file when the engine is gone.
    messages: PipeWriter,
    lease: File,
    /// The steps' processes hold this end too.
    steps_alive: PipeWriter,
    heartbeat_file: PathBuf,
    pub last_seen: Option<LastSeen>,
}

impl Guardian {
    /// Starts the guardian, once no process of an earlier engine of this run is left.
    pub fn start(run_folder: &Path, owner: &ProcessOwner) -> Result<Self> {
        let lock_path = run_folder.join(GUARDIAN_LOCK_FILE);
        let is_first_engine = !lock_path.exists();
        let guardian_lock = lock_file(&lock_path, GUARDIAN_TIMEOUT)?;
        let had_survivors = !is_first_engine && owner.sweep_run(&[]).finish();
        let lease = lock_file(&run_folder.join(LEASE_FILE), LEASE_TIMEOUT)?;
        let last_seen = read_last_seen(run_folder, had_survivors);
        let [messages, steps_alive] =
            spawn_guardian(run_folder, guardian_lock).cannot("start", "the process guardian")?;
        Ok(Self {
            messages,
            lease,
            steps_alive,
            heartbeat_file: run_folder.join(HEARTBEAT_FILE),
            last_seen,
        })
    }

    /// Starts to record that this engine is alive, in place of what is known of the last one.
    pub fn start_heartbeat(&self) -> Result<()> {
        let file = File::create(&self.heartbeat_file).cannot("write", &self.heartbeat_file)?;
        // This fails if someone killed the shell, which then has nothing to note.
        let _ = (&self.steps_alive).write_all(b"\n");
        heartbeat::mark_time_in(file);
        Ok(())
    }

    /// Lets the process that `spawn` starts inherit the lease. No other process inherits it.
    pub fn spawn_with_lease<T>(&self, spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let _guard = SPAWN_LOCK.lock();
        let set_flags = |flags| {
            fcntl_setfd(&self.lease, flags)?;
            fcntl_setfd(&self.steps_alive, flags)
        };
        set_flags(FdFlags::empty())?;
        let spawned = spawn();
        set_flags(FdFlags::CLOEXEC)?;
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

fn read_last_seen(run_folder: &Path, had_survivors: bool) -> Option<LastSeen> {
    let metadata = |name: &str| run_folder.join(name).metadata().ok();
    let engine = metadata(HEARTBEAT_FILE)?.modified().ok()?;
    let step = if had_survivors {
        Some(SystemTime::now())
    } else {
        let noted = metadata(STEPS_ENDED_FILE).and_then(|found| found.modified().ok());
        noted.filter(|ended| *ended > engine + SAME_MOMENT)
    };
    Some(LastSeen { engine, step })
}

/// Starts the guardian process and the shell beside it, and returns the pipe to each.
fn spawn_guardian(run_folder: &Path, guardian_lock: File) -> io::Result<[PipeWriter; 2]> {
    let (messages_reader, messages) = io::pipe()?;
    let (steps_reader, steps_alive) = io::pipe()?;
    // The first shell exits at once, so that neither process is a child of the engine. The second
    // gets its pipe as stderr, and notes nothing unless the engine has written a line to it.
    let script = r#"trap '' INT TERM HUP; exec 3<&0 4<&2 2>/dev/null
        "$@" <&3 3<&- 4<&- &
        exec 3<&- >>"$STEPS_ENDED"
        /bin/sh -c 'read -r _ || exit; while read -r _; do :; done; echo' <&4 &"#;
    Command::new("/bin/sh")
        .args(["-c", script, "sh"])
        .arg(own_program()?)
        .arg(GUARDIAN_COMMAND)
        .arg(run_folder)
        .env("STEPS_ENDED", run_folder.join(STEPS_ENDED_FILE))
        .stdin(messages_reader)
        // The guardian holds its lock by having the locked file as its stdout.
        .stdout(guardian_lock)
        .stderr(OwnedFd::from(steps_reader))
        .process_group(0)
        .status()?;
    Ok([messages, steps_alive])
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
/// If the engine died, this ends the run's processes and returns the time of their end. If the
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
    ProcessOwner::of(run_folder).sweep_run(&groups).finish();
    Some(SystemTime::now())
}
