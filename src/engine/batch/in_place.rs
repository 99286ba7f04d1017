//! The child runs of a batch that work in the caller's work tree.

use std::sync::Arc;

use super::attempt::{FinishedAttempt, ItemAttempt};
use super::child_run::ChildRun;
use super::schedule::Schedule;
use crate::engine::active_run::ActiveRun;
use crate::engine::environment::Engine;
use crate::engine::notify;
use crate::engine::recorder::Recorder;
use crate::engine::resume_options::ResumeOptions;
use crate::engine::work_tree::WorkTree;
use crate::journal::{OnDamage, RunEvent, WHILE_SUFFIX};
use crate::language::definition::Ending;
use crate::machine::{RunContext, WorkflowResult};
use crate::run::RunSnapshot;
use crate::steps::OrHalt;
use crate::util::files;
use crate::util::json::JsonMap;

/// Drives a child run in the caller's work tree. The engine's loop passes itself in, since a batch
/// is one of its steps.
pub type DriveRun =
    fn(&Engine, &mut WorkTree, &mut ResumeOptions, &ActiveRun) -> OrHalt<WorkflowResult>;

/// Runs items and their `then` workflows in the caller's work tree, one at a time.
pub struct InPlaceRunner<'a> {
    pub engine: &'a Engine<'a>,
    pub work_tree: &'a mut WorkTree,
    pub options: &'a mut ResumeOptions,
    pub drive: DriveRun,
}

impl InPlaceRunner<'_> {
    /// Runs every item of a batch that is not parallel.
    pub fn run_one_by_one(&mut self, schedule: &mut Schedule) -> OrHalt<()> {
        loop {
            let ended = schedule.ended().next().map(|(id, _)| *id);
            if let Some(id) = ended
                && let Some(run) = schedule.take_ended(id)
            {
                let then = self.run_then(schedule, id, &run, JsonMap::new())?;
                // An item in the caller's work tree has already notified the user of its own block.
                let is_news = run.ending() == Some(Ending::Done);
                self.finish(schedule, &FinishedAttempt { id, run, then }, is_news);
            } else if let Some(id) = schedule.next_to_run() {
                let inputs = &schedule.item(id).inputs;
                let notifies = schedule.parent.notifies;
                let child = schedule.child(id);
                self.announce(&child)?;
                let run = self.run_in_place(schedule, &child, inputs, JsonMap::new(), notifies)?;
                schedule.mark_ended(id, run);
            } else {
                return Ok(());
            }
        }
    }

    /// Counts the attempt. If it `is_news` and is blocked, the user is notified.
    pub fn finish(&self, schedule: &mut Schedule, finished: &FinishedAttempt, is_news: bool) {
        let deciding_run = finished.deciding_run();
        if is_news && schedule.parent.notifies && deciding_run.ending() == Some(Ending::Blocked) {
            notify::item_blocked(self.engine, &deciding_run.reason);
        }
        schedule.finish(finished);
    }

    /// Runs the `then` of an attempt whose `run` has ended, if it is to have one.
    pub fn run_then(
        &mut self,
        schedule: &Schedule,
        id: ItemAttempt,
        run: &RunSnapshot,
        tried: JsonMap,
    ) -> OrHalt<Option<RunSnapshot>> {
        let is_wanted = run.ending().is_some() && !schedule.has_winner();
        let Some(then) = schedule.then_of(id).filter(|_| is_wanted) else {
            return Ok(None);
        };
        let given = &schedule.item(id).then_inputs;
        let base = self.work_tree.base_commit();
        let inputs = schedule.bind_reported(self.engine, &then, id, run, given, base)?;
        self.announce(&then)?;
        // A `then` is part of its item, so the batch notifies the user for both.
        self.run_in_place(schedule, &then, &inputs, tried, false)
            .map(Some)
    }

    /// Runs the `while` workflow for a running item, and returns its reason if it has failed.
    ///
    /// It runs often and only looks, so it always starts afresh and its journal is not kept.
    pub fn run_condition(
        &mut self,
        schedule: &Schedule,
        workflow: &str,
        id: ItemAttempt,
    ) -> OrHalt<Option<String>> {
        let child = ChildRun {
            name: format!("{}{WHILE_SUFFIX}", id.name()),
            workflow,
            ..schedule.child(id)
        };
        let inputs = &schedule.item(id).condition_inputs;
        files::remove_if_present(child.folder().path())?;
        let run = self.run_in_place(schedule, &child, inputs, JsonMap::new(), false);
        files::remove_if_present(child.folder().path())?;
        let run = run?;
        Ok((run.ending() == Some(Ending::Failed)).then_some(run.reason))
    }

    fn announce(&self, child: &ChildRun) -> OrHalt<()> {
        self.engine.budget().check_for_stop()?;
        Ok(child.announce()?)
    }

    /// Starts or continues a child run in the caller's work tree, and drives it to its end.
    /// Its templates read `tried` as `run.tried`.
    fn run_in_place(
        &mut self,
        schedule: &Schedule,
        child: &ChildRun,
        inputs: &JsonMap,
        tried: JsonMap,
        notifies: bool,
    ) -> OrHalt<RunSnapshot> {
        let engine = self.engine;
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
            context: Arc::new(RunContext {
                tried,
                ..child.context(&schedule.context, base)
            }),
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
