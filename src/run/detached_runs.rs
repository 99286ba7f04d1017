//! The runs that a live session has started in the background, so that it can be told when they stop.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lifecycle::RunStatus;
use super::snapshot::RunSnapshot;
use crate::journal::RunFolder;
use crate::util::error::Result;
use crate::util::files;
use crate::util::ids::SessionId;

const EXTENSION: &str = "detached.json";

/// Who in a session is told something. The hooks reach the two at different times.
#[derive(Clone, Copy)]
pub enum Listener {
    User,
    Model,
}

#[derive(Serialize, Deserialize)]
struct DetachedRun {
    /// The run's folder.
    run: PathBuf,
    /// The time of the run's last record when the user was last told of it.
    user_told_up_to: Option<Timestamp>,
    model_told_up_to: Option<Timestamp>,
}

impl SessionId {
    /// Records that this session has started the run in the background.
    pub fn add_detached_run(&self, folder: &RunFolder) -> Result<()> {
        let mut runs = self.read_detached_runs();
        runs.retain(|known| known.run != folder.path());
        runs.push(DetachedRun {
            run: folder.path().to_owned(),
            user_told_up_to: None,
            model_told_up_to: None,
        });
        self.write_detached_runs(&runs)
    }

    /// Returns the detached runs that have stopped since `listener` was last told of them, and
    /// records that it now has been. A run is forgotten once both know that it is over.
    pub fn take_stopped_runs(&self, listener: Listener) -> Result<Vec<RunFolder>> {
        let mut runs = self.read_detached_runs();
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        let mut stopped = Vec::new();
        runs.retain_mut(|known| {
            let folder = RunFolder::at(known.run.clone());
            let Ok((run, status)) = RunSnapshot::with_status(&folder) else {
                return false;
            };
            if status == RunStatus::Running {
                return true;
            }
            let told_up_to = match listener {
                Listener::User => &mut known.user_told_up_to,
                Listener::Model => &mut known.model_told_up_to,
            };
            if told_up_to.replace(run.updated) != Some(run.updated) {
                stopped.push(folder);
            }
            let is_over = matches!(status, RunStatus::Done | RunStatus::Failed);
            !is_over || known.user_told_up_to != known.model_told_up_to
        });
        self.write_detached_runs(&runs)?;
        Ok(stopped)
    }

    fn read_detached_runs(&self) -> Vec<DetachedRun> {
        let bytes = self
            .state_file(EXTENSION)
            .ok()
            .and_then(|file| std::fs::read(file).ok());
        serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
    }

    fn write_detached_runs(&self, runs: &[DetachedRun]) -> Result<()> {
        let file = self.state_file(EXTENSION)?;
        if runs.is_empty() {
            return files::remove_if_present(&file);
        }
        files::write_atomic(&file, serde_json::to_vec(runs).unwrap_or_default())
    }
}
