//! Deciding whether a run may take another step, or make another agent call.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use super::executor::ParentConnection;
use super::recorder::Recorder;
use crate::agents::AgentUsage;
use crate::config::Budget;
use crate::journal::RunEvent;
use crate::process;
use crate::run::budget_used_up;
use crate::steps::{Halt, OrHalt};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::ItemPath;

/// Holds a run's steps and items to its budget, and notices requests to stop.
///
/// In its methods, `item` is the item that makes the call, or `None` for the run itself.
#[derive(Clone, Copy)]
pub struct BudgetGuard<'a> {
    /// The journal in which spending is counted.
    pub top: &'a Recorder,
    /// In an item's engine, this is the item's own budget.
    pub budget: Budget,
    /// In an item's engine, the parent has to allow each agent call too, and decides on stopping.
    pub parent: Option<&'a ParentConnection>,
}

pub fn stopped_on_request() -> Error {
    Error::new(ErrorKind::Stopped, "stopped on request")
}

impl BudgetGuard<'_> {
    fn time_budget(&self) -> HumanDuration {
        self.budget.time.unwrap_or(Budget::DEFAULT_TIME)
    }

    /// Takes the time for which the engine was asleep out of the running time.
    pub fn record_sleep(&self) {
        let milliseconds = process::take_time_asleep().as_millis() as u64;
        if milliseconds > 0 {
            // If the journal cannot be written, the next step finds that out.
            let _ = self.top.record(RunEvent::Slept { milliseconds });
        }
    }

    pub fn time_left(&self) -> Duration {
        self.record_sleep();
        let spent = self.top.read(|run| run.time_spent(Timestamp::now()));
        self.time_budget().0.saturating_sub(spent)
    }

    /// Halts if the engine got a signal, was asked to stop, or is out of time.
    pub fn check_for_stop(&self) -> OrHalt<()> {
        if let Some(signal) = process::received_signal() {
            return Err(Halt::Signal(signal));
        }
        let was_asked_to_stop = match self.parent {
            Some(parent) => parent.was_told_to_pause(),
            None => self.top.folder.stop_request().exists(),
        };
        if was_asked_to_stop {
            return Err(Halt::Pause(stopped_on_request()));
        }
        if self.time_left().is_zero() {
            let amount = self.time_budget().to_string();
            return Err(Halt::Pause(budget_used_up(ErrorKind::TimeBudget, &amount)));
        }
        Ok(())
    }

    /// Allows one agent call, or fails with the reason to pause.
    pub fn approve_call(&self, item: Option<&ItemPath>, agent: &str) -> Result<()> {
        // Without this lock, two items could both be given the last call of a budget.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _lock = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(Halt::Pause(reason)) = self.check_for_stop() {
            return Err(reason);
        }
        self.top
            .read(|run| run.spend.check_next_call(&self.budget))?;
        if let Some(parent) = self.parent {
            parent.approve_call(item, agent)?;
        }
        self.record_call(item, agent)
    }

    /// Journals an item's call. The run's own calls are journaled by the steps that make them.
    pub fn record_call(&self, item: Option<&ItemPath>, agent: &str) -> Result<()> {
        match item {
            Some(item) => self.top.record(RunEvent::ItemCalled {
                by: item.clone(),
                agent: agent.to_owned(),
            }),
            None => Ok(()),
        }
    }

    /// Passes the usage of a call on to the parent, and journals it if an item made the call.
    pub fn record_usage(&self, item: Option<&ItemPath>, usage: AgentUsage) -> Result<()> {
        if let Some(parent) = self.parent {
            parent.report_usage(item, usage);
        }
        match item {
            Some(item) => self.top.record(RunEvent::ItemReturned {
                by: item.clone(),
                usage,
            }),
            None => Ok(()),
        }
    }
}
