//! Catching SIGINT, SIGTERM and SIGHUP, which ask the engine to end its step and pause.

use std::io;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::util::change_counter::ChangeGuard;
use crate::util::error::{IoContext, Result};

/// How often a sleep checks whether it should end early.
const WAKE_INTERVAL: Duration = Duration::from_millis(100);

/// The latest signal that this process has received.
static RECEIVED: LazyLock<watch::Sender<Option<i32>>> = LazyLock::new(|| watch::Sender::new(None));

/// Makes signals set [`received_signal`] from now on, where they would have ended the process.
pub fn catch_signals() -> Result<()> {
    start_listening().cannot("catch", "signals")
}

fn start_listening() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let entered = runtime.enter();
    for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ] {
        // Under `nohup`, a hang-up is meant to be ignored.
        if number == libc::SIGHUP && is_ignored(number) {
            continue;
        }
        let mut stream = signal(SignalKind::from_raw(number))?;
        runtime.spawn(async move {
            // SIGXFSZ is caught but not recorded. A write beyond the file size limit then fails
            // with an error, and does not end the engine.
            while stream.recv().await.is_some() && number != libc::SIGXFSZ {
                RECEIVED.send_replace(Some(number));
            }
        });
    }
    drop(entered);
    std::thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(())
}

fn is_ignored(number: i32) -> bool {
    // SAFETY: with no new action given, `sigaction` only fills in the zeroed struct.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes this process behave as if it had received SIGTERM.
pub fn request_termination() {
    RECEIVED.send_replace(Some(libc::SIGTERM));
}

/// Returns the latest signal that this process has received, if there was one.
pub fn received_signal() -> Option<i32> {
    *RECEIVED.borrow()
}

/// Waits until a signal has been received, and returns its number.
pub(super) async fn wait_for_signal() -> i32 {
    let mut receiver = RECEIVED.subscribe();
    let received = receiver.wait_for(Option::is_some).await.ok();
    received.and_then(|signal| *signal).unwrap_or(libc::SIGTERM)
}

/// Sleeps for `duration` and returns `true`. Returns `false` as soon as a signal has been received
/// or `should_wake` returns `true`.
///
/// The time is measured by the wall clock, which keeps running while a laptop is suspended.
pub fn sleep_interruptibly(duration: Duration, should_wake: impl Fn() -> bool) -> bool {
    let _change = ChangeGuard::for_any_file();
    let deadline = SystemTime::now() + duration;
    while let Ok(remaining) = deadline.duration_since(SystemTime::now()) {
        if received_signal().is_some() || should_wake() {
            return false;
        }
        std::thread::sleep(remaining.min(WAKE_INTERVAL));
    }
    true
}
