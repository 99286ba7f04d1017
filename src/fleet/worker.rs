//! Runs each attempt on a thread of its own, and keeps Temporal informed of it.

use std::sync::Arc;
use std::time::Duration;

use temporalio_sdk::activities::{ActivityContext, ActivityError};

use super::attempt::WorkerAttempt;
use super::attempt_handle::Heartbeat;
use super::exchange::DEFAULT_REMOTE;
use super::messages::{Claim, ItemTask};
use super::output::WorkerOutput;
use crate::process;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{secrets, text};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);
/// From this attempt on, an error gives the item back to its run. Attempts whose worker was killed
/// count too.
const GIVE_UP_AT_ATTEMPT: u32 = 3;

/// What all the attempts of one `loopcraft worker` process share.
pub struct FleetWorker {
    /// The host's name and the process id.
    pub name: String,
    pub clone: Project,
    /// The remote that was given to the worker, which wins over the one that a run names.
    pub exchange: Option<String>,
    pub output: WorkerOutput,
}

impl FleetWorker {
    /// Makes one attempt at an item, and sends heartbeats for as long as that takes.
    ///
    /// An `Err` makes Temporal start another attempt. `Some` gives the item back to its run, with
    /// the text of the error.
    pub async fn run_activity(
        self: Arc<Self>,
        context: ActivityContext,
        task: ItemTask,
    ) -> Result<Option<String>, ActivityError> {
        let attempt = context.info().attempt;
        let item = task.item.clone();
        let heartbeat = Arc::new(Heartbeat::default());
        let mut thread = tokio::task::spawn_blocking({
            let worker = Arc::clone(&self);
            let heartbeat = Arc::clone(&heartbeat);
            move || worker.run_attempt(&task, attempt, &heartbeat)
        });
        let joined = loop {
            context.record_heartbeat(heartbeat.details()).await?;
            heartbeat.set_cancelled(context.is_cancelled());
            if let Ok(joined) = tokio::time::timeout(HEARTBEAT_INTERVAL, &mut thread).await {
                break joined;
            }
        };
        let error = match joined {
            Ok(Ok(())) => return Ok(None),
            Ok(Err(error)) => error,
            Err(_) => Error::new(ErrorKind::Internal, "an internal error"),
        };

        (self.output.print_error)(&error.clone().in_context(format!("item {item}")));
        let report = format!("worker {}: {}", self.name, error.full_text());
        let report = text::truncate(&secrets::mask(&report), 600);
        if attempt < GIVE_UP_AT_ATTEMPT || process::received_signal().is_some() {
            Err(Error::new(error.kind, report).into())
        } else {
            Ok(Some(report))
        }
    }

    fn run_attempt(&self, task: &ItemTask, attempt: u32, heartbeat: &Heartbeat) -> Result<()> {
        let remote = self.exchange.as_deref().or(task.exchange.as_deref());
        let attempt = WorkerAttempt {
            clone: &self.clone,
            worker_name: &self.name,
            remote: remote.unwrap_or(DEFAULT_REMOTE),
            item: &task.item,
            claim: Claim {
                generation: task.generation,
                attempt,
            },
            heartbeat,
            output: self.output,
        };
        attempt.run()
    }
}
