//! One attempt at one item, on a worker: claiming it, driving the ordinary runner, and handing in what it does.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::exchange::{Answer, Dispatch, Exchange, Slot, Spending, Terms, taken_over};
use super::memory;
use super::state_commit::{self, StateCommit};
use super::temporal::Ticket;
use crate::agents::AgentUsage;
use crate::config::VAULT_FOLDER;
use crate::engine::{
    self, ItemExecutor, ItemSpec, LocalExecutor, ParentHandle, RecordSource, StopRequest,
};
use crate::git::Git;
use crate::journal::{JournalRecord, RunFolder, WorkerLocation, try_lock};
use crate::run::{Project, RunSnapshot};
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::view::watch::{self, Verbosity};
use crate::workspace::saved_refs_prefix;
use crate::{process, view};

/// Between looks at the remote, while something is awaited there.
const POLL: Duration = Duration::from_millis(400);
const OUTAGE: Duration = Duration::from_secs(10);
const JOBS: &str = "fleet";
/// Locked for as long as a worker has the job.
const LOCK: &str = "job.lock";

/// Between a job's thread and its activity.
#[derive(Default)]
pub struct Heartbeat {
    /// The latest commit that was handed in.
    pub state: Mutex<String>,
    /// The run has asked it to stop, or its lease has run out.
    pub is_cancelled: AtomicBool,
}

pub struct Job<'a> {
    exchange: &'a Exchange,
    folder: &'a RunFolder,
    pulse: &'a Heartbeat,
    item: &'a str,
    observer: engine::Observer,
    log: Mutex<Log>,
}

struct Log {
    last: Option<String>,
    dispatch: Dispatch,
    /// Why it cannot go on here.
    trouble: Option<Error>,
    wish: Option<(StopRequest, Instant)>,
}

pub fn run(
    clone: &Project,
    remote: &str,
    worker: &str,
    (ticket, attempt): (&Ticket, u32),
    pulse: &Heartbeat,
) -> Result<()> {
    if !ticket
        .item
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        || ticket.item.contains("..")
    {
        return Err(Error::new(
            ErrorKind::Fleet,
            "the item's id is not one that a run gives",
        ));
    }
    // An older attempt may still be at work in this very clone.
    let name = format!("{}-at-{}-{attempt}", ticket.item, ticket.generation);
    let folder = RunFolder::at(clone.store.file(JOBS).join(&name));
    let _lock = try_lock(&folder.file(LOCK), "")?
        .map_err(|_| Error::new(ErrorKind::Fleet, "this attempt is under way already"))?;
    let exchange = Exchange::new(
        clone.require_repo("a worker needs a clone")?.git(),
        remote,
        &ticket.item,
        &format!("taken-{}-{attempt}", ticket.generation),
    );
    let driven = drive(clone, &exchange, &folder, worker, (ticket, attempt), pulse);
    // After a failure the refs stay, as they may hold what was not handed in. In the coordinator's clone, `saved` is its own too.
    let is_coordinated_here = clone
        .store
        .run(ticket.item.split('-').next().unwrap_or_default())
        .path()
        .exists();
    let (sent, saved) = (exchange.own_ref("sent"), saved_refs_prefix(&ticket.item));
    let spent: &[&str] = match (&driven, is_coordinated_here) {
        (Err(_), _) => &[],
        (Ok(()), true) => &[&sent],
        (Ok(()), false) => &[&sent, &saved],
    };
    let tidied = tidy(clone, &folder).and_then(|()| exchange.forget(spent));
    driven.and(tidied)
}

