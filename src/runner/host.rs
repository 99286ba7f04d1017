//! What steps may ask of the run they are in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::drive::Run;
use super::notify;
use super::purse::Purse;
use super::recorder::Recorder;
use super::session::{self, Session};
use crate::check::Program;

use crate::definition::Occasion;
use crate::error::Result;
use crate::journal::RunEvent;
use crate::json::Json;
use crate::machine::{self, Context};
use crate::process::Supervisor;
use crate::steps::{Host, Performed};

pub struct RunHost<'a> {
    top: &'a Recorder,
    own: &'a Recorder,
    context: &'a Arc<Context>,
    program: &'a Program,
    supervisor: &'a Supervisor,
    purse: Purse<'a>,
    notes: Option<&'a PathBuf>,
    has_vault_copy: bool,
}

impl<'a> Session<'a> {
    pub(super) fn purse(&self) -> Purse<'a> {
        Purse { top: self.top, budget: self.settings.budget, uplink: self.errand.map(|errand| &errand.uplink) }
    }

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
            purse: self.purse(),
            has_vault_copy: self.travelling().is_some(),
            notes: self.errand.map(|errand| &errand.order.notes),
        }
    }
}

impl Host for RunHost<'_> {
    fn record(&self, event: RunEvent) -> Result<()> {
        if let RunEvent::Learned { .. } = event {
            return if self.has_vault_copy { self.top.record_unseen(event) } else { Ok(()) };
        }
        if let RunEvent::AgentReturned(usage) = event {
            self.purse.settle("", usage)?;
        }
        let is_child = self.own.folder != self.top.folder;
        if is_child && !matches!(event, RunEvent::Notice { lasting: false, .. }) {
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
        self.notes.cloned().unwrap_or_else(|| self.top.folder.notes())
    }

    fn time_left(&self) -> Duration {
        self.purse.time_left()
    }

    fn may_go_on(&self) -> Performed<()> {
        self.purse.may_go_on()
    }

    fn may_call_agent(&self, agent: &str) -> Performed<u64> {
        self.may_go_on()?;
        self.purse.grant("", agent)?;
        Ok(self.top.read(|ledger| ledger.spent.agent_calls + 1))
    }
}
