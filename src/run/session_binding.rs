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
    /// The time of the latest pause or ending that the session's model has been told about.
    #[serde(default)]
    model_told_up_to: Option<Timestamp>,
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
        Self::of_shell().ok_or_else(|| {
            refusal("--in-session works only from the shell of a Claude Code or Codex session")
        })
    }

    /// Is like [`Self::of_caller`], whether or not the hooks are on.
    pub fn of_shell() -> Option<Self> {
        SESSION_ID_VARIABLES
            .into_iter()
            .find_map(|name| Self::parse(&std::env::var(name).ok()?))
    }

    /// Returns the path of one of the session's files in the user's state folder.
    pub fn state_file(&self, extension: &str) -> Result<PathBuf> {
        let folder = files::user_folder("XDG_STATE_HOME", ".local/state").ok_or_else(|| {
            Error::new(ErrorKind::Usage, "there is no home folder")
                .hint("Set HOME or XDG_STATE_HOME.")
        })?;
        Ok(folder.join(format!("sessions/{self}.{extension}")))
    }

    fn file(&self) -> Result<PathBuf> {
        self.state_file("json")
    }

    fn read_binding(&self) -> Option<SessionBinding> {
        let bytes = std::fs::read(self.file().ok()?).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    fn write_binding(&self, binding: &SessionBinding) -> Result<()> {
        let json = serde_json::to_vec(binding).unwrap_or_default();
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
        self.write_binding(&SessionBinding {
            run: folder.path().to_owned(),
            told_up_to: None,
            model_told_up_to: None,
        })
    }

    /// Returns the time of the latest record that the session has been told about. A resume makes
    /// this unknown.
    pub fn told_up_to(&self) -> Option<Timestamp> {
        self.read_binding()?.told_up_to
    }

    /// Returns whether the session has been told where the run now stands.
    pub fn was_told(&self, snapshot: &RunSnapshot) -> bool {
        self.told_up_to() == Some(snapshot.updated)
    }

    /// Records that the model is being told why the run has stopped. Returns whether that is news.
    pub fn record_model_told(&self, snapshot: &RunSnapshot) -> Result<bool> {
        let Some(mut binding) = self.read_binding() else {
            return Ok(false);
        };
        let earlier = binding.model_told_up_to.replace(snapshot.updated);
        self.write_binding(&binding)?;
        Ok(earlier != Some(snapshot.updated))
    }

    /// Records that the session has been told where the run now stands. A run that is done has no
    /// more to tell, so the session is unbound.
    pub fn record_told(&self, folder: &RunFolder, snapshot: &RunSnapshot) -> Result<()> {
        if snapshot.status(false) == RunStatus::Done {
            self.unbind()
        } else {
            self.write_binding(&SessionBinding {
                run: folder.path().to_owned(),
                told_up_to: Some(snapshot.updated),
                model_told_up_to: self.read_binding().and_then(|old| old.model_told_up_to),
            })
        }
    }

    pub fn unbind(&self) -> Result<()> {
        files::remove_if_present(&self.file()?)
    }
}
