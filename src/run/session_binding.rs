//! Which run a live session works for. It is kept by session id, so no folder that the session wanders into matters.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunSnapshot, RunStatus};
use crate::journal::RunFolder;
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::util::ids::SessionId;

pub fn hooks_are_disabled() -> bool {
    std::env::var_os("LOOP_DISABLE").is_some_and(|value| value == "1")
}

#[derive(Serialize, Deserialize)]
struct Binding {
    run: PathBuf,
    /// When the run last changed, as of the last thing that the session was told.
    heard: Option<Timestamp>,
}

impl SessionId {
    /// The session whose shell this command runs in.
    pub fn of_caller() -> Result<Self> {
        if hooks_are_disabled() {
            return Err(Error::untyped(
                "--in-session needs the plugin's hooks, and LOOP_DISABLE=1 silences them",
            )
            .hint("Leave it out to run headless."));
        }
        let found = ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID"]
            .into_iter()
            .find_map(|name| Self::parse(&std::env::var(name).ok()?));
        found.ok_or_else(|| {
            Error::untyped(
                "--in-session works only from the shell of a Claude Code or Codex session",
            )
            .hint("Leave it out to run headless.")
        })
    }

    fn file(&self) -> Result<PathBuf> {
        let folder = files::user_folder("XDG_STATE_HOME", ".local/state").ok_or_else(|| {
            Error::untyped("there is no home folder").hint("Set HOME or XDG_STATE_HOME.")
        })?;
        Ok(folder.join(format!("sessions/{self}.json")))
    }

    fn binding(&self) -> Option<Binding> {
        serde_json::from_slice(&std::fs::read(self.file().ok()?).ok()?).ok()
    }

    /// The run's own journal says whether it still wants this session.
    pub fn run(&self) -> Option<RunFolder> {
        self.binding()
            .map(|binding| RunFolder::at(binding.run))
            .filter(|folder| folder.journal().exists())
    }

    fn write(&self, folder: &RunFolder, heard: Option<Timestamp>) -> Result<()> {
        files::write_atomic(
            &self.file()?,
            serde_json::to_vec(&Binding {
                run: folder.path().to_owned(),
                heard,
            })
            .unwrap_or_default(),
        )
    }

    /// Refuses while the session is the worker of another run.
    pub fn ensure_free(&self, except: &RunFolder) -> Result<()> {
        let is_busy = |(ledger, status): (RunSnapshot, RunStatus)| {
            ledger.session.as_ref() == Some(self)
                && matches!(status, RunStatus::Running | RunStatus::Waiting)
        };
        self.run()
            .filter(|other| other != except && RunSnapshot::with_status(other).is_ok_and(is_busy))
            .map_or(Ok(()), |other| {
                Err(
                    Error::untyped(format!("this session already works for run {}", other.id()))
                        .hint(format!(
                            "Finish that, or leave it with `loopcraft stop {}`.",
                            other.id()
                        )),
                )
            })
    }

    pub fn bind(&self, folder: &RunFolder) -> Result<()> {
        self.write(folder, None)
    }

    pub fn has_heard(&self, ledger: &RunSnapshot) -> bool {
        self.binding()
            .is_some_and(|binding| binding.heard == Some(ledger.updated))
    }

    /// Notes that the session has been told where the run now stands.
    pub fn hear(&self, folder: &RunFolder, ledger: &RunSnapshot) -> Result<()> {
        if ledger.status(false) == RunStatus::Done {
            self.release()
        } else {
            self.write(folder, Some(ledger.updated))
        }
    }

    pub fn release(&self) -> Result<()> {
        files::remove_if_present(&self.file()?)
    }
}
