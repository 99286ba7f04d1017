//! A `call` with `each`: which item runs when. Its progress is in the children's journals alone, so it resumes anywhere.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;

use super::child_run::ChildRun;
use super::isolated_item::{ItemDesk, halt_of};
use super::results::{self, BatchResults, FinishedAttempt, ItemAttempt};
use crate::engine::drive::ActiveRun;
use crate::engine::runner::Runner;
use crate::engine::{notify, runner, worktree};
use crate::journal::FOLLOW_UP;
use crate::language::definition::{EachOptions, Ending};
use crate::machine::{Batch, InheritedOptions, Job, RunContext, StepResult, bind_reported};
use crate::run::RunSnapshot;
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, Result};
use crate::workspace::WorkLog;

struct Schedule<'a> {
    parent: &'a ActiveRun<'a>,
    step: u64,
    batch: &'a Batch,
    context: RunContext,
    fresh: VecDeque<ItemAttempt>,
    /// These go on even when no new item may start.
    begun: VecDeque<ItemAttempt>,
    /// They have ended, and their `then` has not.
    ended: VecDeque<(ItemAttempt, RunSnapshot)>,
    tally: BatchResults,
    /// Those that ended under this engine.
    has_watched: Vec<ItemAttempt>,
}

impl<'a> Schedule<'a> {
    fn child(&self, at: ItemAttempt) -> ChildRun<'a> {
        ChildRun {
            parent: self.parent,
            step: self.step,
            number: at.number,
            of: self.batch.items.len(),
            name: at.name(),
            workflow: &self.batch.workflow,
            item: &self.batch.items[at.number - 1].item,
        }
    }

    fn follow_up(&self, at: ItemAttempt) -> Option<ChildRun<'a>> {
        Some(ChildRun {
            name: format!("{}{FOLLOW_UP}", at.name()),
            workflow: self.batch.then.as_ref()?,
            ..self.child(at)
        })
    }

    /// Finds out how far earlier engines came.
    fn recall(&mut self) -> Result<()> {
        let has_ended = |ledger: &RunSnapshot| ledger.status(false).is_finished();
        let mut pending: VecDeque<ItemAttempt> = (1..=self.batch.items.len())
            .map(|number| ItemAttempt { number, count: 1 })
            .collect();
        let (mut finished, mut waiting) = (Vec::new(), Vec::new());
        while let Some(at) = pending.pop_front() {
            match self.child(at).ledger()? {
                None if at.count == 1 => self.fresh.push_back(at),
                Some(run) if has_ended(&run) => {
                    match self
                        .follow_up(at)
                        .map(|then| then.ledger())
                        .transpose()?
                        .flatten()
                    {
                        Some(then) if has_ended(&then) => match (FinishedAttempt {
                            at,
                            run,
                            then: Some(then),
                        }) {
                            spurned if spurned.goes_again(self.batch) => {
                                pending.push_front(at.next())
                            }
                            settled => finished.push(settled),
                        },
                        // The work tree is in the middle of this one.
                        Some(_) => self.ended.push_front((at, run)),
                        None => waiting.push((at, run)),
                    }
                }
                _ => self.begun.push_back(at),
            }
        }
        // In the order in which they ended, as `stop_after` counted them.
        waiting.sort_by_key(|(_, run)| run.updated);
        self.ended.extend(waiting);
        finished.sort_by_key(|finished| finished.then.as_ref().map(|then| then.updated));
        finished
            .iter()
            .for_each(|finished| self.tally.add(finished, self.batch));
        Ok(())
    }

    fn next(&mut self) -> Option<ItemAttempt> {
        self.begun
            .pop_front()
            .or_else(|| self.fresh.pop_front_if(|_| !self.tally.is_closed))
    }
}

