//! Runs the items of a batch side by side, each with its own worktree and engine.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use super::activity::BusyCount;
use super::attempt::{FinishedAttempt, ItemAttempt};
use super::child_run::{self, ChildRun};
use super::in_place::InPlaceRunner;
use super::queue::{LandingQueue, QueueOrder};
use super::schedule::Schedule;
use super::threads::{ChildThreads, Purpose, StoppedChild};
use super::{isolated_item, queue_run};
use crate::engine::environment::Engine;
use crate::journal::RunEvent;
use crate::language::definition::Ending;
use crate::run::RunSnapshot;
use crate::steps::{Halt, OrHalt};
use crate::util::error::Result;
use crate::workspace::WorkLog;

/// `while` is not run more often than this, whatever `every` says.
const MIN_CONDITION_INTERVAL: Duration = Duration::from_millis(100);

/// Keeps up to `width` items going, with a thread that waits for each. An item keeps its slot until
/// its `then` has ended, so that the next item starts from what it landed.
///
/// Once anything halts, no item starts, and the running ones are asked to pause. Once an item has
/// won, the others are interrupted, and each is then started again only to end. So is an item
/// whose `while` fails.
pub fn run_in_parallel(
    runner: &mut InPlaceRunner,
    schedule: &mut Schedule,
    width: usize,
) -> OrHalt<()> {
    let engine = runner.engine;
    queue_run::remove_earlier(engine, schedule)?;
    let is_halting = AtomicBool::new(false);
    let busy = BusyCount::new(engine.top);
    let (sender, stopped_children) = channel();
    let mut own_halt = None;
    let mut item_halts = Vec::new();
    std::thread::scope(|scope| {
        let mut batch = ParallelBatch {
            threads: ChildThreads {
                scope,
                engine,
                is_halting: &is_halting,
                busy: &busy,
                sender,
            },
            discard: runner.options.discard,
            runner,
            schedule,
            running_items: HashMap::new(),
            withdrawn: HashMap::new(),
            last_condition: Instant::now(),
            waited_for: Vec::new(),
            queue: LandingQueue::default(),
            trials: HashMap::new(),
        };
        loop {
            if !is_halting.load(Ordering::Relaxed) {
                own_halt = batch.advance(width).err();
            }
            if own_halt.is_some() || !item_halts.is_empty() {
                is_halting.store(true, Ordering::Relaxed);
                batch.cancel_trials();
            }
            if batch.running_items.is_empty() && batch.trials.is_empty() {
                break;
            }
            // The batch is idle until a child run stops, and then takes its place in the count.
            busy.decrease();
            let patience = batch
                .time_until_condition()
                .filter(|_| !is_halting.load(Ordering::Relaxed));
            let Ok(stopped) = stopped_children.recv_timeout(patience.unwrap_or(Duration::MAX))
            else {
                busy.increase();
                continue;
            };
            let id = stopped.id;
            if let Err(halt) = batch.take_stopped(stopped) {
                item_halts.push((id, halt));
                is_halting.store(true, Ordering::Relaxed);
            }
        }
    });
    match own_halt {
        Some(halt) => Err(halt),
        None => halt_for_items(engine, item_halts),
    }
}

/// Chooses the one halt that the user is shown, if any item has halted.
fn halt_for_items(engine: &Engine, mut halts: Vec<(ItemAttempt, Halt)>) -> OrHalt<()> {
    // An answer goes to the first item that takes one, so that item's question comes first.
    // Among pauses, the earliest is the cause of the others.
    halts.sort_by_key(|(id, halt)| match halt {
        Halt::Pause(_) => (true, None),
        _ => (false, Some(*id)),
    });
    let Some((_, halt)) = halts.into_iter().next() else {
        return Ok(());
    };
    if matches!(halt, Halt::Pause(_)) {
        // If the run itself was told to stop, that is why its items paused.
        engine.budget().check_for_stop()?;
    }
    Err(halt)
}

/// A `queue` run whose engine has not exited.
struct RunningTrial<'batch> {
    child: ChildRun<'batch>,
    is_cancelling: Arc<AtomicBool>,
}

/// What the thread of the batch itself keeps track of.
struct ParallelBatch<'scope, 'env, 'runner, 'batch> {
    threads: ChildThreads<'scope, 'env>,
    runner: &'env mut InPlaceRunner<'runner>,
    schedule: &'env mut Schedule<'batch>,
    /// `--discard` is for every interrupted item, and a `then` that runs first would use it up.
    discard: bool,
    /// The items whose engines have not exited, each with the flag that interrupts it.
    running_items: HashMap<ItemAttempt, Arc<AtomicBool>>,
    /// The items whose `while` has failed, each with the reason.
    withdrawn: HashMap<ItemAttempt, String>,
    /// When `while` was last run.
    last_condition: Instant,
    /// The attempts that ended under this engine.
    waited_for: Vec<ItemAttempt>,
    queue: LandingQueue,
    trials: HashMap<ItemAttempt, RunningTrial<'batch>>,
}

