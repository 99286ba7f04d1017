//! Who carries out the items that have worktrees of their own.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::link::{self, Down, Order, Up};
use super::{Origin, Project};
use crate::agents::Usage;
use crate::error::{IoContext, Problem, Result};
use crate::journal::{Record, RunFolder};
use crate::process;
use serde::{Deserialize, Serialize};

/// The hidden subcommand that is an item's engine.
pub const ITEM_COMMAND: &str = "__item";
const POLL: Duration = Duration::from_millis(20);

/// Where a run's items are carried out, if not on its own machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fleet {
    /// Empty leaves it to Temporal's own settings.
    pub address: String,
    /// The git remote through which code and journals travel.
    pub exchange: Option<String>,
}

pub trait Crew: Sync {
    /// Drives the item whose journal is in `folder` until it ends or halts. The journal then says which.
    fn perform(&self, folder: &RunFolder, order: &Order, desk: &dyn Desk) -> Result<()>;
    /// Removes what the crew still keeps of an item that has ended, maybe under an engine that has died since.
    fn release(&self, _item: &str) -> Result<()> {
        Ok(())
    }
}

/// Gives the crew of a fleet. The command line knows how, so that the runner need not.
pub type Hire = fn(&Fleet, &Project) -> Result<Box<dyn Crew>>;

pub(super) fn hired(hire: Hire, fleet: Option<&Fleet>, project: &Project) -> Result<Box<dyn Crew>> {
    fleet.map_or(Ok(Box::new(ThisMachine)), |fleet| hire(fleet, project))
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Wish {
    GoOn,
    /// After the present step.
    Pause,
    Interrupt,
}

/// The run, as one item's engine sees it. `by` names an item of that item, or is empty.
pub trait Desk: Sync {
    fn show(&self, origin: Origin, record: &Record);
    fn grant(&self, by: &str, agent: &str) -> Result<()>;
    /// Notes a call that was made without asking, as it may be where no budget could refuse it.
    #[cfg_attr(not(feature = "temporal"), expect(dead_code))]
    fn count(&self, by: &str, agent: &str) -> Result<()>;
    #[cfg_attr(not(feature = "temporal"), expect(dead_code))]
    fn has_budget(&self) -> bool;
    fn settle(&self, by: &str, usage: Usage) -> Result<()>;
    /// Makes the item's progress safe from the loss of this machine.
    fn hand_in(&self) -> Result<()> {
        Ok(())
    }
    fn wish(&self) -> Wish;
}

/// Gives each item a process of its own.
pub struct ThisMachine;

impl Crew for ThisMachine {
    fn perform(&self, folder: &RunFolder, order: &Order, desk: &dyn Desk) -> Result<()> {
        let mut engine = process::start_self_piped(&[ITEM_COMMAND.into(), folder.path().into()], &folder.engine_log())
            .cannot("start", "an item's engine")?;
        let (mut orders, output, (sender, messages)) = (engine.stdin.take(), engine.stdout.take(), channel());
        std::thread::spawn(move || {
            let lines = output.into_iter().flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
            lines
                .filter_map(|line| serde_json::from_str::<Up>(&line).ok())
                .try_for_each(|message| sender.send(message).ok())
        });
        orders.iter().for_each(|pipe| link::send(pipe, order));
        let (mut told, mut accounted) = (Wish::GoOn, Ok(()));
        loop {
            match messages.recv_timeout(POLL) {
                Ok(Up::Record { by, folder, record }) => desk.show(Origin { item: &by, folder: &folder }, &record),
                Ok(Up::Call { by, agent }) => {
                    orders.iter().for_each(|pipe| link::send(pipe, &Down::Answer(desk.grant(&by, &agent))))
                }
                Ok(Up::HandIn) => orders.iter().for_each(|pipe| link::send(pipe, &Down::Answer(desk.hand_in()))),
                Ok(Up::Returned { by, usage }) => accounted = accounted.and(desk.settle(&by, usage)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            match desk.wish() {
                Wish::Interrupt => orders = None,
                Wish::Pause if told == Wish::GoOn => {
                    told = Wish::Pause;
                    orders.iter().for_each(|pipe| link::send(pipe, &Down::Stop));
                }
                _ => {}
            }
        }
        if !engine.wait().cannot("wait for", "an item's engine")?.success() {
            return Err(Problem::new(folder.why_engine_failed()));
        }
        accounted
    }
}
