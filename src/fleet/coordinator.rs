//! The run's side of a fleet: starting each item's Temporal workflow, and following it to its end.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use temporalio_client::{
    Client, WorkflowExecutionStatus, WorkflowIdConflictPolicy, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;
use tokio::sync::OnceCell;

use super::exchange::{DEFAULT_REMOTE, Exchange, refuse_login_in};
use super::messages::{ItemTask, OrderMessage};
use super::mirror::{ItemMirror, SentOrder};
use super::server::TemporalServer;
use super::workflow::{ItemWorkflow, ItemWorkflowHandle};
use crate::engine::{FleetOptions, ItemExecutor, ItemSpec, ParentHandle, StopRequest};
use crate::git::Git;
use crate::journal::{RunFolder, VERSION};
use crate::run::Project;
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::ids::RunId;

/// How often Temporal is asked about each item.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const DEFAULT_LEASE: Duration = Duration::from_secs(30);
const SHORTEST_LEASE: Duration = Duration::from_secs(1);
/// The user is told when an item has waited this long for a worker.
const NO_WORKER_NOTICE_DELAY: Duration = Duration::from_secs(10);

/// The [`ItemExecutor`] that has a fleet run the items.
///
/// A run has one, which the threads of all its items share. Each thread blocks on its own requests
/// to Temporal.
pub struct Coordinator {
    server: TemporalServer,
    client: OnceCell<Client>,
    runtime: tokio::runtime::Runtime,
    git: Git,
    remote: String,
    /// The remote was given by its name, and not as a URL or a path.
    is_named_remote: bool,
    /// The path from the top of the repository to the project's root.
    project: PathBuf,
}

impl Coordinator {
    /// Checks the settings. Nothing is contacted until there is an item to send.
    pub fn new(fleet: &FleetOptions, project: &Project) -> Result<Self> {
        let repo = project.require_repo("a fleet exchanges its work through git")?;
        let git = repo.git();
        let remote = fleet.exchange.as_deref().unwrap_or(DEFAULT_REMOTE);
        refuse_login_in(remote)?;
        let is_named_remote = git.run(&["remote"])?.lines().any(|name| name == remote);
        if !is_named_remote && !remote.contains([':', '/']) {
            let message = format!("there is no remote `{remote}` to exchange work through");
            return Err(Error::new(ErrorKind::Usage, message)
                .hint("Add it, or name another with --exchange."));
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .cannot("start", "the event loop")?;
        let below_top = project.root.strip_prefix(project.top());
        Ok(Self {
            server: TemporalServer::from_options(fleet)?,
            client: OnceCell::new(),
            runtime,
            git,
            remote: remote.to_owned(),
            is_named_remote,
            project: below_top.unwrap_or(Path::new("")).to_owned(),
        })
    }

    fn exchange(&self, item: &RunId) -> Exchange {
        Exchange::new(self.git.clone(), &self.remote, item, "fetched")
    }

    /// Returns the client, and connects it if this is its first use.
    fn client(&self) -> Result<&Client> {
        let client = self.client.get_or_try_init(|| self.server.connect());
        self.runtime.block_on(client)
    }

    /// Blocks on one request to Temporal.
    fn request<T, E: std::error::Error>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.runtime.block_on(self.server.request(request))
    }

    /// Sends the item out, and follows it until no worker works on it any more.
    fn follow(&self, mirror: &mut ItemMirror, generation: u64) -> Result<()> {
        let client = self.client()?;
        let mut order = mirror.send_order(OrderMessage {
            version: VERSION.to_owned(),
            generation,
            stop_request: StopRequest::Continue,
            has_budget: mirror.parent.has_budget(),
            project: self.project.clone(),
        })?;
        let workflow = self.start_workflow(client, mirror.item, generation)?;
        let status = self.wait_for_workflow(&workflow, mirror, &mut order)?;
        mirror.catch_up()?;
        if mirror.has_ended()? || order.stop_request() != StopRequest::Continue {
            return Ok(());
        }
        self.check_workflow_result(&workflow, status)
    }

    /// Starts the item's workflow, or finds the one that an earlier engine has left running.
    fn start_workflow(
        &self,
        client: &Client,
        item: &RunId,
        generation: u64,
    ) -> Result<ItemWorkflowHandle> {
        let task = ItemTask {
            item: item.clone(),
            generation,
            exchange: self.is_named_remote.then(|| self.remote.clone()),
            lease: lease(),
        };
        let workflow_id = format!("loopcraft-{item}");
        let options = WorkflowStartOptions::new(self.server.task_queue.clone(), workflow_id)
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .build();
        self.request(client.start_workflow(ItemWorkflow::run, task, options))
    }

