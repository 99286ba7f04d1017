//! The run's side: sending an item out, and keeping its folder here as it is on the worker.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use temporalio_client::{
    Client, WorkflowExecutionStatus, WorkflowIdConflictPolicy, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;
use tokio::sync::OnceCell;

use super::exchange::{Answer, Dispatch, Exchange, Slot, Spending, Terms, refuse_login_in};
use super::memory;
use super::state_commit::{self, StateCommit};
use super::temporal::{LoopcraftItem, Server, Ticket};
use crate::config::VAULT_FOLDER;
use crate::engine::{
    FleetOptions, ItemExecutor, ItemSpec, ParentHandle, RecordSource, StopRequest,
};
use crate::git::Git;
use crate::journal::{self, Event, JournalPosition, JournalRecord, RunEvent, RunFolder};
use crate::run::{Project, RunSnapshot};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files;
use crate::workspace::saved_refs_prefix;

const POLL: Duration = Duration::from_millis(200);
const LEASE: Duration = Duration::from_secs(30);
/// After this long with no worker, the user is told.
const LONELY: Duration = Duration::from_secs(10);

pub struct Coordinator {
    server: Server,
    client: OnceCell<Client>,
    runtime: tokio::runtime::Runtime,
    git: Git,
    remote: String,
    is_named_remote: bool,
    project: PathBuf,
}

impl Coordinator {
    /// Nothing is contacted until there is an item to send.
    pub fn new(fleet: &FleetOptions, project: &Project) -> Result<Self> {
        let git = project
            .require_repo("a fleet exchanges its work through git")?
            .git();
        let remote = fleet.exchange.clone().unwrap_or_else(|| "origin".into());
        refuse_login_in(&remote)?;
        let is_named_remote = git.run(&["remote"])?.lines().any(|name| name == remote);
        if !is_named_remote && !remote.contains([':', '/']) {
            return Err(Error::new(
                ErrorKind::Fleet,
                format!("there is no remote `{remote}` to exchange work through"),
            )
            .hint("Add it, or name another with --exchange."));
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .cannot("start", "the event loop")?;
        let project = project
            .root
            .strip_prefix(project.top())
            .map(PathBuf::from)
            .unwrap_or_default();
        Ok(Self {
            server: Server::of(fleet)?,
            client: OnceCell::new(),
            runtime,
            git,
            remote,
            is_named_remote,
            project,
        })
    }

    fn ask<T, E: std::error::Error>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.runtime.block_on(self.server.ask(request))
    }

    fn exchange(&self, item: &str) -> Exchange {
        Exchange::new(self.git.clone(), &self.remote, item, "fetched")
    }

