//! The parent's answers to an item that has its own engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::activity::BusyCount;
use crate::agents::AgentUsage;
use crate::engine::budget::BudgetGuard;
use crate::engine::executor::{ParentHandle, StopRequest};
use crate::engine::recorder::{Observer, RecordSource};
use crate::journal::{Event, JournalRecord, RunEvent};
use crate::steps::Halt;
use crate::util::error::Result;
use crate::util::ids::ItemPath;

/// The [`ParentHandle`] that a batch gives to one of its items.
pub struct BatchHandle<'a> {
    pub item: ItemPath,
    pub budget: BudgetGuard<'a>,
    pub observer: Observer,
    /// The run or another item has halted, so this item is to pause.
    pub is_halting: &'a AtomicBool,
    /// The child run is no longer needed, and is to end its step now. An engine that was started
    /// only to record that has `None`.
    pub is_cancelling: Option<Arc<AtomicBool>>,
    /// Whether the child run's warnings belong in the parent's summary.
    pub passes_warnings_on: bool,
    pub busy: &'a BusyCount<'a>,
    pub is_waiting: AtomicBool,
}

impl BatchHandle<'_> {
    pub fn set_waiting(&self, is_waiting: bool) {
        match (
            self.is_waiting.swap(is_waiting, Ordering::Relaxed),
            is_waiting,
        ) {
            (false, true) => self.busy.decrease(),
            (true, false) => self.busy.increase(),
            _ => {}
        }
    }
}

impl ParentHandle for BatchHandle<'_> {
    fn show(&self, source: RecordSource, record: &JournalRecord) {
        if let Event::Run(RunEvent::Notice {
            text,
            is_warning: true,
        }) = &record.event
            && source.item.is_none()
            && self.passes_warnings_on
        {
            let text = format!("item {}: {text}", self.item);
            // This copy is for the run's summary. The warning is in the item's journal anyway.
            let _ = self.budget.top.record_silently(RunEvent::Notice {
                text,
                is_warning: true,
            });
        }
        match &record.event {
            _ if source.item.is_some() => {}
            Event::Run(RunEvent::WaitBegan { .. }) => self.set_waiting(true),
            Event::Run(RunEvent::WaitEnded | RunEvent::Resumed { .. }) => self.set_waiting(false),
            _ => {}
        }
        let item = self.item.join(source.item);
        (self.observer)(
            RecordSource {
                item: Some(&item),
                ..source
            },
            record,
        );
    }

    fn approve_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()> {
        self.budget
            .approve_call(Some(&self.item.join(inner)), agent)
    }

    #[cfg(feature = "temporal")]
    fn record_call(&self, inner: Option<&ItemPath>, agent: &str) -> Result<()> {
        self.budget.record_call(Some(&self.item.join(inner)), agent)
    }

    #[cfg(feature = "temporal")]
    fn has_budget(&self) -> bool {
        let budget = self.budget.budget;
        budget.cost.is_some() || budget.tokens.is_some() || budget.agent_calls.is_some()
    }

    fn record_usage(&self, inner: Option<&ItemPath>, usage: AgentUsage) -> Result<()> {
        self.budget
            .record_usage(Some(&self.item.join(inner)), usage)
    }

    fn stop_request(&self) -> StopRequest {
        if self
            .is_cancelling
            .as_ref()
            .is_some_and(|flag| flag.load(Ordering::Relaxed))
        {
            return StopRequest::Interrupt;
        }
        match self.budget.check_for_stop() {
            Err(Halt::Signal(_)) => StopRequest::Interrupt,
            Ok(()) if !self.is_halting.load(Ordering::Relaxed) => StopRequest::Continue,
            _ => StopRequest::Pause,
        }
    }
}
