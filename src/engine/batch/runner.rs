//! Running the items of a batch: one by one in the caller's work tree, or in parallel in their own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;

use super::activity::BusyCount;
use super::attempt::{FinishedAttempt, ItemAttempt};
use super::child_run::{self, ChildRun};
use super::parent_handle::BatchHandle;
use super::schedule::Schedule;
use super::{isolated_item, named_agents};
use crate::engine::active_run::ActiveRun;
use crate::engine::environment::Engine;
use crate::engine::executor::{ItemExecutor, ItemSpec};
use crate::engine::recorder::Recorder;
use crate::engine::resume_options::ResumeOptions;
use crate::engine::setup::{now, session_cannot_run_in_parallel};
use crate::engine::work_tree::WorkTree;
use crate::engine::{notify, run_files};
use crate::journal::{OnDamage, RunEvent, RunFolder, item_folder};
use crate::language::definition::{EachOptions, Ending};
use crate::machine::{Batch, Job, StepResult, WorkflowResult, bind_inputs_with_reported};
use crate::run::RunSnapshot;
use crate::steps::{Halt, OrHalt};
use crate::util::change_counter::ChangeGuard;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files;
use crate::util::ids::ItemPath;
use crate::util::json::JsonMap;
use crate::workspace::WorkLog;

/// Drives a child run in the caller's work tree. The engine's loop passes itself in, since a batch
/// is one of its steps.
type DriveRun =
    fn(&Engine, &mut WorkTree, &mut ResumeOptions, &ActiveRun) -> OrHalt<WorkflowResult>;

/// Carries out one `call` with `each`. Fill it in and call [`BatchRunner::run`].
pub struct BatchRunner<'a> {
    pub engine: &'a Engine<'a>,
    pub work_tree: &'a mut WorkTree,
    pub options: &'a mut ResumeOptions,
    pub drive: DriveRun,
}

