//! A `call` with `each`: one child run, with its own journal, for each item.

use std::sync::Arc;

use serde_json::json;

use super::drive::Run;
use super::lifecycle::Phase;
use super::recorder::Recorder;
use super::session::Session;
use crate::definition::{Ending, Outcome};
use crate::error::Problem;
use crate::journal::{RunEvent, RunFolder, Start};
use crate::machine::{Conclusion, Context, Item, Job, Paths, StepResult, Terms};
use crate::steps::{Host, Performed};
use crate::text;

impl Session<'_> {
    pub(super) fn each(
        &mut self,
        parent: &Run,
        job: &Job,
        workflow: &str,
        items: &[Item],
        stop_after: Option<u64>,
        errors_routed: bool,
    ) -> Performed<StepResult> {
        let terms = Terms { limits: job.limits, env: job.env.clone(), once: job.once };
        let context = Context { errors_routed, terms, ..Context::clone(&parent.context) };
        let (mut results, mut done, mut misses_in_a_row) = (Vec::new(), 0, 0);
        let (mut kept, mut error) = (Paths::default(), None);
        for (number, item) in (1..).zip(items) {
            let (Conclusion { ending, reason, outputs, .. }, paths) =
                self.child(parent, Place { step: job.step, number, of: items.len() }, workflow, item, &context)?;
            for (all, own) in [(&mut kept.records, paths.records), (&mut kept.scratch, paths.scratch)] {
                all.retain(|glob| !own.contains(glob));
                all.extend(own);
            }
            let Some(ending) = ending else {
                error = Some(StepResult::new(Outcome::Error, reason));
                break;
            };
            results.push(json!({"item": item.item, "ending": ending, "outputs": outputs}));
            (done, misses_in_a_row) = if ending == Ending::Done { (done + 1, 0) } else { (done, misses_in_a_row + 1) };
            if misses_in_a_row > 0 && stop_after.is_some_and(|limit| misses_in_a_row >= limit) {
                break;
            }
        }
        let outcome = if done == items.len() { Outcome::Ok } else { Outcome::Fail };
        let result = error.unwrap_or_else(|| {
            StepResult::new(outcome, format!("{done} of {} done", text::count(items.len(), "item")))
        });
        Ok(StepResult { kept, base: self.base(), ..result.with_data(json!({"items": results})) })
    }

    fn base(&self) -> Option<String> {
        self.workspace.as_ref()?.base_commit().map(str::to_owned)
    }

    /// Runs the child, goes on with it, or just reads how it ended.
    fn child(
        &mut self,
        parent: &Run,
        Place { step, number, of }: Place,
        workflow: &str,
        item: &Item,
        shared: &Context,
    ) -> Performed<(Conclusion, Paths)> {
        let relative = format!("items/{step}/{number}");
        let folder = RunFolder::at(parent.recorder.folder.file(&relative));
        let existing = Recorder::open(&folder, Arc::clone(&self.observer))?;
        let ended = existing.as_ref().and_then(|recorder| {
            recorder
                .read(|ledger| ledger.machine.conclusion().filter(|_| matches!(ledger.phase, Phase::Ended(_))).cloned())
        });
        if existing.as_ref().is_some_and(|recorder| recorder.read(|ledger| ledger.start.item != item.item)) {
            return Err(Problem::new(format!("item {number} is not the one that this step began with"))
                .hint("Put the list back as it was, or start a new run.")
                .into());
        }
        if let (Some(conclusion), Some(recorder)) = (ended, &existing) {
            return Ok((conclusion, recorder.read(|ledger| ledger.machine.paths())));
        }
        self.host(parent).may_go_on()?;
        parent.recorder.record(RunEvent::Item { folder: relative, number, of })?;
        let id = format!("{}-{step}-{number}", parent.context.id);
        let recorder = match existing {
            Some(recorder) => recorder.record_unseen(RunEvent::Resumed { pin: 1 }).map(|()| recorder)?,
            None => {
                folder.create()?;
                let name =
                    self.pinned.program.get(workflow).map(|checked| checked.workflow.name.clone()).unwrap_or_default();
                let start = Start {
                    id: id.clone(),
                    workflow: name,
                    source: workflow.to_owned(),
                    inputs: item.inputs.clone(),
                    item: item.item.clone(),
                    ..self.start.clone()
                };
                Recorder::create(&folder, start, Arc::clone(&self.observer))?
            }
        };
        let context = Context {
            id,
            dir: folder.path().display().to_string(),
            item: item.item.clone(),
            base: self.base().unwrap_or_else(|| shared.base.clone()),
            ..shared.clone()
        };
        let prefix = format!("{}{step:04}-{number}-", parent.prefix);
        let conclusion = self.drive(&Run {
            recorder: &recorder,
            context: Arc::new(context),
            source: workflow,
            inputs: &item.inputs,
            prefix,
            inherited: parent.paths(),
        })?;
        recorder.record(RunEvent::Ended { ending: conclusion.ending, reason: conclusion.reason.clone() })?;
        Ok((conclusion, recorder.read(|ledger| ledger.machine.paths())))
    }
}

struct Place {
    step: u64,
    number: usize,
    of: usize,
}
