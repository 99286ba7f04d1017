//! Running each item in a process on this machine.

use std::io::{BufRead, BufReader};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde::Serialize;

use super::interface::{ItemExecutor, ParentHandle, StopRequest};
use super::protocol::{self, ItemMessage, ItemSpec, ParentMessage};
use crate::engine::recorder::RecordSource;
use crate::engine::setup::FleetOptions;
use crate::journal::RunFolder;
use crate::process;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, IoContext, Result};

/// The hidden subcommand that is an item's engine.
pub const ITEM_COMMAND: &str = "__item";

/// How often the parent is asked whether a silent item should stop.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Connects to a fleet. The command line supplies it, so that the engine need not import the fleet.
pub type ConnectFleet = fn(&FleetOptions, &Project) -> Result<Box<dyn ItemExecutor>>;

/// Returns the fleet's executor if the run has a fleet, and otherwise this machine's.
pub fn choose_executor(
    connect: ConnectFleet,
    fleet: Option<&FleetOptions>,
    project: &Project,
) -> Result<Box<dyn ItemExecutor>> {
    match fleet {
        Some(fleet) => connect(fleet, project),
        None => Ok(Box::new(LocalExecutor)),
    }
}

/// Starts this program again for each item, and relays between that process and the parent.
pub struct LocalExecutor;

impl ItemExecutor for LocalExecutor {
    fn run_item(
        &self,
        folder: &RunFolder,
        spec: &ItemSpec,
        parent: &dyn ParentHandle,
    ) -> Result<()> {
        // An error that an earlier engine left must not be taken for this one's.
        folder.take_engine_error();
        let arguments = [ITEM_COMMAND.into(), folder.path().into()];
        let mut engine = process::start_self_piped(&arguments, &folder.engine_log())
            .cannot("start", "an item's engine")?;
        let messages = read_in_background(engine.stdout.take());
        let mut input = EngineInput(engine.stdin.take());
        input.send(spec);
        let relayed = relay(&messages, &mut input, parent);
        let exit = engine.wait().cannot("wait for", "an item's engine")?;
        if !exit.success() {
            let killed = || Error::new(ErrorKind::Signal, "its engine was killed");
            return Err(folder.take_engine_error().unwrap_or_else(killed));
        }
        relayed
    }
}

/// The stdin of an item's engine, until it is closed.
struct EngineInput(Option<ChildStdin>);

impl EngineInput {
    fn send(&self, message: &impl Serialize) {
        if let Some(pipe) = &self.0 {
            protocol::send(pipe, message);
        }
    }

    /// Closes the pipe, which interrupts the engine.
    fn close(&mut self) {
        self.0 = None;
    }
}

fn read_in_background(output: Option<ChildStdout>) -> Receiver<ItemMessage> {
    let (sender, messages) = channel();
    std::thread::spawn(move || {
        let Some(output) = output else { return };
        for line in BufReader::new(output).lines().map_while(Result::ok) {
            if let Ok(message) = serde_json::from_str(&line)
                && sender.send(message).is_err()
            {
                break;
            }
        }
    });
    messages
}

/// Serves the item until its engine exits. If the parent fails to record some usage, the item
/// still runs to its end, and the first such error is returned then.
fn relay(
    messages: &Receiver<ItemMessage>,
    input: &mut EngineInput,
    parent: &dyn ParentHandle,
) -> Result<()> {
    let mut usage_recorded = Ok(());
    let mut has_asked_to_pause = false;
    loop {
        match messages.recv_timeout(POLL_INTERVAL) {
            Ok(ItemMessage::Record {
                inner,
                folder,
                record,
            }) => {
                let source = RecordSource {
                    item: inner.as_ref(),
                    folder: &folder,
                };
                parent.show(source, &record);
            }
            Ok(ItemMessage::ApproveCall { inner, agent }) if input.0.is_some() => {
                let answer = parent.approve_call(inner.as_ref(), &agent);
                input.send(&ParentMessage::Answer(answer));
            }
            Ok(ItemMessage::PushProgress) if input.0.is_some() => {
                input.send(&ParentMessage::Answer(parent.push_progress()));
            }
            Ok(ItemMessage::Usage { inner, usage }) => {
                usage_recorded = usage_recorded.and(parent.record_usage(inner.as_ref(), usage));
            }
            // A question from an engine that has been interrupted needs no answer.
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return usage_recorded,
        }
        match parent.stop_request() {
            StopRequest::Interrupt => input.close(),
            StopRequest::Pause if !has_asked_to_pause => {
                has_asked_to_pause = true;
                input.send(&ParentMessage::Pause);
            }
            StopRequest::Pause | StopRequest::Continue => {}
        }
    }
}
