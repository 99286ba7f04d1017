//! Which run a live session works for.
//!
//! The binding is kept by session id in the user's state folder, so it does not matter which
//! folder the session is in when a hook fires.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lifecycle::RunStatus;
use super::snapshot::RunSnapshot;
use crate::journal::RunFolder;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;
use crate::util::ids::SessionId;

/// The variables in which each kind of session gives its id to the commands that it runs.
const SESSION_ID_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID"];

pub fn hooks_are_disabled() -> bool {
    std::env::var_os("LOOP_DISABLE").is_some_and(|value| value == "1")
}

/// The content of a session's file.
#[derive(Serialize, Deserialize)]
struct SessionBinding {
    /// The run's folder.
    run: PathBuf,
    /// The time of the latest record that the session has been told about.
    #[serde(rename = "heard")]
    told_up_to: Option<Timestamp>,
}

impl SessionId {
    /// Returns the session from whose shell this command was started.
    pub fn of_caller() -> Result<Self> {
        let refusal =
            |message| Error::new(ErrorKind::Usage, message).hint("Leave it out to run headless.");
        if hooks_are_disabled() {
            return Err(refusal(
                "--in-session needs the plugin's hooks, and LOOP_DISABLE=1 turns them off",
            ));
        }
        SESSION_ID_VARIABLES
            .into_iter()
            .find_map(|name| Self::parse(&std::env::var(name).ok()?))
            .ok_or_else(|| {
                refusal("--in-session works only from the shell of a Claude Code or Codex session")
            })
    }

    fn file(&self) -> Result<PathBuf> {
        let folder = files::user_folder("XDG_STATE_HOME", ".local/state").ok_or_else(|| {
            Error::new(ErrorKind::Usage, "there is no home folder")
                .hint("Set HOME or XDG_STATE_HOME.")
        })?;
        Ok(folder.join(format!("sessions/{self}.json")))
    }

    fn read_binding(&self) -> Option<SessionBinding> {
        let bytes = std::fs::read(self.file().ok()?).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    fn write_binding(&self, folder: &RunFolder, told_up_to: Option<Timestamp>) -> Result<()> {
        let run = folder.path().to_owned();
        let json = serde_json::to_vec(&SessionBinding { run, told_up_to }).unwrap_or_default();
        files::write_atomic(&self.file()?, json)
    }

    /// Returns the run that the session was last bound to. Only that run's journal says whether
    /// it still has this session as its worker.
    pub fn bound_run(&self) -> Option<RunFolder> {
        let folder = RunFolder::at(self.read_binding()?.run);
        folder.has_journal().then_some(folder)
    }

    /// Fails if the session is the worker of an unfinished run other than `except`.
    pub fn ensure_free(&self, except: &RunFolder) -> Result<()> {
        if let Some(other) = self.bound_run()
            && other != *except
            && let Ok((snapshot, status)) = RunSnapshot::with_status(&other)
            && snapshot.session.as_ref() == Some(self)
            && matches!(status, RunStatus::Running | RunStatus::Waiting)
        {
            let id = other.id();
            let message = format!("this session already works for run {id}");
            return Err(Error::new(ErrorKind::Busy, message).hint(format!(
                "Finish that, or leave it with `loopcraft stop {id}`."
            )));
        }
        Ok(())
    }

    pub fn bind(&self, folder: &RunFolder) -> Result<()> {
        self.write_binding(folder, None)
    }

    /// Returns whether the session has been told where the run now stands.
    pub fn was_told(&self, snapshot: &RunSnapshot) -> bool {
        self.read_binding()
            .is_some_and(|binding| binding.told_up_to == Some(snapshot.updated))
    }

    /// Records that the session has been told where the run now stands. A run that is done has no
    /// more to tell, so the session is unbound.
    pub fn record_told(&self, folder: &RunFolder, snapshot: &RunSnapshot) -> Result<()> {
        if snapshot.status(false) == RunStatus::Done {
            self.unbind()
        } else {
            self.write_binding(folder, Some(snapshot.updated))
        }
    }

    pub fn unbind(&self) -> Result<()> {
        files::remove_if_present(&self.file()?)
    }
}
