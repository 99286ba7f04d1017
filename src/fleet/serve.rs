//! The body of `loopcraft worker`, which takes items from the task queue until it gets a signal.

use std::sync::Arc;
use std::time::Duration;

use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use super::attempt_folder::remove_abandoned;
use super::exchange::refuse_login_in;
use super::output::WorkerOutput;
use super::server::TemporalServer;
use super::worker::FleetWorker;
use super::workflow::{ItemActivity, ItemWorkflow};
use crate::engine::FleetOptions;
use crate::process;
use crate::run::Project;
use crate::util::error::{IoContext, Result};
use crate::util::text;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The longest that a heartbeat is held back before it is sent to the server. It is also how late
/// the coordinator may learn of a push, and a worker of a stop.
const HEARTBEAT_THROTTLE: Duration = Duration::from_millis(500);
/// The same for Temporal Cloud, which bills each heartbeat.
const CLOUD_HEARTBEAT_THROTTLE: Duration = Duration::from_secs(10);
/// The number of slots for each kind of Temporal's own tasks, which take almost no work.
const BOOKKEEPING_SLOTS: usize = 50;

/// Works on up to `slots` items at once, in the clone that the current folder is in.
pub fn serve(fleet: &FleetOptions, slots: usize, output: WorkerOutput) -> Result<()> {
    let clone = Project::here()?;
    let server = TemporalServer::from_options(fleet)?;
    let repo = clone.require_repo("a worker works in a clone")?;
    repo.ensure_can_commit()?;
    if let Some(remote) = &fleet.exchange {
        refuse_login_in(remote)?;
    }
    remove_abandoned(&clone)?;
    process::catch_signals()?;
    let host = rustix::system::uname();
    let worker = Arc::new(FleetWorker {
        name: format!(
            "{}:{}",
            host.nodename().to_string_lossy(),
            std::process::id()
        ),
        clone,
        exchange: fleet.exchange.clone(),
        output,
    });
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .cannot("start", "the event loop")?;
    runtime.block_on(poll_task_queue(&server, &worker, slots))
}

async fn poll_task_queue(
    server: &TemporalServer,
    worker: &Arc<FleetWorker>,
    slots: usize,
) -> Result<()> {
    let client = server.connect().await?;
    let options = worker_options(server, worker, slots)?;
    let runtime = Runtime::from_current_tokio(Default::default())
        .map_err(|error| server.cannot_use(&error))?;
    let mut poller =
        Worker::new(&runtime, client, options).map_err(|error| server.cannot_use(&error))?;
    let shut_down = poller.shutdown_handle();
    let shut_down_on_signal = async {
        while process::received_signal().is_none() {
            tokio::time::sleep(SIGNAL_POLL_INTERVAL).await;
        }
        (worker.output.print_line)("stopping; other workers take over the items in progress");
        shut_down();
        // The poller has to go on until the attempts have ended, so this future never does.
        std::future::pending().await
    };
    (worker.output.print_line)(&format!(
        "worker {}: {} on the task queue `{}` at {}",
        worker.name,
        text::count(slots, "slot"),
        server.task_queue,
        server.address()
    ));
    tokio::select! {
        result = poller.run() => result.map_err(|error| server.cannot_use(&error)),
        never = shut_down_on_signal => never,
    }
}

fn worker_options(
    server: &TemporalServer,
    worker: &Arc<FleetWorker>,
    slots: usize,
) -> Result<WorkerOptions> {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(BOOKKEEPING_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(BOOKKEEPING_SLOTS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(BOOKKEEPING_SLOTS))
        .build();
    let throttle = if server.is_temporal_cloud() {
        CLOUD_HEARTBEAT_THROTTLE
    } else {
        HEARTBEAT_THROTTLE
    };
    let options = WorkerOptions::new(server.task_queue.clone())
        .tuner(tuner)
        // With no cache, no workflow waits for a worker that has died.
        .max_cached_workflows(0)
        .client_identity_override(worker.name.clone())
        .max_heartbeat_throttle_interval(throttle)
        .register_activities(ItemActivity(Arc::clone(worker)))
        .register_workflow::<ItemWorkflow>()
        .map_err(|error| server.cannot_use(&error))?;
    Ok(options.build())
}