impl ParallelBatch<'_, '_, '_, '_> {
    /// Finishes every item that can be finished, and fills the free slots.
    fn advance(&mut self, width: usize) -> OrHalt<()> {
        loop {
            let waiting = self.plan_trials()?;
            // The items that are done land in order. Any other has nothing to wait for.
            let is_ready = |id: &ItemAttempt| {
                !self.queue.is_being_tried(*id) && waiting.iter().skip(1).all(|other| other != id)
            };
            let Some(id) = self.schedule.ended().map(|(id, _)| *id).find(is_ready) else {
                break;
            };
            self.finish_item(id)?;
        }
        self.cancel_unwanted_items()?;
        while self.running_items.len() + self.schedule.ended().count() < width
            && let Some(id) = self.schedule.next_to_run()
        {
            self.start_item(id)?;
        }
        Ok(())
    }

    /// Returns `None` if the batch has no `while`.
    fn time_until_condition(&self) -> Option<Duration> {
        let (_, every) = self.schedule.batch.condition.as_ref()?;
        let interval = every.0.max(MIN_CONDITION_INTERVAL);
        Some(interval.saturating_sub(self.last_condition.elapsed()))
    }

    /// Interrupts every item if one has won, and any whose `while` fails.
    fn cancel_unwanted_items(&mut self) -> OrHalt<()> {
        if let Some((workflow, _)) = &self.schedule.batch.condition
            && self.time_until_condition() == Some(Duration::ZERO)
        {
            for id in self.running_items.keys() {
                if !self.withdrawn.contains_key(id)
                    && let Some(reason) = self.runner.run_condition(self.schedule, workflow, *id)?
                {
                    self.withdrawn.insert(*id, reason);
                }
            }
            self.last_condition = Instant::now();
        }
        for (id, is_cancelling) in &self.running_items {
            is_cancelling.store(self.is_unwanted(*id), Ordering::Relaxed);
        }
        Ok(())
    }

    fn is_unwanted(&self, id: ItemAttempt) -> bool {
        self.schedule.has_winner() || self.withdrawn.contains_key(&id)
    }

    fn start_item(&mut self, id: ItemAttempt) -> OrHalt<()> {
        self.schedule.assign_slot(id);
        let engine = self.runner.engine;
        let mut spec = isolated_item::prepare(engine, self.runner.options, self.schedule, id)?;
        spec.resume.discard = self.discard;
        spec.is_cancelled = self.is_unwanted(id);
        spec.withdrawal = self.withdrawn.get(&id).cloned();
        let purpose = if spec.is_cancelled {
            Purpose::Cancellation
        } else {
            Purpose::Work
        };
        let child = self.schedule.child(id);
        let is_cancelling = Arc::default();
        self.threads
            .spawn(id, &child, spec, purpose, &is_cancelling);
        self.running_items.insert(id, is_cancelling);
        Ok(())
    }

    /// Starts and cancels the `queue` runs. Returns the items in the queue, in order.
    fn plan_trials(&mut self) -> OrHalt<Vec<ItemAttempt>> {
        let batch = self.schedule.batch;
        let Some(workflow) = batch.queue.as_ref().filter(|_| !self.schedule.has_winner()) else {
            self.cancel_trials();
            return Ok(Vec::new());
        };
        // An item with `from` does not build on the caller's branch.
        let is_queued = |(id, run): &&(ItemAttempt, RunSnapshot)| {
            run.ending() == Some(Ending::Done)
                && run.item_result.commit.is_some()
                && self.schedule.item(*id).from.is_none()
        };
        let waiting = Vec::from_iter(self.schedule.ended().filter(is_queued));
        let tries_first = match waiting.first() {
            Some((id, run)) => self.needs_trial(*id, run, waiting.len())?,
            None => false,
        };
        let waiting: Vec<ItemAttempt> = waiting.iter().map(|(id, _)| *id).collect();
        for order in self.queue.plan(&waiting, tries_first) {
            match order {
                QueueOrder::Start { id, ahead } => self.start_trial(workflow, id, &ahead)?,
                QueueOrder::Cancel(id) => {
                    self.trials[&id]
                        .is_cancelling
                        .store(true, Ordering::Relaxed);
                }
            }
        }
        Ok(waiting)
    }

    /// Returns whether a trial of the first item in the queue would save time. It would not if the
    /// branch has not moved, if nothing else could be held up, or if the item's `then` has begun.
    fn needs_trial(&self, id: ItemAttempt, run: &RunSnapshot, queue_length: usize) -> Result<bool> {
        Ok(run.item_result.base != self.runner.work_tree.base_commit()
            && (!self.running_items.is_empty() || queue_length > 1)
            && self.schedule.read_then(id)?.is_none())
    }

    fn cancel_trials(&self) {
        for trial in self.trials.values() {
            trial.is_cancelling.store(true, Ordering::Relaxed);
        }
    }

