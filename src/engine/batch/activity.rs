//! Stops a run's clock for as long as all of its running items only wait.

use std::sync::{Mutex, PoisonError};

use crate::engine::recorder::Recorder;
use crate::journal::RunEvent;

/// Counts the running items that are not in a wait, plus one while the batch itself is at work.
pub struct BusyCount<'a> {
    top: &'a Recorder,
    count: Mutex<usize>,
}

impl<'a> BusyCount<'a> {
    /// Starts with the batch itself at work.
    pub fn new(top: &'a Recorder) -> Self {
        Self {
            top,
            count: Mutex::new(1),
        }
    }

    pub fn increase(&self) {
        let mut count = self.count.lock().unwrap_or_else(PoisonError::into_inner);
        *count += 1;
        if *count == 1 {
            self.record(RunEvent::WaitEnded);
        }
    }

    pub fn decrease(&self) {
        let mut count = self.count.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            let reason = "waiting, as all of its running items are".into();
            self.record(RunEvent::WaitBegan { step: None, reason });
        }
    }

    fn record(&self, event: RunEvent) {
        // If the journal cannot be written, the next step finds that out.
        let _ = self.top.record(event);
    }
}
