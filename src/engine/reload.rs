//! Bringing a run's state in line with a workflow, config or rubric that has changed under it.

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::resume_options::ResumeOptions;
use super::setup::{changed_checks, now};
use super::work_tree::WorkTree;
use crate::actions;
use crate::machine::{self, MachineInput, RefreshedData};
use crate::steps::OrHalt;
use crate::util::error::Result;

/// Reloads the run's machine if the pinned files have changed since it was started or last
/// reloaded. The journal says when that was, so the next resume finishes a reload that was cut
/// short.
pub fn reload_if_needed(
    engine: &Engine,
    work_tree: &mut WorkTree,
    options: &ResumeOptions,
    run: &ActiveRun,
) -> OrHalt<()> {
    let was_asked = options.is_reloading && !run.is_child();
    let Some(old_number) = run.recorder.read(|snapshot| snapshot.machine_pin) else {
        return Ok(());
    };
    let new_number = run.recorder.read(|snapshot| snapshot.pin);
    if !was_asked && old_number == new_number {
        return Ok(());
    }
    let old = engine.top.pinned_files(old_number)?;
    let new = engine.top.pinned_files(new_number)?;
    if !was_asked && old.has_same_files(&new) {
        return Ok(());
    }

    let mut inputs = run.inputs.clone();
    if run.is_child() {
        // An item keeps the inputs that it has, and gains those that are new.
        let bound = run
            .recorder
            .read(|snapshot| snapshot.machine.inputs().cloned());
        inputs.extend(bound.unwrap_or_default());
    }
    let changed = changed_checks(&old, &new, engine.pinned);
    let refreshed = if changed.has_other_setup {
        select_rubrics_again(engine, work_tree, run)?
    } else {
        Vec::new()
    };
    let input = MachineInput::Reload {
        workflow: run.workflow.to_owned(),
        inputs,
        changed: changed.states,
        refreshed,
    };
    run.step(engine, input)?;
    Ok(())
}

/// The data of a `rubric.select` state is a copy of parts of the config and the rubrics, and later
/// checks take their commands from it, so it has to be made again.
fn select_rubrics_again(
    engine: &Engine,
    work_tree: &mut WorkTree,
    run: &ActiveRun,
) -> Result<Vec<RefreshedData>> {
    let pinned = engine.pinned;
    let Some(workspace) = &mut work_tree.workspace else {
        return Ok(Vec::new());
    };
    workspace.tracker().set_paths(&run.paths())?;
    let selections = run.recorder.read(|snapshot| {
        machine::rubric_selections(&pinned.program, &run.context, &snapshot.machine, &now())
    })?;
    let mut refreshed = Vec::new();
    for selection in selections {
        let mut names = selection.requested_names;
        // With no work left, the files that chose the rubrics have been committed since, so the
        // earlier choice stands.
        if names.is_empty() && workspace.work()?.changes.is_empty() {
            names = selection.returned_names;
            names.retain(|name| pinned.rubrics.names().any(|known| known == name));
        }
        let data = actions::select_rubrics(workspace, &pinned.config, &pinned.rubrics, &names)?;
        refreshed.push(RefreshedData {
            workflow: selection.workflow,
            state: selection.state,
            data,
        });
    }
    Ok(refreshed)
}
