//! A thread that ticks for as long as the engine is awake.
//!
//! A long gap between two ticks is time asleep. Each tick also sets the time of a file, which tells
//! the next engine when this one died, even if every process died with it.

use std::fs::File;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crate::util::error::{IoContext, Result};

/// What a step changes in its last interval is taken for the user's, so the interval is short.
const INTERVAL: Duration = Duration::from_millis(10);
/// A busy machine can delay a tick, but not by this much.
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

static CLOCK: Mutex<Option<AwakeClock>> = Mutex::new(None);
static MARKED_FILE: OnceLock<File> = OnceLock::new();

struct AwakeClock {
    last_tick: Instant,
    last_wall_time: SystemTime,
    /// The time asleep by the wall clock, since it was last taken.
    asleep: Duration,
    /// The total time asleep by the clock of time-outs, which itself stops in some kinds of sleep.
    frozen: Duration,
}

/// Starts the thread, which runs until the process ends. A second call does nothing.
pub(super) fn start() -> Result<()> {
    let mut clock = lock_clock();
    if clock.is_some() {
        return Ok(());
    }
    *clock = Some(AwakeClock {
        last_tick: Instant::now(),
        last_wall_time: SystemTime::now(),
        asleep: Duration::ZERO,
        frozen: Duration::ZERO,
    });
    let keep_beating = || {
        loop {
            std::thread::sleep(INTERVAL);
            tick(|_| ());
            mark_time();
        }
    };
    let thread = std::thread::Builder::new().spawn(keep_beating);
    thread.map(drop).cannot("start", "a thread")
}

/// Makes each tick from now on set the time of `file`.
pub(super) fn mark_time_in(file: File) {
    MARKED_FILE.get_or_init(|| file);
    mark_time();
}

fn mark_time() {
    if let Some(file) = MARKED_FILE.get() {
        // Without this time, the next engine goes by the journal alone.
        let _ = file.set_modified(SystemTime::now());
    }
}

/// Returns how long this process has been suspended or stopped since the last call.
pub fn take_time_asleep() -> Duration {
    tick(|clock| std::mem::take(&mut clock.asleep))
}

/// Returns the total time that time-outs have counted while this process was stopped.
pub(super) fn time_frozen() -> Duration {
    tick(|clock| clock.frozen)
}

/// Every reader ticks too, since after a sleep it may wake before the thread does.
fn tick<T: Default>(read: impl FnOnce(&mut AwakeClock) -> T) -> T {
    let mut clock = lock_clock();
    let Some(clock) = clock.as_mut() else {
        return T::default();
    };
    let gap = clock.last_tick.elapsed();
    let wall_gap = clock.last_wall_time.elapsed().unwrap_or_default();
    clock.last_tick = Instant::now();
    clock.last_wall_time = SystemTime::now();
    if gap > SHORTEST_SLEEP {
        clock.frozen += gap;
    }
    if wall_gap > SHORTEST_SLEEP {
        clock.asleep += wall_gap;
    }
    read(clock)
}

fn lock_clock() -> MutexGuard<'static, Option<AwakeClock>> {
    CLOCK.lock().unwrap_or_else(PoisonError::into_inner)
}
