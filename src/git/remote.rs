//! Runs the commands that talk to a remote, which may hang.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::command::{Git, GitOutput, cannot_run};
use crate::util::error::{Error, ErrorKind, Result};

/// The answer of a remote that could be reached.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RemoteOutcome {
    Done,
    /// A push with `--force-with-lease` was refused, because someone else has moved the ref.
    StaleLease,
}

impl Git {
    /// Runs a fetch or a push, and kills it if it takes longer than `timeout`.
    pub fn run_remote(&self, timeout: Duration, arguments: &[&str]) -> Result<RemoteOutcome> {
        let command = arguments[0];
        let running = self
            .expression(arguments)
            .stdin_null()
            .stdout_null()
            .stderr_capture()
            .unchecked()
            .start()
            .map_err(|error| cannot_run(command, &error))?;
        let group = running
            .pids()
            .first()
            .and_then(|pid| Pid::from_raw(*pid as i32));
        let Ok(Some(output)) = running.wait_timeout(timeout) else {
            if let Some(group) = group {
                // This fails if the command has just ended by itself.
                let _ = kill_process_group(group, Signal::KILL);
            }
            let message = format!("`git {command}` did not finish in {} s", timeout.as_secs());
            return Err(Error::new(ErrorKind::Git, message));
        };
        let finished = GitOutput {
            command,
            output: output.clone(),
        };
        if finished.failed_with("stale info") {
            return Ok(RemoteOutcome::StaleLease);
        }
        finished.into_stdout()?;
        Ok(RemoteOutcome::Done)
    }
}