fn drive(
    clone: &Project,
    exchange: &Exchange,
    folder: &RunFolder,
    worker: &str,
    (ticket, attempt): (&Ticket, u32),
    pulse: &Heartbeat,
) -> Result<()> {
    exchange.fetch()?;
    let Some((sent, terms)) = exchange.read::<Terms>(Slot::Order)? else {
        return Err(Error::new(
            ErrorKind::Fleet,
            "the item is not on this worker's remote; give the run and its workers the same one",
        ));
    };
    if terms.version != env!("CARGO_PKG_VERSION") {
        return Err(Error::new(
            ErrorKind::Fleet,
            format!(
                "the run is on loopcraft {}, and this worker on {}",
                terms.version,
                env!("CARGO_PKG_VERSION")
            ),
        ));
    }
    let (git, claim) = (&exchange.git, (ticket.generation, attempt));
    let (last, earlier) = exchange.read::<Dispatch>(Slot::State)?.unzip();
    let earlier = earlier.unwrap_or_default();
    if earlier.claim >= claim {
        return Err(taken_over());
    }
    let mut order = unpack(clone, git, folder, worker, &terms, (&sent, last.as_deref()))?;
    // An answer, or `--discard`, is meant for the step at which the run was resumed, and for no later one.
    if earlier.claim.0 == claim.0 || terms.generation != claim.0 {
        (order.opening.answer, order.opening.discard) = (None, false);
    }

    let is_first_claim = last.is_none();
    let log = Mutex::new(Log {
        last,
        dispatch: Dispatch {
            claim,
            spent: Vec::new(),
            saved: earlier.saved,
        },
        trouble: None,
        wish: None,
    });
    let job = Job {
        exchange,
        folder,
        pulse,
        item: &ticket.item,
        observer: watch::observer(Verbosity::LinesOnly),
        log,
    };
    job.push_progress()?;
    // A first claim also succeeds if the item has ended meanwhile, and its refs have been deleted.
    if is_first_claim && job.terms()?.is_none() {
        return exchange.close().and(Err(taken_over()));
    }
    let performed = LocalExecutor.run_item(folder, &order, &job);
    let trouble = job.log().trouble.take();
    let handed_in = job.hand_in_last().and(trouble.map_or(Ok(()), Err));
    let was_asked = job
        .log()
        .wish
        .is_some_and(|(wish, _)| wish != StopRequest::GoOn);
    let was_cut_short = job.stop_request() == StopRequest::Interrupt
        && !was_asked
        && !RunSnapshot::read(folder)?.status(false).is_finished();
    handed_in.and(performed).and(if was_cut_short {
        Err(Error::new(
            ErrorKind::Fleet,
            "the worker was stopped, or lost its lease",
        ))
    } else {
        Ok(())
    })
}

/// Fills the job's folder from the order as it was sent and the last state, and gives the order with this clone's paths.
fn unpack(
    clone: &Project,
    git: &Git,
    folder: &RunFolder,
    worker: &str,
    terms: &Terms,
    (sent, last): (&str, Option<&str>),
) -> Result<ItemSpec> {
    let mut order: ItemSpec =
        serde_json::from_str(&state_commit::read_file(git, sent, state_commit::ORDER)?).map_err(
            |error| {
                Error::new(
                    ErrorKind::Fleet,
                    format!("the item's order is unreadable: {error}"),
                )
            },
        )?;
    let (project, home) = (
        Project::at(&clone.top().join(&terms.project))?,
        folder.file("home"),
    );
    folder.create()?;
    state_commit::unpack(
        git,
        (None, sent),
        state_commit::VAULT,
        &home.join(VAULT_FOLDER),
        |_| Ok(()),
    )?;
    state_commit::unpack(
        git,
        (None, last.unwrap_or(sent)),
        state_commit::RUN,
        folder.path(),
        |journal| memory::relearn(journal, &home, &home.join("learned.json")),
    )?;

    let worktree = engine::of_item(&project, &folder.id())?;
    let (workdir, text) = (project.root_in(&worktree.path), |path: &Path| {
        path.display().to_string()
    });
    (
        order.context.dir,
        order.context.home,
        order.context.checkout,
    ) = (text(folder.path()), text(&workdir), text(&project.root));
    (order.notes, order.vault_home) = (folder.notes(), home);
    order.whereabouts = Some(WorkerLocation {
        worker: worker.to_owned(),
        checkout: project.root,
        workdir,
        worktree,
    });
    Ok(order)
}

/// Removes a job's worktree and folder, except for files that nothing else holds.
fn tidy(clone: &Project, folder: &RunFolder) -> Result<()> {
    let project = RunSnapshot::read(folder)
        .ok()
        .map(|ledger| ledger.start.checkout)
        .filter(|checkout| checkout.starts_with(clone.top()));
    let project = project.and_then(|checkout| Project::at(&checkout).ok());
    engine::dissolve(
        project.as_ref().unwrap_or(clone),
        &engine::of_item(clone, &folder.id())?,
        &folder.file("left"),
    )?;
    let is_kept = |entry: &Path| entry.ends_with("left") || entry.ends_with("saved");
    files::list_folder(folder.path())
        .iter()
        .filter(|entry| !is_kept(entry))
        .try_for_each(|entry| files::remove_if_present(entry))?;
    let _may_hold_those = std::fs::remove_dir(folder.path());
    Ok(())
}

/// Of workers in this clone that were killed.
pub fn tidy_abandoned(clone: &Project) -> Result<()> {
    for folder in files::list_folder(&clone.store.file(JOBS))
        .into_iter()
        .map(RunFolder::at)
        .filter(|folder| folder.file(LOCK).exists() && folder.engine_pid().is_none())
    {
        if let Ok(_lock) = try_lock(&folder.file(LOCK), "")? {
            tidy(clone, &folder)?;
        }
    }
    Ok(())
}

