//! INT, TERM and HUP ask the engine to end its step and pause.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::util::error::{IoContext, Result};

static RECEIVED: LazyLock<watch::Sender<Option<i32>>> = LazyLock::new(|| watch::Sender::new(None));

pub fn catch_signals() -> Result<()> {
    let listen = || -> std::io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let entered = runtime.enter();
        // Under `nohup` a hang-up is meant to be ignored. A file size limit must fail the write, not end the engine.
        for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ]
            .into_iter()
            .filter(|number| *number != libc::SIGHUP || !is_ignored(*number))
        {
            let mut stream = signal(SignalKind::from_raw(number))?;
            runtime.spawn(async move {
                while stream.recv().await.is_some() && number != libc::SIGXFSZ {
                    RECEIVED.send_replace(Some(number));
                }
            });
        }
        drop(entered);
        std::thread::Builder::new()
            .spawn(move || runtime.block_on(std::future::pending::<()>()))
            .map(drop)
    };
    listen().cannot("catch", "signals")
}

fn is_ignored(number: i32) -> bool {
    // SAFETY: with no new action given, `sigaction` only fills in the zeroed struct.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// As if TERM had been received.
pub fn interrupt() {
    RECEIVED.send_replace(Some(libc::SIGTERM));
}

/// The signal received so far, if any.
pub fn interruption() -> Option<i32> {
    *RECEIVED.borrow()
}

pub(super) async fn interrupted() -> i32 {
    RECEIVED
        .subscribe()
        .wait_for(Option::is_some)
        .await
        .ok()
        .and_then(|signal| *signal)
        .unwrap_or(libc::SIGTERM)
}

/// Sleeps by the wall clock, which goes on while a laptop is shut. Returns early, with `false`, on a signal or once `wake` holds.
pub fn nap(duration: Duration, wake: impl Fn() -> bool) -> bool {
    let until = std::time::SystemTime::now() + duration;
    while let Ok(left) = until.duration_since(std::time::SystemTime::now()) {
        if interruption().is_some() || wake() {
            return false;
        }
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    true
}
