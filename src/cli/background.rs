//! The hidden commands, with which loopcraft starts itself in the background.

use std::path::Path;

use super::exit::Exit;
use super::worker::connect_fleet;
use crate::engine::{self, ResumeRequest};
use crate::journal::RunFolder;
use crate::process;
use crate::util::error::{Error, IoContext, Result};
use crate::util::secrets;
use crate::view::watch::{self, Verbosity};

/// Runs an engine, and saves its error in the run's folder for the process that waits for it.
pub fn recording_error(folder: &RunFolder, engine: impl FnOnce() -> Result<Exit>) -> Result<Exit> {
    engine().inspect_err(|error| {
        folder.record_engine_error(&Error {
            kind: error.kind,
            message: secrets::mask(&error.message),
            hint: error.hint.as_deref().map(secrets::mask),
        })
    })
}

/// Runs the engine of an item that has a worktree of its own.
pub fn run_item(folder: &RunFolder) -> Result<Exit> {
    recording_error(folder, || {
        engine::run_item_process(folder)?;
        Ok(Exit::Done)
    })
}

/// Runs the engine that a session's Stop hook starts. `reply_file` holds the session's reply.
pub fn run_session_turn(folder: &RunFolder, reply_file: Option<&Path>) -> Result<Exit> {
    recording_error(folder, || {
        let reply = match reply_file {
            Some(file) => Some(std::fs::read_to_string(file).cannot("read", file)?),
            None => None,
        };
        process::catch_signals()?;
        let request = ResumeRequest {
            reply,
            ..ResumeRequest::default()
        };
        let observer = watch::observer(Verbosity::Normal);
        match engine::resume(folder, request, observer, connect_fleet)?.unrecorded {
            Some(error) => Err(error),
            None => Ok(Exit::Done),
        }
    })
}

/// Waits for the run's engine to end, and puts the work tree in order if the engine was killed.
pub fn run_guardian(folder: &RunFolder) -> Result<Exit> {
    if let Some(steps_ended) = process::run_guardian(folder.path()) {
        engine::recover_after_kill(folder, steps_ended)?;
    }
    Ok(Exit::Done)
}
