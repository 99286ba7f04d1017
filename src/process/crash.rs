//! Lets the tests kill the engine at an exact write. Compiled out of release builds.

/// The engine dies here if this is the `LOOPCRAFT_TEST_CRASH_AT`th such point that it has passed.
pub fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::sync::LazyLock;
        use std::sync::atomic::{AtomicU64, Ordering};

        static CHOSEN: LazyLock<Option<u64>> = LazyLock::new(|| {
            let is_guardian = std::env::args_os()
                .nth(1)
                .is_some_and(|command| command == crate::process::GUARD_COMMAND);
            std::env::var("LOOPCRAFT_TEST_CRASH_AT")
                .ok()?
                .parse()
                .ok()
                .filter(|_| !is_guardian)
        });
        static PASSED: AtomicU64 = AtomicU64::new(0);
        if *CHOSEN == Some(PASSED.fetch_add(1, Ordering::Relaxed) + 1) {
            let _ = rustix::process::kill_process(
                rustix::process::getpid(),
                rustix::process::Signal::KILL,
            );
        }
    }
}
