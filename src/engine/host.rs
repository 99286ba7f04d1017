//! What steps may ask of the run they are in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::budget::BudgetGuard;
use super::drive::ActiveRun;
use super::notify;
use super::recorder::Recorder;
use super::runner::{self, Runner};
use crate::language::check::Program;

use crate::journal::RunEvent;
use crate::language::definition::WhenEvent;
use crate::machine::{self, RunContext};
use crate::process::Supervisor;
use crate::steps::{OrHalt, StepHost};
use crate::util::error::Result;
use crate::util::json::Json;

pub struct RunHost<'a> {
    top: &'a Recorder,
    own: &'a Recorder,
    context: &'a Arc<RunContext>,
    program: &'a Program,
    supervisor: &'a Supervisor,
    purse: BudgetGuard<'a>,
    notes: Option<&'a PathBuf>,
    has_vault_copy: bool,
}

impl<'a> Runner<'a> {
    pub fn purse(&self) -> BudgetGuard<'a> {
        BudgetGuard {
            top: self.top,
            budget: self.settings.budget,
            uplink: self.errand.map(|errand| &errand.uplink),
        }
    }

    pub fn host<'h>(&self, run: &'h ActiveRun) -> RunHost<'h>
    where
        'a: 'h,
    {
        self.host_of(run.recorder, &run.context)
    }

    pub fn host_of<'h>(&self, own: &'h Recorder, context: &'h Arc<RunContext>) -> RunHost<'h>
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

impl StepHost for RunHost<'_> {
    fn record(&self, event: RunEvent) -> Result<()> {
        if let RunEvent::Learned { .. } = event {
            return if self.has_vault_copy {
                self.top.record_unseen(event)
            } else {
                Ok(())
            };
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

    fn run_when_commands(&self, occasion: WhenEvent, event: &Json) {
        let scripts = self.own.read(|ledger| {
            machine::reactions(
                self.program,
                self.context,
                &ledger.machine,
                occasion,
                event,
                &runner::now(),
            )
        });
        for script in scripts {
            let folder = self.top.read(|ledger| ledger.start.workdir.clone());
            notify::aside(
                self.supervisor,
                self.top,
                &format!("when.{occasion}"),
                script,
                &folder,
            );
        }
    }

    fn notes_folder(&self) -> PathBuf {
        self.notes
            .cloned()
            .unwrap_or_else(|| self.top.folder.notes())
    }

    fn time_left(&self) -> Duration {
        self.purse.time_left()
    }

    fn check_for_stop(&self) -> OrHalt<()> {
        self.purse.may_go_on()
    }

    fn reserve_agent_call(&self, agent: &str) -> OrHalt<u64> {
        self.check_for_stop()?;
        self.purse.grant("", agent)?;
        Ok(self.top.read(|ledger| ledger.spent.agent_calls + 1))
    }
}
