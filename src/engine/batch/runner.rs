//! Carries out a `call` with `each`.

use super::in_place::InPlaceRunner;
use super::parallel::run_in_parallel;
use super::schedule::Schedule;
use super::{child_run, named_agents};
use crate::engine::active_run::ActiveRun;
use crate::engine::environment::Engine;
use crate::engine::run_files;
use crate::engine::setup::session_cannot_run_in_parallel;
use crate::engine::work_tree::WorkTree;
use crate::journal::{ListedItem, RunEvent, RunFolder, item_folder};
use crate::machine::{Batch, Job, StepResult, item_id};
use crate::run::items::item_title;
use crate::steps::OrHalt;
use crate::util::error::Result;
use crate::util::{files, text};
use crate::workspace::WorkLog;

/// Runs the items of `batch`: one by one in the caller's work tree, or in parallel in their own.
pub fn run_batch(
    mut runner: InPlaceRunner,
    parent: &ActiveRun,
    job: &Job,
    batch: &Batch,
) -> OrHalt<StepResult> {
    let engine = runner.engine;
    named_agents::check(engine, batch)?;
    let mut schedule = Schedule::load(parent, job, batch)?;
    match batch.parallel {
        None => runner.run_one_by_one(&mut schedule)?,
        Some(2..) if engine.settings.roles.in_session => {
            return Err(session_cannot_run_in_parallel().into());
        }
        Some(width) => {
            if !schedule.has_begun() {
                parent.recorder.record(list_items(job, batch))?;
            }
            let _delegation = engine.supervisor.suspend_adoption();
            let was_shared = share_vault(runner.work_tree, true);
            let result = run_in_parallel(&mut runner, &mut schedule, width as usize);
            share_vault(runner.work_tree, was_shared);
            result?;
            warn_of_unread_notes(engine, batch)?;
        }
    }
    // Nothing has watched the journals of the items that ended while others went on.
    for folder in files::list_folder(&parent.recorder.folder.file(item_folder(job.step))) {
        child_run::load_restoring(parent, &RunFolder::at(folder))?;
    }
    run_files::restore(engine, parent)?;
    Ok(StepResult {
        base: runner.work_tree.base_commit(),
        ..schedule.into_step_result()
    })
}

/// A note for one item reaches nobody if that item's worker has had its last turn.
fn warn_of_unread_notes(engine: &Engine, batch: &Batch) -> Result<()> {
    for entry in &batch.items {
        let folder = RunFolder::notes_of_item(&engine.notes_folder(), &item_id(&entry.item));
        for note in files::list_folder(&folder) {
            let title = item_title(&entry.item);
            let words = text::subject_line(&files::read_text(&note)?);
            engine.top.warn(format!(
                "your note for \"{title}\" came too late for its worker: {words}"
            ))?;
        }
    }
    Ok(())
}

fn list_items(job: &Job, batch: &Batch) -> RunEvent {
    let items = batch.items.iter().map(|entry| ListedItem {
        item: entry.item.clone(),
        after: entry.after.clone(),
    });
    RunEvent::Listed {
        step: job.step,
        items: items.collect(),
        has_then: batch.then.is_some(),
    }
}

/// Says whether items write to this work tree's vault, and returns whether they did before.
fn share_vault(work_tree: &mut WorkTree, is_shared: bool) -> bool {
    match &mut work_tree.workspace {
        Some(workspace) => workspace.set_vault_shared(is_shared),
        None => false,
    }
}
