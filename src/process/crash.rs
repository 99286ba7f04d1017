//! Lets the tests kill the engine at an exact write. Release builds contain none of this.

/// Marks a place where a test may kill the engine.
///
/// With `LOOPCRAFT_TEST_CRASH_AT=N`, the process kills itself at the Nth crash point that it
/// reaches. The guardian inherits the variable, and ignores it.
pub fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::sync::LazyLock;
        use std::sync::atomic::{AtomicU64, Ordering};

        use rustix::process::{Signal, getpid, kill_process};

        use super::guardian::GUARDIAN_COMMAND;

        static CRASH_AT: LazyLock<Option<u64>> = LazyLock::new(|| {
            let subcommand = std::env::args_os().nth(1);
            if subcommand.is_some_and(|name| name == GUARDIAN_COMMAND) {
                return None;
            }
            std::env::var("LOOPCRAFT_TEST_CRASH_AT").ok()?.parse().ok()
        });
        static POINTS_REACHED: AtomicU64 = AtomicU64::new(0);

        let number = POINTS_REACHED.fetch_add(1, Ordering::Relaxed) + 1;
        if *CRASH_AT == Some(number) {
            let _ = kill_process(getpid(), Signal::KILL);
        }
    }
}