impl Job<'_> {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As they are now.
    fn terms(&self) -> Result<Option<Terms>> {
        self.exchange.fetch()?;
        Ok(self.exchange.read(Slot::Order)?.map(|(_, terms)| terms))
    }

    fn push(&self, log: &mut Log) -> Result<String> {
        let (git, prefix) = (&self.exchange.git, saved_refs_prefix(self.item));
        let listing = git.run(&["for-each-ref", "--format=%(objectname) %(refname)", &prefix])?;
        let saved = listing
            .lines()
            .filter_map(|line| line.split_once(&format!(" {prefix}")))
            .map(|(commit, name)| (name.to_owned(), commit.to_owned()));
        let new: Vec<(String, String)> = saved
            .filter(|(name, commit)| log.dispatch.saved.get(name) != Some(commit))
            .collect();
        let parcel = StateCommit::default()
            .after(log.last.clone())
            .with_run(self.folder.path(), &RunSnapshot::read(self.folder)?)?
            .after(new.iter().map(|(_, commit)| commit.clone()));
        let mut dispatch = log.dispatch.clone();
        dispatch.saved.extend(new);
        let commit = parcel.seal(git, &self.exchange.own_ref("sent"), &dispatch)?;
        self.exchange.advance(log.last.as_deref(), &commit)?;
        log.dispatch = Dispatch {
            spent: Vec::new(),
            ..dispatch
        };
        *self
            .pulse
            .state
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = commit.clone();
        Ok(log.last.insert(commit).clone())
    }

    /// Whatever is not handed in now is done and paid for again, so a remote that is away is given some time.
    fn hand_in_last(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.push_progress() {
                Err(problem)
                    if problem != taken_over()
                        && started.elapsed() < OUTAGE
                        && process::sleep_interruptibly(POLL, || false) => {}
                handed_in => return handed_in,
            }
        }
    }

    fn hand_in_with(&self, spending: Option<Spending>) -> Result<String> {
        let log = &mut *self.log();
        log.dispatch.spent.extend(spending);
        self.push(log)
            .inspect_err(|problem| log.trouble = Some(problem.clone()))
    }
}

impl ParentHandle for Job<'_> {
    fn show(&self, origin: RecordSource, record: &JournalRecord) {
        (self.observer)(
            RecordSource {
                item: self.item,
                ..origin
            },
            record,
        );
    }

    fn approve_call(&self, by: &str, agent: &str) -> Result<()> {
        if !self.has_budget() {
            return self.record_call(by, agent);
        }
        let question = self.hand_in_with(Some(Spending::Asks {
            by: by.into(),
            agent: agent.into(),
        }))?;
        while process::sleep_interruptibly(POLL, || false)
            && self.stop_request() == StopRequest::GoOn
        {
            self.exchange
                .fetch()
                .inspect_err(|problem| self.log().trouble = Some(problem.clone()))?;
            if let Some((_, Answer { granted, .. })) = self
                .exchange
                .read::<Answer>(Slot::Answer)?
                .filter(|(_, answer)| answer.to == question)
            {
                return granted;
            }
        }
        Err(Error::new(ErrorKind::Fleet, "stopped on request"))
    }

    fn record_call(&self, by: &str, agent: &str) -> Result<()> {
        self.hand_in_with(Some(Spending::Calls {
            by: by.into(),
            agent: agent.into(),
        }))
        .map(drop)
    }

    /// A resume may have added one.
    fn has_budget(&self) -> bool {
        self.terms()
            .ok()
            .flatten()
            .is_none_or(|terms| terms.must_ask)
    }

    fn record_usage(&self, by: &str, usage: AgentUsage) -> Result<()> {
        self.log().dispatch.spent.push(Spending::Returned {
            by: by.into(),
            usage,
        });
        Ok(())
    }

    fn push_progress(&self) -> Result<()> {
        self.hand_in_with(None).map(drop)
    }

    /// Temporal says only that the job is cancelled. If the order does not say how, it is this attempt that is over.
    fn stop_request(&self) -> StopRequest {
        if process::received_signal().is_some() {
            return StopRequest::Interrupt;
        }
        if !self.pulse.is_cancelled.load(Ordering::Relaxed) {
            return StopRequest::GoOn;
        }
        let known = self.log().wish;
        let wish = known
            .filter(|(_, asked)| asked.elapsed() < POLL)
            .map(|(wish, _)| wish)
            .unwrap_or_else(|| {
                let terms = self.terms().ok().flatten();
                // A resume rewrites the order, and a pause that is under way still stands.
                let (told, before) = (
                    terms.map_or(StopRequest::GoOn, |terms| terms.wish),
                    known.map_or(StopRequest::GoOn, |(wish, _)| wish),
                );
                if (told, before) == (StopRequest::Pause, StopRequest::GoOn) {
                    view::eprint(format!("[{}] pausing after this step", self.item));
                }
                self.log()
                    .wish
                    .insert((if told > before { told } else { before }, Instant::now()))
                    .0
            });
        if wish == StopRequest::GoOn {
            StopRequest::Interrupt
        } else {
            wish
        }
    }
}
