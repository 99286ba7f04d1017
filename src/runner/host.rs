//! What steps may ask of the run they are in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::drive::Run;
use super::notify;
use super::recorder::Recorder;
use super::session::{self, Session};
use crate::check::Program;
use crate::config::Budget;
use crate::definition::Occasion;
use crate::error::{Problem, Result};
use crate::journal::RunEvent;
use crate::json::Json;
use crate::machine::{self, Context};
use crate::process::{self, Supervisor};
use crate::steps::{Halt, Host, Performed};

pub struct RunHost<'a> {
    top: &'a Recorder,
    own: &'a Recorder,
    context: &'a Arc<Context>,
    program: &'a Program,
    supervisor: &'a Supervisor,
    budget: Budget,
}

impl<'a> Session<'a> {
    pub(super) fn host<'h>(&self, run: &'h Run) -> RunHost<'h>
    where
        'a: 'h,
    {
        self.host_of(run.recorder, &run.context)
    }

    pub(super) fn host_of<'h>(&self, own: &'h Recorder, context: &'h Arc<Context>) -> RunHost<'h>
    where
        'a: 'h,
    {
        RunHost {
            top: self.top,
            own,
            context,
            program: &self.pinned.program,
            supervisor: self.supervisor,
            budget: self.settings.budget,
        }
    }
}

impl Host for RunHost<'_> {
    fn record(&self, event: RunEvent) -> Result<()> {
        let is_child = self.own.folder != self.top.folder;
        if is_child && !matches!(event, RunEvent::Notice { .. }) {
            self.top.record_unseen(event.clone())?;
        }
        self.own.record(event)
    }

    fn react(&self, occasion: Occasion, event: &Json) {
        let scripts = self.own.read(|ledger| {
            machine::reactions(self.program, self.context, &ledger.machine, occasion, event, &session::now())
        });
        for script in scripts {
            let folder = self.top.read(|ledger| ledger.start.workdir.clone());
            notify::aside(self.supervisor, self.top, &format!("when.{occasion}"), script, &folder);
        }
    }

    fn notes(&self) -> PathBuf {
        self.top.folder.notes()
    }

    fn time_left(&self) -> Duration {
        self.budget
            .time
            .unwrap_or(Budget::DEFAULT_TIME)
            .0
            .saturating_sub(self.top.read(|ledger| ledger.time_spent(Timestamp::now())))
    }

    fn may_go_on(&self) -> Performed<()> {
        if let Some(signal) = process::interruption() {
            return Err(Halt::Signal(signal));
        }
        if self.top.folder.stop_request().exists() {
            return Err(Halt::Pause(Problem::new("stopped on request")));
        }
        if self.time_left().is_zero() {
            let problem = Problem::new(format!(
                "the time budget of {} is used up",
                self.budget.time.unwrap_or(Budget::DEFAULT_TIME)
            ));
            return Err(Halt::Pause(problem.hint("Resume with a larger --max-time.")));
        }
        Ok(())
    }

    fn may_call_agent(&self) -> Performed<u64> {
        self.may_go_on()?;
        Ok(self.top.read(|ledger| ledger.spent.allow_call(&self.budget).map(|()| ledger.spent.agent_calls + 1))?)
    }
}
