//! The caller's side of an item that has a worktree and an engine of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::child::Child;
use super::crew::{Desk, Wish};
use super::link::Order;
use super::purse::Purse;
use super::recorder::{Observer, Recorder};
use super::session::{Opening, Session};
use super::{Ledger, Origin, Pin, Status, worktree};
use crate::agents::Usage;
use crate::config::Budget;
use crate::error::{Problem, Result};
use crate::journal::{Event, Record, RunEvent, Start};
use crate::json::Map;
use crate::machine::Context;
use crate::steps::{Halt, Host, Performed};

pub struct ItemDesk<'a> {
    pub name: String,
    pub purse: Purse<'a>,
    pub observer: Observer,
    /// Another item has halted the run.
    pub is_winding_down: &'a AtomicBool,
}

impl ItemDesk<'_> {
    fn name_of(&self, by: &str) -> String {
        if by.is_empty() { self.name.clone() } else { format!("{}/{by}", self.name) }
    }
}

impl Desk for ItemDesk<'_> {
    fn show(&self, origin: Origin, record: &Record) {
        if let (Event::Run(RunEvent::Notice { text, lasting: true }), "") = (&record.event, origin.item) {
            let warning = RunEvent::Notice { text: format!("item {}: {text}", self.name), lasting: true };
            let _is_in_the_items_journal = self.purse.top.record_unseen(warning);
        }
        (self.observer)(Origin { item: &self.name_of(origin.item), ..origin }, record);
    }

    fn grant(&self, by: &str, agent: &str) -> Result<()> {
        self.purse.grant(&self.name_of(by), agent)
    }

    fn count(&self, by: &str, agent: &str) -> Result<()> {
        self.purse.count(&self.name_of(by), agent)
    }

    fn has_budget(&self) -> bool {
        Budget { time: None, ..self.purse.budget } != Budget::default()
    }

    fn settle(&self, by: &str, usage: Usage) -> Result<()> {
        self.purse.settle(&self.name_of(by), usage)
    }

    fn wish(&self) -> Wish {
        match self.purse.may_go_on() {
            Err(Halt::Signal(_)) => Wish::Interrupt,
            Ok(()) if !self.is_winding_down.load(Ordering::Relaxed) => Wish::GoOn,
            _ => Wish::Pause,
        }
    }
}

impl Session<'_> {
    /// Begins the item's journal if need be, and gives what its engine must know.
    pub(super) fn order(
        &mut self,
        child: &Child,
        inputs: &Map,
        shared: &Context,
        from: Option<&str>,
    ) -> Performed<Order> {
        let host = self.host(child.parent);
        host.may_go_on()?;
        child.announce()?;
        let ledger = match child.ledger()? {
            Some(ledger) => ledger,
            None => self.begin_apart(child, inputs, from)?,
        };
        let opening = Opening {
            answer: self.opening.answer.take_if(|_| ledger.takes_answer()),
            reply: self.opening.reply.take_if(|_| ledger.handover.is_some()),
            ..self.opening.clone()
        };
        let context = child.context(shared, ledger.start.base.unwrap_or_default());
        Ok(Order {
            pin: Pin::read(&self.top.folder, self.top.read(|ledger| ledger.pin))?,
            run_inputs: self.errand.map_or(&self.start.inputs, |errand| &errand.order.run_inputs).clone(),
            context: Context { has_terminal: false, ..context },
            inherited: child.parent.paths(),
            in_session: self.settings.cast.in_session,
            time_left: host.time_left(),
            notes: host.notes(),
            vault_home: self.vault_home().to_owned(),
            opening: Opening { retry: false, ..opening },
            whereabouts: None,
        })
    }

    fn begin_apart(&self, child: &Child, inputs: &Map, from: Option<&str>) -> Result<Ledger> {
        self.project.require_repo("`parallel` gives each item a worktree")?;
        let from = from.unwrap_or("HEAD");
        let resolve = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{from}^{{commit}}")];
        let base = crate::git::Git::at(&self.start.workdir).ask(&resolve)?.ok_or_else(|| {
            Problem::new(format!("an item cannot start from `{from}`, which is no commit"))
                .hint("Make a first commit, or mend `from`.")
        })?;
        let worktree = worktree::of_item(self.project, &child.id())?;
        let start = Start {
            workdir: self.project.root_in(&worktree.path),
            worktree: Some(worktree),
            base: Some(base),
            ..self.start_of(child, inputs)
        };
        child.folder().create()?;
        Ok(Recorder::create(&child.folder(), start, Arc::clone(&self.observer))?.read(Ledger::clone))
    }
}

/// Why an item that has not ended is not running.
pub fn halt_of(child: &Child, ledger: Ledger) -> Halt {
    let status = ledger.status(false);
    let Ledger { reason, hint, choices, handover, .. } = ledger;
    let problem = |message| Problem { message, hint }.within(format!("item {}", child.number));
    match (status, handover) {
        (_, Some(handover)) => Halt::Session(handover),
        (Status::Waiting, None) => Halt::Ask { question: format!("item {}: {reason}", child.number), choices },
        (Status::Paused, _) if !choices.is_empty() => Halt::Decide { problem: problem(reason), choices },
        (Status::Paused, _) => Halt::Pause(problem(reason)),
        _ => Halt::Pause(problem("its engine has gone".into())),
    }
}
