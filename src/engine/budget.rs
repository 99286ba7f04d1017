//! A run's time and money, as its steps and its items' engines draw on them.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use super::batch::protocol::ParentConnection;
use super::recorder::Recorder;
use crate::agents::Usage;
use crate::config::Budget;
use crate::journal::RunEvent;
use crate::process;
use crate::run::spend::used_up;
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct BudgetGuard<'a> {
    pub top: &'a Recorder,
    pub budget: Budget,
    /// In an item's engine, the run above keeps the account.
    pub uplink: Option<&'a ParentConnection>,
}

impl BudgetGuard<'_> {
    fn time(&self) -> crate::util::duration::HumanDuration {
        self.budget.time.unwrap_or(Budget::DEFAULT_TIME)
    }

    pub fn time_left(&self) -> Duration {
        self.time()
            .0
            .saturating_sub(self.top.read(|ledger| ledger.time_spent(Timestamp::now())))
    }

    pub fn may_go_on(&self) -> OrHalt<()> {
        if let Some(signal) = process::interruption() {
            return Err(Halt::Signal(signal));
        }
        if self.uplink.map_or_else(
            || self.top.folder.stop_request().exists(),
            ParentConnection::was_told_to_stop,
        ) {
            return Err(Halt::Pause(Error::untyped("stopped on request")));
        }
        if self.time_left().is_zero() {
            return Err(Halt::Pause(used_up(
                &format!("time budget of {}", self.time()),
                "--max-time",
            )));
        }
        Ok(())
    }

    /// Allows one agent call. `by` is the item that makes it; a run journals its own calls itself.
    pub fn grant(&self, by: &str, agent: &str) -> Result<()> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(Halt::Pause(problem)) = self.may_go_on() {
            return Err(problem);
        }
        match self.uplink {
            Some(uplink) => uplink.ask_to_call(by, agent)?,
            None => self
                .top
                .read(|ledger| ledger.spent.allow_call(&self.budget))?,
        }
        self.count(by, agent)
    }

    pub fn count(&self, by: &str, agent: &str) -> Result<()> {
        self.note(
            by,
            RunEvent::ItemCalled {
                by: crate::util::ids::ItemPath::new(by),
                agent: agent.into(),
            },
        )
    }

    pub fn settle(&self, by: &str, usage: Usage) -> Result<()> {
        self.uplink.inspect(|uplink| uplink.returned(by, usage));
        self.note(
            by,
            RunEvent::ItemReturned {
                by: crate::util::ids::ItemPath::new(by),
                usage,
            },
        )
    }

    fn note(&self, by: &str, event: RunEvent) -> Result<()> {
        if by.is_empty() {
            Ok(())
        } else {
            self.top.record(event)
        }
    }
}
