//! `loopcraft stop` pauses a run.

use std::time::Duration;

use clap::Args;
use rustix::process::{Pid, Signal, kill_process};

use super::exit::Exit;
use super::select::select_run_preferring;
use super::worker::connect_fleet;
use crate::engine::{self, ResumeRequest};
use crate::journal::RunFolder;
use crate::process;
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::{ErrorKind, Result};
use crate::util::files;
use crate::view::summary::RunSummary;
use crate::view::watch::{self, Verbosity};
use crate::view::{self, OutputFormat};

/// How long `--now` waits for the engine to exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct StopCommand {
    /// An id, the start of one, or a name [default: the latest that is running]
    run: Option<String>,
    /// End the current step too; it runs again on resume
    #[arg(long)]
    now: bool,
    /// Print the run's status as JSON
    #[arg(long)]
    json: bool,
}

impl StopCommand {
    pub fn execute(self) -> Result<Exit> {
        let project = Project::here()?;
        let folder = select_run_preferring(&project, self.run.as_deref(), |run, status| {
            status == RunStatus::Running || holds_session(run)
        })?;
        if let Some(process_id) = folder.engine_pid() {
            self.stop_engine(&folder, process_id)?;
        } else if holds_session(&RunSnapshot::read(&folder)?) {
            pause_without_engine(&folder)?;
        } else {
            view::eprint(format!("run {} is not running", folder.id()));
        }
        RunSummary::read(&folder)?.print(OutputFormat::json_if(self.json));
        Ok(Exit::Done)
    }

    fn stop_engine(&self, folder: &RunFolder, process_id: i32) -> Result<()> {
        files::write(&folder.stop_request(), "")?;
        // The run's lock is held, so the process id still belongs to the engine.
        if self.now
            && let Some(engine) = Pid::from_raw(process_id.max(0))
            && kill_process(engine, Signal::TERM).is_ok()
        {
            process::sleep_interruptibly(EXIT_TIMEOUT, || folder.engine_pid().is_none());
        } else {
            let id = folder.id();
            view::eprint(format!("run {id} will pause after its current step"));
        }
        Ok(())
    }
}

/// Returns whether a session's run expects to go on, so that the session would be told to take it up.
fn holds_session(run: &RunSnapshot) -> bool {
    run.session.is_some() && !run.has_ended() && run.pause_kind() != Some(ErrorKind::Stopped)
}

/// A run that waits for its session has no engine to ask, so this starts one that only pauses it.
fn pause_without_engine(folder: &RunFolder) -> Result<()> {
    let request = ResumeRequest {
        then_pause: true,
        ..ResumeRequest::default()
    };
    let observer = watch::observer(Verbosity::Normal);
    engine::resume(folder, request, observer, connect_fleet)?;
    Ok(())
}