    /// Starts the item's workflow, or finds it still running, and follows it to its end.
    fn follow(&self, mirror: &mut Mirror, generation: u64) -> Result<()> {
        let client = self
            .runtime
            .block_on(self.client.get_or_try_init(|| self.server.connect()))?;
        let must_ask = mirror.desk.has_budget();
        let mut terms = Terms {
            version: env!("CARGO_PKG_VERSION").into(),
            generation,
            wish: StopRequest::GoOn,
            must_ask,
            project: self.project.clone(),
        };
        let order = mirror.send_order(&terms)?;
        let lease = std::env::var("LOOPCRAFT_FLEET_LEASE")
            .ok()
            .and_then(|lease| lease.parse().ok())
            .map_or(LEASE, |HumanDuration(lease)| {
                lease.max(Duration::from_secs(1))
            });
        let item = mirror.order.context.id.clone();
        let options =
            WorkflowStartOptions::new(self.server.queue.clone(), format!("loopcraft-{item}"))
                .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
                .build();
        let ticket = Ticket {
            item,
            generation,
            exchange: self.is_named_remote.then(|| self.remote.clone()),
            lease,
        };
        let workflow = self.ask(client.start_workflow(LoopcraftItem::run, ticket, options))?;

        let sent = Instant::now();
        let (mut lonely_since, mut last_beat) = (Some(Instant::now()), None);
        let status = loop {
            let described = self.ask(workflow.describe(Default::default()))?;
            if described.status() != WorkflowExecutionStatus::Running {
                break described.status();
            }
            // A worker's heartbeat names its latest commit, so the remote is asked only when there is news.
            let activity = described.raw().pending_activities.first();
            let beat = activity.and_then(|activity| activity.heartbeat_details.clone());
            if beat != last_beat {
                (last_beat, lonely_since) = (beat, None);
                mirror.catch_up()?;
            }
            if lonely_since
                .take_if(|since| since.elapsed() > LONELY)
                .is_some()
            {
                mirror.say(format!(
                    "waiting for a free worker on the task queue `{}`",
                    self.server.queue
                ));
            }
            // A worker's own clock knows nothing of the time that the item has spent in the queue.
            let wish = if sent.elapsed() > mirror.order.time_left {
                StopRequest::Interrupt
            } else {
                mirror.desk.stop_request()
            };
            if wish > terms.wish {
                terms.wish = wish;
                mirror
                    .exchange
                    .put(Slot::Order, &mirror.amend_order(&order, &terms)?)?;
                // It may have ended just now.
                let _ = self.ask(workflow.cancel(Default::default()));
            }
            // It takes a worker to carry a cancellation out, and there may be none.
            if terms.wish != StopRequest::GoOn
                && activity
                    .is_none_or(|activity| activity.state() == PendingActivityState::Scheduled)
            {
                let _may_have_just_ended = self.ask(workflow.terminate(Default::default()));
            }
            std::thread::sleep(POLL);
        };
        mirror.catch_up()?;
        match status {
            _ if mirror.has_ended()? || terms.wish != StopRequest::GoOn => Ok(()),
            WorkflowExecutionStatus::Completed => self
                .ask(workflow.get_result(Default::default()))?
                .map_or(Ok(()), |trouble| Err(Error::new(ErrorKind::Fleet, trouble))),
            other => Err(Error::new(
                ErrorKind::Fleet,
                format!("its Temporal workflow ended as {other:?}"),
            )
            .hint("See that the workers stay up, then resume.")),
        }
    }
}

impl ItemExecutor for Coordinator {
    fn run_item(
        &self,
        folder: &RunFolder,
        order: &ItemSpec,
        desk: &dyn ParentHandle,
    ) -> Result<()> {
        let exchange = self.exchange(&order.context.id);
        let shown = journal::replay(&folder.journal(), JournalPosition::default(), |_| Ok(true))?;
        let mut mirror = Mirror {
            exchange,
            folder,
            order,
            desk,
            shown,
            unpacked: None,
        };
        let claimed = mirror.catch_up()?;
        if !mirror.has_ended()? {
            self.follow(&mut mirror, claimed + 1)?;
        }
        if mirror.has_ended()? {
            // Off the thread that lands items, and also when the run is about to pause.
            let _the_run_asks_again = self.release(&order.context.id);
        }
        Ok(())
    }

    /// The copies here go last, so for as long as they exist the remote may have the refs too.
    fn release(&self, item: &str) -> Result<()> {
        let exchange = self.exchange(item);
        if exchange.has_copies()? {
            exchange.close()?;
            exchange.forget(&[])?;
        }
        Ok(())
    }
}

struct Mirror<'a> {
    exchange: Exchange,
    folder: &'a RunFolder,
    order: &'a ItemSpec,
    desk: &'a dyn ParentHandle,
    shown: JournalPosition,
    unpacked: Option<String>,
}