    /// Runs the `then` of an item that has ended, and counts the item.
    fn finish_item(&mut self, id: ItemAttempt) -> OrHalt<()> {
        let Some(run) = self.schedule.take_ended(id) else {
            return Ok(());
        };
        self.schedule.assign_slot(id);
        let has_just_ended = self.release_item(id, &run)?;
        let head = self.runner.work_tree.base_commit();
        let tried = self.queue.take_result(id);
        let then = self.runner.run_then(self.schedule, id, &run, tried)?;
        if self.runner.work_tree.base_commit() != head {
            self.queue.note_landed(id);
        }
        // An earlier engine has notified the user of an item that it saw end.
        let is_news = has_just_ended || then.is_some();
        let finished = FinishedAttempt { id, run, then };
        self.runner.finish(self.schedule, &finished, is_news);
        Ok(())
    }

    /// Removes the worktree of an item that has ended, and takes over its commits of the vault.
    /// Returns false if an earlier engine has already dealt with the item.
    fn release_item(&self, id: ItemAttempt, run: &RunSnapshot) -> Result<bool> {
        let engine = self.runner.engine;
        for message in &run.deferred_commits {
            if !engine
                .top
                .read(|top| top.deferred_commits.contains(message))
            {
                let message = message.clone();
                engine.top.record(RunEvent::CommitDeferred { message })?;
            }
        }
        let had_worktree = isolated_item::remove_worktree(engine, &self.schedule.child(id))?;
        let ran_elsewhere = run.first_checkout.is_some();
        let has_just_ended = had_worktree || (ran_elsewhere && self.waited_for.contains(&id));
        let result = &run.item_result;
        let batch = self.schedule.batch;
        let has_winner = self.schedule.has_winner();
        if has_just_ended
            && (batch.then.is_none() || has_winner)
            && let Some(work) = result.saved_ref.as_deref().or(result.commit.as_deref())
        {
            let number = id.item;
            if batch.keeps_work {
                let notice = format!("the work of item {number} is in {work}");
                engine.top.notice(notice)?;
            } else {
                engine.top.warn(format!(
                    "no `then` takes the work of item {number}, so it is only in {work}"
                ))?;
            }
        }
        Ok(has_just_ended)
    }

    /// Takes in a child run whose engine has exited. It halts if that is an item that has not ended.
    fn take_stopped(&mut self, stopped: StoppedChild) -> OrHalt<()> {
        let id = stopped.id;
        if stopped.purpose == Purpose::Trial {
            return Ok(self.end_trial(id, stopped.result.is_ok())?);
        }
        self.running_items.remove(&id);
        self.waited_for.push(id);
        match self.mark_ended(id, stopped.result) {
            Err(_) if self.is_unwanted(id) && stopped.purpose == Purpose::Work => {
                self.schedule.put_back(id);
                Ok(())
            }
            marked => marked,
        }
    }

    fn mark_ended(&mut self, id: ItemAttempt, result: Result<()>) -> OrHalt<()> {
        let folder = self.schedule.child(id).folder();
        let run = result
            .and_then(|()| child_run::load_restoring(self.schedule.parent, &folder))
            .and_then(|run| run.ok_or_else(|| RunSnapshot::never_started(&folder)))
            .map_err(|error| error.in_context(format!("item {}", id.item)))?;
        if !run.has_ended() {
            return Err(isolated_item::halt_of(id.item, run));
        }
        self.schedule.mark_ended(id, run);
        Ok(())
    }

    /// A trial that stops in any other way than `done` has failed, and never halts the batch.
    fn end_trial(&mut self, id: ItemAttempt, has_exited_cleanly: bool) -> Result<()> {
        let Some(RunningTrial { child, .. }) = self.trials.remove(&id) else {
            return Ok(());
        };
        let run = child_run::load_restoring(self.schedule.parent, &child.folder())?;
        let passed = run.filter(|run| has_exited_cleanly && run.ending() == Some(Ending::Done));
        self.queue.end_trial(id, passed.map(|run| run.outputs()));
        queue_run::remove(self.runner.engine, &child)
    }
}

impl<'batch> ParallelBatch<'_, '_, '_, 'batch> {
    fn start_trial(
        &mut self,
        workflow: &'batch str,
        id: ItemAttempt,
        ahead: &[ItemAttempt],
    ) -> OrHalt<()> {
        let engine = self.runner.engine;
        engine.budget().check_for_stop()?;
        self.schedule.assign_slot(id);
        let Some(ended) = self.schedule.ended().find(|(other, _)| *other == id) else {
            return Ok(());
        };
        let child = queue_run::next(self.schedule, workflow, id);
        let spec = queue_run::prepare(engine, self.schedule, &child, ended, ahead)?;
        let is_cancelling = Arc::default();
        self.threads
            .spawn(id, &child, spec, Purpose::Trial, &is_cancelling);
        let trial = RunningTrial {
            child,
            is_cancelling,
        };
        self.trials.insert(id, trial);
        Ok(())
    }
}