impl BatchRunner<'_> {
    pub fn run(mut self, parent: &ActiveRun, job: &Job, batch: &Batch) -> OrHalt<StepResult> {
        named_agents::check(self.engine, batch)?;
        let mut schedule = Schedule::load(parent, job, batch)?;
        match batch.parallel {
            None => self.run_one_by_one(&mut schedule)?,
            Some(2..) if self.engine.settings.roles.in_session => {
                return Err(session_cannot_run_in_parallel().into());
            }
            Some(width) => {
                let _delegation = self.engine.supervisor.suspend_adoption();
                let was_shared = self.share_vault(true);
                let result = self.run_in_parallel(&mut schedule, width as usize);
                self.share_vault(was_shared);
                result?;
            }
        }
        // Nothing has watched the journals of the items that ended while others went on.
        for folder in files::list_folder(&parent.recorder.folder.file(item_folder(job.step))) {
            child_run::load_restoring(parent, &RunFolder::at(folder))?;
        }
        run_files::restore(self.engine, parent)?;
        Ok(StepResult {
            base: self.work_tree.base_commit(),
            ..schedule.into_step_result()
        })
    }

    /// Says whether items write to this work tree's vault, and returns whether they did before.
    fn share_vault(&mut self, is_shared: bool) -> bool {
        match &mut self.work_tree.workspace {
            Some(workspace) => workspace.set_vault_shared(is_shared),
            None => false,
        }
    }

    fn run_one_by_one(&mut self, schedule: &mut Schedule) -> OrHalt<()> {
        loop {
            self.finish_ended_items(schedule, &[])?;
            let Some(id) = schedule.next_to_run() else {
                return Ok(());
            };
            let inputs = &schedule.item(id).inputs;
            let notifies = schedule.parent.notifies;
            let run = self.run_in_place(schedule, &schedule.child(id), inputs, notifies)?;
            schedule.mark_ended(id, run);
        }
    }

    /// Keeps up to `width` items running, with a thread that waits for each. An item keeps its slot
    /// until its `then` has ended, so that the next item starts from what it landed.
    ///
    /// Once anything halts, no item starts, and the running ones are asked to pause. Once an item
    /// has won, the others are interrupted, and each is then started again only to end.
    fn run_in_parallel(&mut self, schedule: &mut Schedule, width: usize) -> OrHalt<()> {
        let engine = self.engine;
        let is_halting = AtomicBool::new(false);
        let is_cancelling = AtomicBool::new(false);
        let busy = BusyCount::new(engine.top);
        let (sender, stopped_items) = channel();
        // `--discard` is for every interrupted item, and a `then` that runs first would use it up.
        let discard = self.options.discard;
        let mut own_halt = None;
        let mut item_halts = Vec::new();
        let mut waited_for = Vec::new();
        let mut running = 0;
        std::thread::scope(|scope| {
            let spawn = |id: ItemAttempt, folder: RunFolder, mut spec: ItemSpec| {
                spec.resume.discard = discard;
                let handle = BatchHandle {
                    item: ItemPath::new(id.name()),
                    budget: engine.budget(),
                    observer: Arc::clone(&engine.observer),
                    is_halting: &is_halting,
                    is_cancelling: (!spec.is_cancelled).then_some(&is_cancelling),
                    busy: &busy,
                    is_waiting: AtomicBool::new(false),
                };
                busy.increase();
                let executor = engine.executor;
                let sender = sender.clone();
                scope.spawn(move || {
                    let result = run_item(executor, &folder, &spec, &handle);
                    handle.set_waiting(false);
                    sender.send((id, spec.is_cancelled, result))
                });
            };
            loop {
                if !is_halting.load(Ordering::Relaxed) {
                    own_halt = self.finish_ended_items(schedule, &waited_for).err();
                    is_cancelling.store(schedule.has_winner(), Ordering::Relaxed);
                    while own_halt.is_none()
                        && running < width
                        && let Some(id) = schedule.next_to_run()
                    {
                        match isolated_item::prepare(engine, self.options, schedule, id) {
                            Ok(spec) => {
                                spawn(id, schedule.child(id).folder(), spec);
                                running += 1;
                            }
                            Err(halt) => own_halt = Some(halt),
                        }
                    }
                    is_halting.store(own_halt.is_some(), Ordering::Relaxed);
                }
                if running == 0 {
                    break;
                }
                // The batch is idle until an item stops, and then takes that item's place in the count.
                busy.decrease();
                let Ok((id, was_cancelled, result)) = stopped_items.recv() else {
                    break;
                };
                running -= 1;
                waited_for.push(id);
                match take_stopped_item(schedule, id, result) {
                    Ok(()) => {}
                    Err(_) if schedule.has_winner() && !was_cancelled => schedule.put_back(id),
                    Err(halt) => {
                        item_halts.push((id, halt));
                        is_halting.store(true, Ordering::Relaxed);
                    }
                }
            }
        });
        match own_halt {
            Some(halt) => Err(halt),
            None => self.halt_for_items(item_halts),
        }
    }

    /// Chooses the one halt that the user is shown, if any item has halted.
    fn halt_for_items(&self, mut halts: Vec<(ItemAttempt, Halt)>) -> OrHalt<()> {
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
            self.engine.budget().check_for_stop()?;
        }
        Err(halt)
    }

    /// Runs the `then` of every item that has ended, one at a time, and counts the item.
    /// `waited_for` lists the attempts that ended under this engine.
    fn finish_ended_items(
        &mut self,
        schedule: &mut Schedule,
        waited_for: &[ItemAttempt],
    ) -> OrHalt<()> {
        let is_parallel = schedule.batch.parallel.is_some();
        while let Some((id, run)) = schedule.next_ended() {
            let has_just_ended =
                is_parallel && self.release_item(schedule, id, &run, waited_for)?;
            let then = match schedule.then_of(id) {
                Some(then) if run.ending().is_some() && !schedule.has_winner() => {
                    Some(self.run_then(schedule, &then, id, &run)?)
                }
                _ => None,
            };
            let finished = FinishedAttempt { id, run, then };
            // An item in the caller's work tree has already notified the user of its own block, and
            // so has an earlier engine of an item that it saw end.
            let is_news = if is_parallel {
                has_just_ended || finished.then.is_some()
            } else {
                finished.run.ending() == Some(Ending::Done)
            };
            let deciding_run = finished.deciding_run();
            if is_news && schedule.parent.notifies && deciding_run.ending() == Some(Ending::Blocked)
            {
                notify::item_blocked(self.engine, &deciding_run.reason);
            }
            schedule.finish(&finished);
        }
        Ok(())
    }

    /// Removes the worktree of an item that has ended. Returns false if an earlier engine has
    /// already dealt with the item.
    fn release_item(
        &mut self,
        schedule: &Schedule,
        id: ItemAttempt,
        run: &RunSnapshot,
        waited_for: &[ItemAttempt],
    ) -> Result<bool> {
        let had_worktree = isolated_item::remove_worktree(self.engine, &schedule.child(id))?;
        let ran_elsewhere = run.first_checkout.is_some();
        let has_just_ended = had_worktree || (ran_elsewhere && waited_for.contains(&id));
        let result = &run.item_result;
        let batch = schedule.batch;
        if has_just_ended
            && (batch.then.is_none() || schedule.has_winner())
            && let Some(work) = result.saved_ref.as_deref().or(result.commit.as_deref())
        {
            let number = id.item;
            let top = self.engine.top;
            if batch.keeps_work {
                top.notice(format!("the work of item {number} is in {work}"))?;
            } else {
                top.warn(format!(
                    "no `then` takes the work of item {number}, so it is only in {work}"
                ))?;
            }
        }
        Ok(has_just_ended)
    }

    fn run_then(
        &mut self,
        schedule: &Schedule,
        then: &ChildRun,
        id: ItemAttempt,
        run: &RunSnapshot,
    ) -> OrHalt<RunSnapshot> {
        let workflow = self.engine.pinned.program.get(then.workflow);
        let workflow = workflow
            .ok_or_else(|| Error::new(ErrorKind::Workflow, "the `then` workflow is gone"))?;
        let earlier = match id.previous() {
            Some(previous) => schedule.read_then(previous)?,
            None => None,
        };
        let earlier_outputs = earlier.map(|then| then.outputs()).unwrap_or_default();
        let mut given = schedule.item(id).then_inputs.clone();
        given.extend(id.as_then_inputs(run));
        given.insert("earlier".into(), earlier_outputs.into());
        let context = Arc::new(then.context(&schedule.context, self.work_tree.base_commit()));
        let inputs = bind_inputs_with_reported(
            workflow,
            &context,
            &given,
            &EachOptions::THEN_INPUTS,
            &now(),
        )?;
        // A `then` is part of its item, so the batch notifies the user for both.
        self.run_in_place(schedule, then, &inputs, false)
    }

    /// Starts or continues a child run in the caller's work tree, and drives it to its end.
    fn run_in_place(
        &mut self,
        schedule: &Schedule,
        child: &ChildRun,
        inputs: &JsonMap,
        notifies: bool,
    ) -> OrHalt<RunSnapshot> {
        let engine = self.engine;
        engine.budget().check_for_stop()?;
        child.announce()?;
        let folder = child.folder();
        let observer = Arc::clone(&engine.observer);
        let recorder = match Recorder::open(&folder, observer, OnDamage::Restore)? {
            Some(recorder) => recorder,
            None => {
                folder.create()?;
                Recorder::create(
                    &folder,
                    child.start(engine, inputs),
                    Arc::clone(&engine.observer),
                )?
            }
        };
        let pin = engine.top.read(|top| top.pin);
        if recorder.read(|run| run.pin != pin || run.machine.depth() > 0) {
            recorder.record_silently(RunEvent::resumed(pin, None))?;
        }
        let base = self
            .work_tree
            .base_commit()
            .or_else(|| schedule.context.base.clone());
        let run = ActiveRun {
            recorder: &recorder,
            parent: Some(child.parent),
            context: Arc::new(child.context(&schedule.context, base)),
            workflow: child.workflow,
            inputs,
            step_prefix: Some(child.step_prefix()),
            inherited: child.parent.paths(),
            notifies,
        };
        let result = (self.drive)(engine, self.work_tree, self.options, &run)?;
        recorder.record(RunEvent::Ended {
            ending: result.ending,
            reason: result.reason,
        })?;
        Ok(recorder.snapshot())
    }
}

/// Runs on an item's thread. A panic becomes an error, or the batch would wait for it for ever.
fn run_item(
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

/// Tells the schedule of an item whose engine has exited, or halts if the item has not ended.
fn take_stopped_item(schedule: &mut Schedule, id: ItemAttempt, result: Result<()>) -> OrHalt<()> {
    let folder = schedule.child(id).folder();
    let run = result
        .and_then(|()| child_run::load_restoring(schedule.parent, &folder))
        .and_then(|run| run.ok_or_else(|| RunSnapshot::never_started(&folder)))
        .map_err(|error| error.in_context(format!("item {}", id.item)))?;
    if !run.has_ended() {
        return Err(isolated_item::halt_of(id.item, run));
    }
    schedule.mark_ended(id, run);
    Ok(())
}