impl Mirror<'_> {
    fn has_ended(&self) -> Result<bool> {
        Ok(RunSnapshot::read(self.folder)?.status(false).is_finished())
    }

    fn say(&self, text: String) {
        self.desk.show(
            self.folder.into(),
            &JournalRecord {
                seq: 0,
                at: jiff::Timestamp::now(),
                event: RunEvent::Notice {
                    text,
                    is_warning: false,
                }
                .into(),
            },
        );
    }

    /// Notes from `loopcraft say` go with the next item that no worker has begun: one that has goes on from its own state.
    fn send_order(&self, terms: &Terms) -> Result<String> {
        for note in files::list_folder(&self.order.notes)
            .into_iter()
            .filter(|_| self.unpacked.is_none())
        {
            let _another_item_may_be_quicker = files::move_without_overwriting(
                &note,
                &self
                    .folder
                    .notes()
                    .join(note.file_name().unwrap_or_default()),
            );
        }
        let parcel = StateCommit::default()
            .with_run(self.folder.path(), &RunSnapshot::read(self.folder)?)?;
        let parcel = parcel.with_folder(
            state_commit::VAULT,
            &self.order.vault_home.join(VAULT_FOLDER),
            |file| file.extension().is_some_and(|extension| extension == "md"),
        )?;
        let parcel = parcel.with_file(
            state_commit::ORDER,
            &serde_json::to_vec(self.order).unwrap_or_default(),
        );
        let order = parcel.seal(&self.exchange.git, &self.exchange.own_ref("sent"), terms)?;
        self.exchange.put(Slot::Order, &order).map(|()| order)
    }

    fn amend_order(&self, order: &str, terms: &Terms) -> Result<String> {
        StateCommit::default()
            .after([order.to_owned()])
            .keeping_files()
            .seal(&self.exchange.git, &self.exchange.own_ref("sent"), terms)
    }

    /// Gives the generation of the latest claim, or 0.
    fn catch_up(&mut self) -> Result<u64> {
        self.exchange.fetch()?;
        let Some((state, Dispatch { claim, saved, .. })) = self.exchange.read(Slot::State)? else {
            return Ok(0);
        };
        if self.unpacked.as_ref() == Some(&state) {
            return Ok(claim.0);
        }
        self.account(&state)?;
        let (git, prefix) = (
            &self.exchange.git,
            saved_refs_prefix(&self.order.context.id),
        );
        git.run_mutation_with_input(
            &["update-ref", "-z", "--stdin"],
            &saved
                .iter()
                .map(|(name, commit)| format!("update {prefix}{name}\0{commit}\0\0"))
                .collect::<String>(),
        )?;
        // Once the journal here says that the item has ended, nothing comes back for the rest.
        let learn = |journal: &str| {
            memory::relearn(
                journal,
                &self.order.vault_home,
                &self.folder.file("learned.json"),
            )
        };
        state_commit::unpack(
            git,
            (self.unpacked.as_deref(), &state),
            state_commit::RUN,
            self.folder.path(),
            learn,
        )?;
        self.unpacked = Some(state);
        self.shown = journal::replay(&self.folder.journal(), self.shown, |record| {
            // Every engine that takes an item up writes one, the first too.
            if !matches!(record.event, Event::Run(RunEvent::Resumed { .. })) {
                self.desk.show(RecordSource::from(self.folder), &record);
            }
            Ok(true)
        })?;
        Ok(claim.0)
    }

    /// Books each agent call once, and answers those that wait for leave.
    fn account(&self, state: &str) -> Result<()> {
        let (git, heard) = (&self.exchange.git, self.exchange.own_ref("heard"));
        let base = format!("^{}", self.order.context.base);
        for (commit, Dispatch { spent, .. }) in
            self.exchange
                .messages(&[state, &base, &format!("^{heard}")])?
        {
            for spending in &spent {
                match spending {
                    Spending::Calls { by, agent } => self.desk.record_call(by, agent)?,
                    Spending::Returned { by, usage } => self.desk.record_usage(by, *usage)?,
                    // Its worker has gone on without the answer, so it made no call.
                    Spending::Asks { .. } if commit != state => {}
                    Spending::Asks { by, agent } => {
                        let answer = Answer {
                            to: commit.clone(),
                            granted: self.desk.approve_call(by, agent),
                        };
                        self.exchange.put(
                            Slot::Answer,
                            &StateCommit::default().seal(
                                git,
                                &self.exchange.own_ref("answered"),
                                &answer,
                            )?,
                        )?;
                    }
                }
            }
            if !spent.is_empty() || commit == state {
                git.run_mutation(&["update-ref", &heard, &commit])?;
            }
        }
        Ok(())
    }
}
