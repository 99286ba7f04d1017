//! `loopcraft worker`: taking items from the task queue until it is told to stop.

use std::sync::atomic::Ordering;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use super::exchange::refuse_login_in;
use super::job::{self, Heartbeat};
use super::temporal::{Activities, LoopcraftItem, Server, Ticket};
use crate::engine::FleetOptions;
use crate::run::Project;
use crate::util::error::{Error, IoContext, Result};
use crate::util::{secrets, text};
use crate::{process, view};

const BEAT: Duration = Duration::from_millis(100);
/// How seldom the server may be sent one, and so how late a run hears news, and a worker a stop.
const BEATS_SENT_EVERY: Duration = Duration::from_millis(500);
/// From this attempt on, killed ones counted, an error gives the item back to its run.
const FAILED_ATTEMPTS: u32 = 3;
/// Slots for Temporal's own bookkeeping.
const LIGHT_SLOTS: usize = 50;

pub struct FleetWorker {
    clone: Project,
    exchange: Option<String>,
    name: String,
}

pub fn serve(fleet: &FleetOptions, slots: usize) -> Result<()> {
    let (clone, server) = (Project::here()?, Server::of(fleet)?);
    clone
        .require_repo("a worker works in a clone")?
        .ensure_can_commit()?;
    fleet.exchange.as_deref().map(refuse_login_in).transpose()?;
    job::tidy_abandoned(&clone)?;
    process::catch_signals()?;
    let name = format!(
        "{}:{}",
        rustix::system::uname().nodename().to_string_lossy(),
        std::process::id()
    );
    let shop = Arc::new(FleetWorker {
        clone,
        exchange: fleet.exchange.clone(),
        name: name.clone(),
    });
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .cannot("start", "the event loop")?;
    runtime.block_on(async {
        let (client, light) = (server.connect().await?, || {
            FixedSizeSlotSupplier::new(LIGHT_SLOTS)
        });
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
            .workflow_task_slot_supplier(light())
            .local_activity_task_slot_supplier(light())
            .nexus_task_slot_supplier(light());
        // With no cache, no workflow waits for a worker that has died.
        let options = WorkerOptions::new(server.queue.clone())
            .tuner(tuner.build())
            .max_cached_workflows(0)
            .client_identity_override(name.clone());
        let options = options
            .max_heartbeat_throttle_interval(BEATS_SENT_EVERY)
            .register_activities(Activities(shop));
        let options = options
            .register_workflow::<LoopcraftItem>()
            .map_err(|error| server.failed(&error))?
            .build();
        let core = Runtime::from_current_tokio(Default::default())
            .map_err(|error| server.failed(&error))?;
        let mut worker =
            Worker::new(&core, client, options).map_err(|error| server.failed(&error))?;
        let shut_down = worker.shutdown_handle();
        let stopping = async {
            while process::received_signal().is_none() {
                tokio::time::sleep(BEAT).await;
            }
            view::eprint("stopping; other workers take over what is under way");
            shut_down();
            std::future::pending().await
        };
        view::eprint(format!(
            "worker {name}: {} on the task queue `{}` at {}",
            text::count(slots, "slot"),
            server.queue,
            server.address()
        ));
        tokio::select! {
            ran = worker.run() => ran.map_err(|error| server.failed(&error)),
            never = stopping => never,
        }
    })
}

impl FleetWorker {
    /// Beats for as long as the job's thread runs.
    pub async fn take(
        self: Arc<Self>,
        context: ActivityContext,
        ticket: Ticket,
    ) -> Result<Option<String>, ActivityError> {
        let (pulse, attempt) = (Arc::new(Heartbeat::default()), context.info().attempt);
        let (shop, shared, item) = (Arc::clone(&self), Arc::clone(&pulse), ticket.item.clone());
        let mut thread = tokio::task::spawn_blocking(move || {
            let remote = shop
                .exchange
                .as_deref()
                .or(ticket.exchange.as_deref())
                .unwrap_or("origin");
            job::run(&shop.clone, remote, &shop.name, (&ticket, attempt), &shared)
        });
        let driven = loop {
            let state = pulse
                .state
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone();
            context.record_heartbeat(state).await?;
            pulse
                .is_cancelled
                .store(context.is_cancelled(), Ordering::Relaxed);
            if let Ok(joined) = tokio::time::timeout(BEAT, &mut thread).await {
                break joined
                    .unwrap_or_else(|_| Err(Error::new(ErrorKind::Fleet, "an internal error")));
            }
        };
        let Err(problem) = driven else {
            return Ok(None);
        };
        view::print_error(&problem.clone().in_context(format!("item {item}")));
        let trouble = text::truncate(
            &secrets::mask(&format!("worker {}: {}", self.name, problem.full_text())),
            600,
        );
        if attempt < FAILED_ATTEMPTS || process::received_signal().is_some() {
            Err(Error::new(ErrorKind::Fleet, trouble).into())
        } else {
            Ok(Some(trouble))
        }
    }
}