impl Runner<'_> {
    pub fn each(&mut self, parent: &ActiveRun, job: &Job, batch: &Batch) -> OrHalt<StepResult> {
        let terms = InheritedOptions {
            limits: job.limits,
            env: job.env.clone(),
            once: job.once,
        };
        let mut schedule = Schedule {
            parent,
            step: job.step,
            batch,
            context: RunContext {
                errors_routed: batch.errors_routed,
                terms,
                ..RunContext::clone(&parent.context)
            },
            fresh: VecDeque::new(),
            begun: VecDeque::new(),
            ended: VecDeque::new(),
            tally: BatchResults::default(),
            has_watched: Vec::new(),
        };
        schedule.recall()?;
        match batch.parallel {
            None => self.one_by_one(&mut schedule)?,
            Some(2..) if self.settings.cast.in_session => {
                return Err(crate::engine::setup::settings::one_at_a_time().into());
            }
            Some(width) => {
                let _delegating = self.supervisor.delegate();
                let was_shared = self
                    .workspace
                    .as_mut()
                    .is_some_and(|workspace| workspace.share_vault(true));
                let ran = self.side_by_side(&mut schedule, width as usize);
                self.workspace
                    .as_mut()
                    .map(|workspace| workspace.share_vault(was_shared));
                ran?;
            }
        }
        Ok(StepResult {
            base: self.base(),
            ..schedule.tally.result(batch)
        })
    }

    fn one_by_one(&mut self, schedule: &mut Schedule) -> OrHalt<()> {
        loop {
            self.follow_up(schedule)?;
            let Some(at) = schedule.next() else {
                return Ok(());
            };
            let inputs = &schedule.batch.items[at.number - 1].inputs;
            let run = self.run_in_place(&schedule.child(at), inputs, &schedule.context, false)?;
            schedule.ended.push_back((at, run));
        }
    }

    /// An item holds its place until its `then` is through, so that the next starts from what it landed.
    fn side_by_side(&mut self, schedule: &mut Schedule, width: usize) -> OrHalt<()> {
        let (is_winding_down, (sender, stopped)) = (AtomicBool::new(false), channel());
        // It is meant for every half-done step, and a `then` that goes first uses it up.
        let discard = self.opening.discard;
        let (mut own_halt, mut item_halts, mut busy) = (None, Vec::new(), 0);
        std::thread::scope(|scope| {
            loop {
                let mut advance = || -> OrHalt<()> {
                    self.follow_up(schedule)?;
                    while busy < width
                        && let Some(at) = schedule.next()
                    {
                        let (child, batch) = (schedule.child(at), schedule.batch);
                        let mut order = self.order(
                            &child,
                            &batch.items[at.number - 1].inputs,
                            &schedule.context,
                            batch.from.as_deref(),
                        )?;
                        order.opening.discard = discard;
                        let desk = ItemDesk {
                            name: at.name(),
                            purse: self.purse(),
                            observer: Arc::clone(&self.observer),
                            is_winding_down: &is_winding_down,
                        };
                        let (folder, sender, crew) = (child.folder(), sender.clone(), self.crew);
                        scope.spawn(move || {
                            // Without an answer the run would wait for ever.
                            let performed = catch_unwind(AssertUnwindSafe(|| {
                                crew.run_item(&folder, &order, &desk)
                            }));
                            sender.send((
                                at,
                                performed
                                    .unwrap_or_else(|_| Err(Error::untyped("its thread failed"))),
                            ))
                        });
                        busy += 1;
                    }
                    Ok(())
                };
                if !is_winding_down.load(Ordering::Relaxed) {
                    own_halt = advance().err();
                    is_winding_down.store(own_halt.is_some(), Ordering::Relaxed);
                }
                let Some((at, performed)) = (busy > 0).then(|| stopped.recv().ok()).flatten()
                else {
                    break;
                };
                busy -= 1;
                schedule.has_watched.push(at);
                let child = schedule.child(at);
                match performed.and_then(|()| RunSnapshot::read(&child.folder())) {
                    Ok(run) if run.status(false).is_finished() => {
                        schedule.ended.push_back((at, run))
                    }
                    Ok(run) => item_halts.push((at, halt_of(&child, run))),
                    Err(problem) => item_halts
                        .push((at, problem.in_context(format!("item {}", at.number)).into())),
                }
                is_winding_down.fetch_or(!item_halts.is_empty(), Ordering::Relaxed);
            }
        });
        // An answer goes to the first item that takes one, so that is the question to show.
        item_halts.sort_by_key(|(at, halt)| {
            if matches!(halt, Halt::Pause(_)) {
                (true, None)
            } else {
                (false, Some(*at))
            }
        });
        match (own_halt, item_halts.into_iter().next()) {
            (Some(halt), _) => Err(halt),
            (None, Some((_, halt @ Halt::Pause(_)))) => self.purse().may_go_on().and(Err(halt)),
            (None, Some((_, halt))) => Err(halt),
            (None, None) => Ok(()),
        }
    }

    /// Deals with every item that has ended, one at a time.
    fn follow_up(&mut self, schedule: &mut Schedule) -> OrHalt<()> {
        while let Some((at, run)) = schedule.ended.pop_front() {
            let batch = schedule.batch;
            let is_new = batch.parallel.is_some() && self.release(schedule, at, &run)?;
            let then = schedule
                .follow_up(at)
                .filter(|_| results::ending(&run).is_some());
            let then = then
                .map(|then| self.run_then(schedule, &then, at, &run))
                .transpose()?;
            let finished = FinishedAttempt { at, run, then };
            if finished.goes_again(batch) {
                schedule.begun.push_back(at.next());
                continue;
            }
            let is_untold = if batch.parallel.is_some() {
                is_new || finished.then.is_some()
            } else {
                results::ending(&finished.run) == Some(Ending::Done)
            };
            if is_untold
                && !schedule.parent.is_quiet
                && results::ending(finished.decisive()) == Some(Ending::Blocked)
            {
                notify::item_blocked(self, &finished.decisive().reason);
            }
            schedule.tally.add(&finished, batch);
        }
        Ok(())
    }

    /// Removes the item's worktree, all of whose work is under `refs/loopcraft/`. Says whether it was still there.
    fn release(&mut self, schedule: &Schedule, at: ItemAttempt, run: &RunSnapshot) -> Result<bool> {
        // The item may have written to the vault.
        self.workspace
            .iter_mut()
            .for_each(|workspace| workspace.invalidate());
        // Never the path in its journal, which may be another machine's.
        let child = schedule.child(at);
        if let Err(problem) = self.crew.release(&child.id()) {
            self.top
                .warn(format!("item {}: {}", at.number, problem.full_text()))?;
        }
        let was_there = worktree::dissolve(
            self.project,
            &worktree::of_item(self.project, &child.id())?,
            &child.folder().file("left"),
        )?;
        let was_there =
            was_there || (run.first_checkout.is_some() && schedule.has_watched.contains(&at));
        let work = run
            .delivery
            .saved
            .as_deref()
            .or(run.delivery.commit.as_deref());
        if let Some(work) = work.filter(|_| was_there && schedule.batch.then.is_none()) {
            self.top.warn(format!(
                "no `then` takes the work of item {}, so it is only in {work}",
                at.number
            ))?;
        }
        Ok(was_there)
    }

    fn run_then(
        &mut self,
        schedule: &Schedule,
        then: &ChildRun,
        at: ItemAttempt,
        run: &RunSnapshot,
    ) -> OrHalt<RunSnapshot> {
        let workflow = self
            .pinned
            .program
            .get(then.workflow)
            .ok_or_else(|| Error::untyped("the `then` workflow is gone"))?;
        let mut given = schedule.batch.items[at.number - 1].then_inputs.clone();
        given.extend(at.report(run));
        let earlier = schedule
            .follow_up(ItemAttempt {
                count: at.count - 1,
                ..at
            })
            .map(|then| then.ledger())
            .transpose()?
            .flatten();
        given.insert(
            "earlier".into(),
            earlier
                .as_ref()
                .map(results::outputs)
                .unwrap_or_default()
                .into(),
        );
        let context = Arc::new(then.context(&schedule.context, self.base()));
        let inputs = bind_reported(
            workflow,
            &context,
            &given,
            &EachOptions::REPORTED,
            &runner::now(),
        )?;
        self.run_in_place(then, &inputs, &schedule.context, true)
    }
}
