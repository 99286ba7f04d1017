//! A second process that outlives a killed engine just long enough to end the run's processes.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use rustix::io::{FdFlags, fcntl_setfd};

use super::sweep::{Owner, POLL};
use crate::util::error::{Error, IoContext, Result};

/// The hidden subcommand that runs `stand_guard`.
pub const GUARD_COMMAND: &str = "__guard";
/// Locked for as long as any step's process keeps the descriptor it inherited.
const LEASE_FILE: &str = "steps.lock";
/// Locked by the guardian until it has finished.
const POST_FILE: &str = "guardian.lock";
const GUARDIAN_WAIT: Duration = Duration::from_secs(60);
const SURVIVOR_WAIT: Duration = Duration::from_secs(3);
const ALL_CLEAR: &str = "clear";

pub struct Guardian {
    /// Only the engine holds this end, so the guardian reads end-of-file when the engine is gone.
    orders: PipeWriter,
    lease: File,
}

impl Guardian {
    pub fn post(run_folder: &Path, owner: &Owner) -> Result<Self> {
        let is_first_engine = !run_folder.join(POST_FILE).exists();
        let post = lock(&run_folder.join(POST_FILE), GUARDIAN_WAIT)?;
        if !is_first_engine {
            owner.sweep(&[], None).finish();
        }
        let lease = lock(&run_folder.join(LEASE_FILE), SURVIVOR_WAIT)?;
        let start = || -> std::io::Result<PipeWriter> {
            let (reader, orders) = std::io::pipe()?;
            // Through a shell that exits at once, so that the guardian is not our child. Its stdout holds the lock.
            let script = r#"trap '' INT TERM HUP; exec 3<&0; "$@" <&3 3<&- &"#;
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", script, "sh"])
                .arg(super::own_program()?)
                .arg(GUARD_COMMAND)
                .arg(run_folder);
            shell
                .stdin(reader)
                .stdout(post)
                .stderr(Stdio::null())
                .process_group(0)
                .status()?;
            Ok(orders)
        };
        Ok(Self {
            orders: start().cannot("start", "the process guardian")?,
            lease,
        })
    }

    /// Lets the process that `spawn` starts, and no other, inherit the lease.
    pub fn holding_lease<T>(
        &self,
        spawn: impl FnOnce() -> std::io::Result<T>,
    ) -> std::io::Result<T> {
        let _alone = super::SPAWNING.lock();
        fcntl_setfd(&self.lease, FdFlags::empty())?;
        let spawned = spawn();
        fcntl_setfd(&self.lease, FdFlags::CLOEXEC)?;
        spawned
    }

    pub fn watch(&self, group: i32) {
        self.tell(&group.to_string());
    }

    pub fn release(&self, group: i32) {
        self.tell(&(-group).to_string());
    }

    fn tell(&self, order: &str) {
        // If someone killed the guardian, the sweep and the lease at the next resume still hold.
        let _ = (&self.orders).write_all(format!("{order}\n").as_bytes());
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.tell(ALL_CLEAR);
        }
    }
}

fn lock(path: &Path, patience: Duration) -> Result<File> {
    let file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .cannot("open", path)?;
    let started = Instant::now();
    while file.try_lock().is_err() {
        if started.elapsed() > patience {
            let hint = format!("End it first; `lsof {}` names it.", path.display());
            return Err(Error::untyped(
                "a process from an earlier step of this run is still alive",
            )
            .hint(hint));
        }
        std::thread::sleep(POLL);
    }
    Ok(file)
}

/// Waits for the engine to go. If it died, ends its processes and says when that was.
pub fn stand_guard(run_folder: &Path) -> Option<SystemTime> {
    let mut groups: Vec<i32> = Vec::new();
    for order in std::io::stdin()
        .lock()
        .lines()
        .map_while(std::result::Result::ok)
    {
        match order.parse::<i32>() {
            Ok(group) if group > 0 => groups.push(group),
            Ok(released) => groups.retain(|group| *group != -released),
            Err(_) => return None,
        }
    }
    let died = SystemTime::now();
    Owner::of(run_folder).sweep(&groups, None).finish();
    Some(died)
}