    /// Keeps the mirror current and passes requests to stop on, until the workflow has ended.
    fn wait_for_workflow(
        &self,
        workflow: &ItemWorkflowHandle,
        mirror: &mut ItemMirror,
        order: &mut SentOrder,
    ) -> Result<WorkflowExecutionStatus> {
        let sent_at = Instant::now();
        let mut last_heartbeat = None;
        let mut may_need_notice = true;
        loop {
            let description = self.request(workflow.describe(Default::default()))?;
            if description.status() != WorkflowExecutionStatus::Running {
                return Ok(description.status());
            }
            let activity = description.raw().pending_activities.first();

            // A heartbeat names the worker's latest commit, so only a new one needs a fetch.
            let heartbeat = activity.and_then(|activity| activity.heartbeat_details.clone());
            if heartbeat != last_heartbeat {
                last_heartbeat = heartbeat;
                may_need_notice = false;
                mirror.catch_up()?;
            }
            if may_need_notice && sent_at.elapsed() > NO_WORKER_NOTICE_DELAY {
                may_need_notice = false;
                let queue = &self.server.task_queue;
                let notice = format!("waiting for a free worker on the task queue `{queue}`");
                mirror.show_notice(notice);
            }

            self.forward_stop_request(workflow, mirror, order, sent_at)?;
            // Only a worker can carry a cancellation out, and there may be none.
            let has_worker = activity
                .is_some_and(|activity| activity.state() != PendingActivityState::Scheduled);
            if order.stop_request() != StopRequest::Continue && !has_worker {
                // This fails if the workflow has just ended.
                let _ = self.request(workflow.terminate(Default::default()));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// If the item has to stop more urgently than its order says, changes the order and cancels the
    /// workflow. The cancellation makes the worker read the order again.
    fn forward_stop_request(
        &self,
        workflow: &ItemWorkflowHandle,
        mirror: &ItemMirror,
        order: &mut SentOrder,
        sent_at: Instant,
    ) -> Result<()> {
        // A worker's own clock does not count the time that the item has spent in the queue.
        let request = if sent_at.elapsed() > mirror.spec.time_left {
            StopRequest::Interrupt
        } else {
            mirror.parent.stop_request()
        };
        if request > order.stop_request() {
            mirror.request_stop(order, request)?;
            // This fails if the workflow has just ended.
            let _ = self.request(workflow.cancel(Default::default()));
        }
        Ok(())
    }

    /// Fails if the workers could not run the item. Otherwise the item has halted by itself, and
    /// its journal says why.
    fn check_workflow_result(
        &self,
        workflow: &ItemWorkflowHandle,
        status: WorkflowExecutionStatus,
    ) -> Result<()> {
        if status != WorkflowExecutionStatus::Completed {
            let message = format!("its Temporal workflow ended as {status:?}");
            return Err(Error::new(ErrorKind::Fleet, message)
                .hint("Make sure that the workers keep running, then resume."));
        }
        match self.request(workflow.get_result(Default::default()))? {
            Some(workers_error) => Err(Error::new(ErrorKind::Fleet, workers_error)),
            None => Ok(()),
        }
    }
}

/// Returns how long a worker may be silent before another takes its item.
fn lease() -> Duration {
    match std::env::var("LOOPCRAFT_FLEET_LEASE").map(|text| text.parse()) {
        Ok(Ok(HumanDuration(lease))) => lease.max(SHORTEST_LEASE),
        _ => DEFAULT_LEASE,
    }
}

impl ItemExecutor for Coordinator {
    fn run_item(
        &self,
        folder: &RunFolder,
        spec: &ItemSpec,
        parent: &dyn ParentHandle,
    ) -> Result<()> {
        let Some(item) = &spec.context.id else {
            return Err(Error::new(ErrorKind::Internal, "the item has no id"));
        };
        let mut mirror = ItemMirror::new(self.exchange(item), item, folder, spec, parent)?;
        let latest_claim = mirror.catch_up()?;
        if !mirror.has_ended()? {
            self.follow(&mut mirror, latest_claim.generation + 1)?;
        }
        if mirror.has_ended()? {
            // Releasing the item here spares the thread that lands items, and happens even if the
            // run is about to pause. The run releases it again later, and reports a failure then.
            let _ = self.release(item);
        }
        Ok(())
    }

    /// The local copies are deleted last, so the remote can have the refs only while those exist.
    fn release(&self, item: &RunId) -> Result<()> {
        let exchange = self.exchange(item);
        if exchange.has_local_copies()? {
            exchange.delete_remote_refs()?;
            exchange.delete_local_copies(&[])?;
        }
        Ok(())
    }
}
