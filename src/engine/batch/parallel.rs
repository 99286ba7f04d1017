//! Runs the items of a batch side by side, each with its own worktree and engine.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread::Scope;

use super::activity::BusyCount;
use super::attempt::{FinishedAttempt, ItemAttempt};
use super::child_run::{self, ChildRun};
use super::in_place::InPlaceRunner;
use super::parent_handle::BatchHandle;
use super::queue::{LandingQueue, QueueOrder};
use super::schedule::Schedule;
use super::{isolated_item, queue_run};
use crate::engine::environment::Engine;
use crate::engine::executor::{ItemExecutor, ItemSpec, LocalExecutor};
use crate::journal::{RunEvent, RunFolder};
use crate::language::definition::Ending;
use crate::run::RunSnapshot;
use crate::steps::{Halt, OrHalt};
use crate::util::change_counter::ChangeGuard;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::ItemPath;
use crate::workspace::WorkLog;

/// Keeps up to `width` items going, with a thread that waits for each. An item keeps its slot until
/// its `then` has ended, so that the next item starts from what it landed.
///
/// Once anything halts, no item starts, and the running ones are asked to pause. Once an item has
/// won, the others are interrupted, and each is then started again only to end.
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
            has_winner: Arc::default(),
            running_items: 0,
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
            if batch.running_items == 0 && batch.trials.is_empty() {
                break;
            }
            // The batch is idle until a child run stops, and then takes its place in the count.
            busy.decrease();
            let Ok(stopped) = stopped_children.recv() else {
                break;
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

/// Why the engine of a child run was started.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Work,
    /// Another item has won, so this one only saves its work and ends.
    Cancellation,
    /// It runs the batch's `queue` workflow.
    Trial,
}

/// What a thread reports when the engine of its child run has exited.
struct StoppedChild {
    id: ItemAttempt,
    purpose: Purpose,
    result: Result<()>,
}

/// Starts the threads that wait for child runs.
struct ChildThreads<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    engine: &'env Engine<'env>,
    is_halting: &'env AtomicBool,
    busy: &'env BusyCount<'env>,
    sender: Sender<StoppedChild>,
}

impl ChildThreads<'_, '_> {
    /// Starts the engine of `child`. Setting `is_cancelling` interrupts it.
    fn spawn(
        &self,
        id: ItemAttempt,
        child: &ChildRun,
        spec: ItemSpec,
        purpose: Purpose,
        is_cancelling: &Arc<AtomicBool>,
    ) {
        let handle = BatchHandle {
            item: ItemPath::new(&child.name),
            budget: self.engine.budget(),
            observer: Arc::clone(&self.engine.observer),
            is_halting: self.is_halting,
            is_cancelling: (purpose != Purpose::Cancellation).then(|| Arc::clone(is_cancelling)),
            passes_warnings_on: purpose != Purpose::Trial,
            busy: self.busy,
            is_waiting: AtomicBool::new(false),
        };
        self.busy.increase();
        // A trial needs the commits of other items, which only this machine has.
        let executor: &dyn ItemExecutor = match purpose {
            Purpose::Trial => &LocalExecutor,
            Purpose::Work | Purpose::Cancellation => self.engine.executor,
        };
        let folder = child.folder();
        let sender = self.sender.clone();
        self.scope.spawn(move || {
            let result = run_child(executor, &folder, &spec, &handle);
            handle.set_waiting(false);
            sender.send(StoppedChild {
                id,
                purpose,
                result,
            })
        });
    }
}

/// Runs on a child run's thread. A panic becomes an error, or the batch would wait for it for ever.
fn run_child(
    executor: &dyn ItemExecutor,
    folder: &RunFolder,
    spec: &ItemSpec,
    handle: &BatchHandle,
) -> Result<()> {
    // The item may write to the vault in the caller's work tree.
    let _change = ChangeGuard::for_any_file();
    catch_unwind(AssertUnwindSafe(|| executor.run_item(folder, spec, handle)))
        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "its thread failed")))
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
    has_winner: Arc<AtomicBool>,
    running_items: usize,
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
        let has_winner = self.schedule.has_winner();
        self.has_winner.store(has_winner, Ordering::Relaxed);
        while self.running_items + self.schedule.ended().count() < width
            && let Some(id) = self.schedule.next_to_run()
        {
            self.start_item(id)?;
        }
        Ok(())
    }

    fn start_item(&mut self, id: ItemAttempt) -> OrHalt<()> {
        self.schedule.assign_slot(id);
        let engine = self.runner.engine;
        let mut spec = isolated_item::prepare(engine, self.runner.options, self.schedule, id)?;
        spec.resume.discard = self.discard;
        let purpose = if spec.is_cancelled {
            Purpose::Cancellation
        } else {
            Purpose::Work
        };
        let child = self.schedule.child(id);
        self.threads
            .spawn(id, &child, spec, purpose, &self.has_winner);
        self.running_items += 1;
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
            && (self.running_items > 0 || queue_length > 1)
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
        self.running_items -= 1;
        self.waited_for.push(id);
        match self.mark_ended(id, stopped.result) {
            Err(_) if self.schedule.has_winner() && stopped.purpose == Purpose::Work => {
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
