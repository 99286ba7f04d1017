//! Who carries out the items that have worktrees of their own.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::protocol::{self, ItemMessage, ItemSpec, ParentMessage};
use crate::agents::Usage;
use crate::engine::RecordSource;
use crate::journal::{JournalRecord, RunFolder};
use crate::process;
use crate::run::Project;
use crate::util::error::{Error, IoContext, Result};
use serde::{Deserialize, Serialize};

/// The hidden subcommand that is an item's engine.
pub const ITEM_COMMAND: &str = "__item";
const POLL: Duration = Duration::from_millis(20);

/// Where a run's items are carried out, if not on its own machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FleetOptions {
    /// Empty leaves it to Temporal's own settings.
    pub address: String,
    /// The git remote through which code and journals travel.
    pub exchange: Option<String>,
}

pub trait ItemExecutor: Sync {
    /// Drives the item whose journal is in `folder` until it ends or halts. The journal then says which.
    fn run_item(&self, folder: &RunFolder, order: &ItemSpec, desk: &dyn ParentHandle)
    -> Result<()>;
    /// Removes what the crew still keeps of an item that has ended, maybe under an engine that has died since.
    fn release(&self, _item: &str) -> Result<()> {
        Ok(())
    }
}

/// Gives the crew of a fleet. The command line knows how, so that the runner need not.
pub type ConnectFleet = fn(&FleetOptions, &Project) -> Result<Box<dyn ItemExecutor>>;

pub fn hired(
    hire: ConnectFleet,
    fleet: Option<&FleetOptions>,
    project: &Project,
) -> Result<Box<dyn ItemExecutor>> {
    fleet.map_or(Ok(Box::new(LocalExecutor)), |fleet| hire(fleet, project))
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum StopRequest {
    GoOn,
    /// After the present step.
    Pause,
    Interrupt,
}

/// The run, as one item's engine sees it. `by` names an item of that item, or is empty.
pub trait ParentHandle: Sync {
    fn show(&self, origin: RecordSource, record: &JournalRecord);
    fn approve_call(&self, by: &str, agent: &str) -> Result<()>;
    /// Notes a call that was made without asking, as it may be where no budget could refuse it.
    #[cfg_attr(not(feature = "temporal"), expect(dead_code))]
    fn record_call(&self, by: &str, agent: &str) -> Result<()>;
    #[cfg_attr(not(feature = "temporal"), expect(dead_code))]
    fn has_budget(&self) -> bool;
    fn record_usage(&self, by: &str, usage: Usage) -> Result<()>;
    /// Makes the item's progress safe from the loss of this machine.
    fn push_progress(&self) -> Result<()> {
        Ok(())
    }
    fn stop_request(&self) -> StopRequest;
}

/// Gives each item a process of its own.
pub struct LocalExecutor;

impl ItemExecutor for LocalExecutor {
    fn run_item(
        &self,
        folder: &RunFolder,
        order: &ItemSpec,
        desk: &dyn ParentHandle,
    ) -> Result<()> {
        let mut engine = process::start_self_piped(
            &[ITEM_COMMAND.into(), folder.path().into()],
            &folder.engine_log(),
        )
        .cannot("start", "an item's engine")?;
        let (mut orders, output, (sender, messages)) =
            (engine.stdin.take(), engine.stdout.take(), channel());
        std::thread::spawn(move || {
            let lines = output
                .into_iter()
                .flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
            lines
                .filter_map(|line| serde_json::from_str::<ItemMessage>(&line).ok())
                .try_for_each(|message| sender.send(message).ok())
        });
        orders.iter().for_each(|pipe| protocol::send(pipe, order));
        let (mut told, mut accounted) = (StopRequest::GoOn, Ok(()));
        loop {
            match messages.recv_timeout(POLL) {
                Ok(ItemMessage::Record { by, folder, record }) => desk.show(
                    RecordSource {
                        item: &by,
                        folder: &folder,
                    },
                    &record,
                ),
                Ok(ItemMessage::Call { by, agent }) => orders.iter().for_each(|pipe| {
                    protocol::send(pipe, &ParentMessage::Answer(desk.approve_call(&by, &agent)))
                }),
                Ok(ItemMessage::HandIn) => orders.iter().for_each(|pipe| {
                    protocol::send(pipe, &ParentMessage::Answer(desk.push_progress()))
                }),
                Ok(ItemMessage::Returned { by, usage }) => {
                    accounted = accounted.and(desk.record_usage(&by, usage))
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            match desk.stop_request() {
                StopRequest::Interrupt => orders = None,
                StopRequest::Pause if told == StopRequest::GoOn => {
                    told = StopRequest::Pause;
                    orders
                        .iter()
                        .for_each(|pipe| protocol::send(pipe, &ParentMessage::Stop));
                }
                _ => {}
            }
        }
        if !engine
            .wait()
            .cannot("wait for", "an item's engine")?
            .success()
        {
            return Err(Error::untyped(folder.why_engine_failed()));
        }
        accounted
    }
}
