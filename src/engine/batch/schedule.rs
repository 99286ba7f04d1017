//! Which item of a batch runs next.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use super::attempt::{FinishedAttempt, ItemAttempt};
use super::child_run::ChildRun;
use super::results::BatchResults;
use crate::engine::active_run::ActiveRun;
use crate::engine::environment::Engine;
use crate::engine::setup::now;
use crate::journal::{THEN_SUFFIX, item_folder};
use crate::language::definition::EachOptions;
use crate::machine::{
    Batch, BatchItem, InheritedOptions, Job, RunContext, StepResult, bind_inputs_with_reported,
};
use crate::run::RunSnapshot;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::CommitId;
use crate::util::json::JsonMap;

/// Keeps track of where each item of a batch stands.
///
/// An attempt comes out of [`Schedule::next_to_run`]. When its run has ended it goes in through
/// [`Schedule::mark_ended`], comes out of [`Schedule::take_ended`] for its `then`, and goes in for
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
    /// The slot of each attempt that runs beside others, from its start until it is finished.
    slots: HashMap<ItemAttempt, usize>,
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
            ahead: Vec::new(),
            tried: JsonMap::new(),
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
            slots: HashMap::new(),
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
            awaited: self.results.entries_at(&self.item(id).after),
            slot: self.slots.get(&id).copied(),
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

    /// Returns the inputs of `follower`, which is the `then` or the `queue` of an attempt. `given`
    /// is what the call's `with` has for it, and the attempt's `run` supplies the rest.
    pub fn bind_reported(
        &self,
        engine: &Engine,
        follower: &ChildRun,
        id: ItemAttempt,
        run: &RunSnapshot,
        given: &JsonMap,
        base: Option<CommitId>,
    ) -> Result<JsonMap> {
        let Some(workflow) = engine.pinned.program.get(follower.workflow) else {
            let message = format!("the workflow {} is gone", follower.workflow);
            return Err(Error::new(ErrorKind::Workflow, message));
        };
        let earlier = match id.previous() {
            Some(previous) => self.read_then(previous)?,
            None => None,
        };
        let earlier_outputs = earlier.map(|then| then.outputs()).unwrap_or_default();
        let mut given = given.clone();
        given.extend(id.as_then_inputs(run));
        given.insert("earlier".into(), earlier_outputs.into());
        let context = Arc::new(follower.context(&self.context, base));
        bind_inputs_with_reported(
            workflow,
            &context,
            &given,
            &EachOptions::THEN_INPUTS,
            &now(),
        )
    }

    /// Returns whether any item has started.
    pub fn has_begun(&self) -> bool {
        self.not_started.len() < self.batch.items.len()
    }

    /// Returns the folder that holds those of the child runs.
    pub fn folder(&self) -> PathBuf {
        self.parent.recorder.folder.file(item_folder(self.step))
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

    /// Returns the attempts that wait for their `then`, in the order in which they ended.
    pub fn ended(&self) -> impl Iterator<Item = &(ItemAttempt, RunSnapshot)> {
        self.ended.iter()
    }

    /// Takes an attempt that has ended, for its `then`.
    pub fn take_ended(&mut self, id: ItemAttempt) -> Option<RunSnapshot> {
        let position = self.ended.iter().position(|(ended, _)| *ended == id)?;
        self.ended.remove(position).map(|(_, run)| run)
    }

    /// Gives the attempt the lowest free slot, unless it has one. The items of an item get slots
    /// that those of another item do not.
    pub fn assign_slot(&mut self, id: ItemAttempt) {
        let width = self.batch.parallel.unwrap_or(1) as usize;
        let mut slot = self.context.slot.saturating_mul(width).saturating_add(1);
        while self.slots.values().any(|taken| *taken == slot) {
            slot += 1;
        }
        self.slots.entry(id).or_insert(slot);
    }

    /// Counts the item, or schedules its next attempt.
    pub fn finish(&mut self, finished: &FinishedAttempt) {
        self.slots.remove(&finished.id);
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
