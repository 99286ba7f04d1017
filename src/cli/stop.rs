//! `loopcraft stop`.

use std::time::Duration;

use clap::Args;
use rustix::process::{Pid, Signal, kill_process};

use super::Exit;
use super::select::select;
use crate::engine::{self, ResumeRequest};
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::Result;
use crate::util::files;
use crate::view::summary::Summary;
use crate::{process, view};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Stop {
    /// An id, the start of one, or a name [default: the latest that is running]
    run: Option<String>,
    /// End the current step too; it runs again on resume
    #[arg(long)]
    now: bool,
    /// Print the run's status as JSON
    #[arg(long)]
    json: bool,
}

impl Stop {
    pub fn execute(self) -> Result<Exit> {
        let folder = select(&Project::here()?, self.run.as_deref(), |ledger, status| {
            status == RunStatus::Running || ledger.handover.is_some()
        })?;
        match folder.engine() {
            None if RunSnapshot::read(&folder)?.handover.is_some() => {
                engine::resume(
                    &folder,
                    ResumeRequest {
                        then_pause: true,
                        ..ResumeRequest::default()
                    },
                    view::watch::observer(view::watch::Volume::Normal),
                    super::worker::hire,
                )?;
            }
            None => view::err(format!("run {} is not running", folder.id())),
            Some(engine) => {
                files::write(&folder.stop_request(), "")?;
                // The lock is held, so this id is still the engine's.
                match Pid::from_raw(engine.max(0))
                    .filter(|_| self.now)
                    .map(|pid| kill_process(pid, Signal::TERM))
                {
                    Some(Ok(())) => drop(process::nap(PATIENCE, || folder.engine().is_none())),
                    _ => view::err(format!(
                        "run {} will pause after its current step",
                        folder.id()
                    )),
                }
            }
        }
        super::status::print(&Summary::read(&folder)?, self.json);
        Ok(Exit::Done)
    }
}
