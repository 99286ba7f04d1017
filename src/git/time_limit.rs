//! Limits how long git may take. It runs the user's filters and hooks, which may hang.

use std::io;
use std::process::Output;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::process;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind};

/// Git always gets this many seconds, even after the engine was told to stop.
const SHORTEST_LIMIT: u64 = 10;
const SECOND: Duration = Duration::from_secs(1);

static LIMIT_SECONDS: AtomicU64 = AtomicU64::new(3600);

/// Sets how long each git command of this process may take.
pub fn set_time_limit(limit: Duration) {
    LIMIT_SECONDS.store(limit.as_secs().max(SHORTEST_LIMIT), Ordering::Relaxed);
}

fn limit_seconds() -> u64 {
    match process::received_signal() {
        Some(_) => SHORTEST_LIMIT,
        None => LIMIT_SECONDS.load(Ordering::Relaxed),
    }
}

/// Returns git's output, or ends its process group and returns `None` if it takes too long.
pub(super) fn wait(running: duct::Handle) -> io::Result<Option<Output>> {
    // The seconds are counted one by one, so that a machine's sleep counts as only one.
    let mut seconds = 0;
    while seconds < limit_seconds() {
        if running.wait_timeout(SECOND)?.is_some() {
            return running.into_output().map(Some);
        }
        seconds += 1;
    }
    let groups = running.pids().into_iter();
    for group in groups.filter_map(|pid| Pid::from_raw(pid as i32)) {
        // SIGTERM lets git remove its lock files. Either signal fails if the group has just ended.
        let _ = kill_process_group(group, Signal::TERM);
        running.wait_timeout(SECOND)?;
        let _ = kill_process_group(group, Signal::KILL);
    }
    Ok(None)
}

pub(super) fn exceeded(command: &str) -> Error {
    let limit = HumanDuration::seconds(limit_seconds());
    let message = format!("`git {command}` timed out after {limit}");
    Error::new(ErrorKind::Command, message)
        .hint("Look for a filter or a hook that hangs. `timeouts.step` sets the limit.")
}
