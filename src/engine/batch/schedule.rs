//! Which item of a batch runs next.

use std::collections::VecDeque;

use super::attempt::{FinishedAttempt, ItemAttempt};
use super::child_run::ChildRun;
use super::results::BatchResults;
use crate::engine::active_run::ActiveRun;
use crate::journal::THEN_SUFFIX;
use crate::machine::{Batch, BatchItem, InheritedOptions, Job, RunContext, StepResult};
use crate::run::RunSnapshot;
use crate::util::error::Result;

/// Keeps track of where each item of a batch stands.
///
/// An attempt comes out of [`Schedule::next_to_run`]. When its run has ended it goes in through
/// [`Schedule::mark_ended`], comes out of [`Schedule::next_ended`] for its `then`, and goes in for
/// the last time through [`Schedule::finish`].
pub struct Schedule<'a> {
    pub parent: &'a ActiveRun<'a>,
    pub batch: &'a Batch,
    /// The context that all the children share.
    pub context: RunContext,
    step: u64,
    not_started: VecDeque<ItemAttempt>,
    /// These attempts continue even when no new item may start.
    started: VecDeque<ItemAttempt>,
    /// These attempts have ended, and their `then` has not.
    ended: VecDeque<(ItemAttempt, RunSnapshot)>,
    results: BatchResults,
}

impl<'a> Schedule<'a> {
    /// Reads from the children's journals how far earlier engines came.
    pub fn load(parent: &'a ActiveRun<'a>, job: &Job, batch: &'a Batch) -> Result<Self> {
        let context = RunContext {
            is_error_routed: batch.is_error_routed,
            inherited_options: InheritedOptions {
                timeouts: job.timeouts,
                env: job.env.clone(),
                agents: job.agents.clone(),
                once: job.once,
            },
            ..RunContext::clone(&parent.context)
        };
        let mut schedule = Self {
            parent,
            batch,
            context,
            step: job.step,
            not_started: VecDeque::new(),
            started: VecDeque::new(),
            ended: VecDeque::new(),
            results: BatchResults::default(),
        };
        schedule.read_journals()?;
        Ok(schedule)
    }

    fn read_journals(&mut self) -> Result<()> {
        let mut unread: VecDeque<_> = (1..=self.batch.items.len())
            .map(ItemAttempt::first)
            .collect();
        let mut awaiting_then = Vec::new();
        let mut finished = Vec::new();
        while let Some(id) = unread.pop_front() {
            let run = match self.child(id).read()? {
                Some(run) if run.has_ended() => run,
                None if id.attempt == 1 => {
                    self.not_started.push_back(id);
                    continue;
                }
                _ => {
                    self.started.push_back(id);
                    continue;
                }
            };
            match self.read_then(id)? {
                None => awaiting_then.push((id, run)),
                // This `then` was at work in the work tree, so it has to go first.
                Some(then) if !then.has_ended() => self.ended.push_front((id, run)),
                then => {
                    let attempt = FinishedAttempt { id, run, then };
                    if attempt.is_retried(self.batch) {
                        unread.push_front(id.next());
                    } else {
                        finished.push(attempt);
                    }
                }
            }
        }
        // `stop_after` counted the items in the order in which they ended.
        awaiting_then.sort_by_key(|(_, run)| run.updated);
        self.ended.extend(awaiting_then);
        finished.sort_by_key(|attempt| attempt.then.as_ref().map(|then| then.updated));
        for attempt in &finished {
            self.results.add(attempt, self.batch);
        }
        Ok(())
    }

    pub fn item(&self, id: ItemAttempt) -> &'a BatchItem {
        &self.batch.items[id.item - 1]
    }

    pub fn child(&self, id: ItemAttempt) -> ChildRun<'a> {
        ChildRun {
            parent: self.parent,
            step: self.step,
            number: id.item,
            item_count: self.batch.items.len(),
            name: id.name(),
            workflow: &self.batch.workflow,
            item: &self.item(id).item,
            agents: &self.item(id).agents,
        }
    }

    /// Returns the `then` run that follows the attempt, if the batch has a `then`.
    pub fn then_of(&self, id: ItemAttempt) -> Option<ChildRun<'a>> {
        Some(ChildRun {
            name: format!("{}{THEN_SUFFIX}", id.name()),
            workflow: self.batch.then.as_ref()?,
            ..self.child(id)
        })
    }

    /// Reads the journal of the attempt's `then` run, if that has started.
    pub fn read_then(&self, id: ItemAttempt) -> Result<Option<RunSnapshot>> {
        match self.then_of(id) {
            Some(then) => then.read(),
            None => Ok(None),
        }
    }

    /// Returns an attempt that has started, or else the first item that waits for no other.
    pub fn next_to_run(&mut self) -> Option<ItemAttempt> {
        if let Some(started) = self.started.pop_front() {
            return Some(started);
        }
        if !self.results.may_start_more() {
            return None;
        }
        let is_ready = |id: &ItemAttempt| {
            let mut awaited = self.item(*id).after.iter();
            awaited.all(|place| self.results.is_done(place + 1))
        };
        let position = self.not_started.iter().position(is_ready)?;
        self.not_started.remove(position)
    }

    /// Returns whether an item has won, so that the others are to be cancelled.
    pub fn has_winner(&self) -> bool {
        self.results.has_winner()
    }

    /// Takes back an attempt that was stopped before it had ended.
    pub fn put_back(&mut self, id: ItemAttempt) {
        self.started.push_back(id);
    }

    pub fn mark_ended(&mut self, id: ItemAttempt, run: RunSnapshot) {
        self.ended.push_back((id, run));
    }

    pub fn next_ended(&mut self) -> Option<(ItemAttempt, RunSnapshot)> {
        self.ended.pop_front()
    }

    /// Counts the item, or schedules its next attempt.
    pub fn finish(&mut self, finished: &FinishedAttempt) {
        if finished.is_retried(self.batch) {
            self.started.push_back(finished.id.next());
        } else {
            self.results.add(finished, self.batch);
        }
    }

    pub fn into_step_result(self) -> StepResult {
        self.results.into_step_result(self.batch)
    }
}
