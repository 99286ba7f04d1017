//! One engine's time with a run: preparing the work tree, driving, and recording why it stopped.

use serde_json::json;

use super::active_run::ActiveRun;
use super::budget::stopped_on_request;
use super::environment::Engine;
use super::host::RunHost;
use super::item_ending::drive_within_limits;
use super::resume_options::ResumeOptions;
use super::work_tree::WorkTree;
use super::{cleanup, consent, deferred_commit, notify, run_files, runner, sandbox};
use crate::git;
use crate::journal::RunEvent;
use crate::language::definition::{Ending, WhenEvent};
use crate::machine::WorkflowResult;
use crate::run::RunStatus;
use crate::steps::{Halt, OrHalt, StepHost};
use crate::util::error::{Error, ErrorKind};
use crate::workspace::WorkLog;

/// What the journal cannot say about how an engine stopped.
#[derive(Default)]
pub struct EngineExit {
    /// The signal that stopped the engine, unless it came from `loopcraft stop`.
    pub signal: Option<i32>,
    /// The error that kept the stop itself from being journaled.
    pub unrecorded: Option<Error>,
}

/// Drives the engine's run until it ends, pauses or waits, and journals which.
pub fn run_until_stopped(engine: &Engine, mut options: ResumeOptions) -> EngineExit {
    git::set_time_limit(engine.pinned.config.timeouts.step.0);
    let run = top_run(engine);
    let mut work_tree = WorkTree::default();
    let prepared = prepare(engine, &mut work_tree, &mut options);
    let is_prepared = prepared.is_ok();
    let outcome = prepared.and_then(|()| {
        drive_within_limits(engine, || {
            runner::drive(engine, &mut work_tree, &mut options, &run)
        })
    });
    let outcome = outcome.and_then(|result| {
        deferred_commit::commit_vault(engine, &mut work_tree, &run)?;
        Ok(result)
    });
    let mut outcome = save_item_work(engine, &mut work_tree, outcome);

    engine.top.folder.release_disk_space();
    // If the journal cannot be written, recording the stop below fails too, and reports that.
    let _ = run_files::restore(engine, &run);
    let mut signal = None;
    if let Err(Halt::Signal(number)) = outcome {
        if engine.top.folder.stop_request().exists() {
            outcome = Err(Halt::Pause(stopped_on_request()));
        } else {
            signal = Some(number);
        }
    }
    engine.budget().record_sleep();
    if matches!(outcome, Err(Halt::Consent { .. })) {
        // Only a message that comes after the question can answer it.
        let _ = std::fs::remove_file(engine.top.folder.user_message());
    }
    let event = stop_event(outcome);
    if matches!(event, RunEvent::Paused { .. })
        && is_prepared
        && let Some(workspace) = &mut work_tree.workspace
    {
        // If this fails, edits during the pause simply count as work.
        let _ = workspace.recovery().record_pause();
    }
    if matches!(event, RunEvent::Ended { ending, .. } if ending != Some(Ending::Done))
        && engine.item.is_none()
        && let Some(workspace) = &mut work_tree.workspace
    {
        // The next run will take these files for the user's. The run ends even if this fails.
        let _ = workspace.hidden_files().warn_of_left_out();
    }
    let unrecorded = engine.top.record(event.clone()).err();
    let status = engine.top.read(|run| run.status(false));
    // Both of these only free disk space, so the run ends even if they fail.
    if status.is_finished() {
        let _ = sandbox::remove_caches(engine);
    }
    if matches!(status, RunStatus::Done | RunStatus::Failed)
        && let Some(workspace) = &work_tree.workspace
    {
        let _ = workspace.release_objects();
    }
    if engine.item.is_none() {
        announce(engine, &run, &event);
        remove_unused_worktree(engine);
    }
    EngineExit { signal, unrecorded }
}

fn top_run<'a>(engine: &'a Engine) -> ActiveRun<'a> {
    let inherited = engine.item.map(|item| item.spec.inherited.clone());
    ActiveRun {
        recorder: engine.top,
        parent: None,
        context: engine.context(),
        workflow: &engine.start.source,
        inputs: &engine.settings.inputs,
        step_prefix: None,
        inherited: inherited.unwrap_or_default(),
        notifies: engine.item.is_none(),
    }
}

fn prepare(engine: &Engine, work_tree: &mut WorkTree, options: &mut ResumeOptions) -> OrHalt<()> {
    engine.top.folder.reserve_disk_space()?;
    work_tree.prepare(engine, options)
}

/// An item's worktree is removed once the item has ended, so first all that it holds is saved
/// under `refs/loopcraft/`, as are the commits in any worktree's submodules. If that fails, the run
/// halts instead of ending.
fn save_item_work(
    engine: &Engine,
    work_tree: &mut WorkTree,
    outcome: OrHalt<WorkflowResult>,
) -> OrHalt<WorkflowResult> {
    if let Some(worktree) = engine.start.worktree.as_ref().filter(|_| outcome.is_ok()) {
        for warning in engine
            .project
            .worktrees()?
            .save_submodule_commits(worktree)?
        {
            engine.top.warn(warning)?;
        }
    }
    if engine.item.is_some()
        && matches!(outcome, Ok(_) | Err(Halt::Refuse(_)))
        && let Some(workspace) = &mut work_tree.workspace
    {
        let result = workspace
            .transfer()
            .save_result(engine.start.base.as_ref())?;
        engine.top.record(RunEvent::Delivered(result))?;
    }
    outcome
}

fn stop_event(outcome: OrHalt<WorkflowResult>) -> RunEvent {
    match outcome {
        Ok(WorkflowResult { ending, reason, .. }) => RunEvent::Ended { ending, reason },
        Err(Halt::Error(error) | Halt::Pause(error)) => RunEvent::paused(error, Vec::new()),
        Err(Halt::Decide { error, choices }) => RunEvent::paused(error, choices),
        Err(Halt::Signal(number)) => {
            let message = format!("interrupted by signal {number}");
            RunEvent::paused(Error::new(ErrorKind::Signal, message), Vec::new())
        }
        Err(Halt::Session(handover)) => RunEvent::HandedOver(handover),
        Err(Halt::Refuse(reason)) => RunEvent::Declined { reason },
        Err(Halt::Ask { question, choices }) => RunEvent::Waiting {
            question,
            choices,
            is_consent: false,
        },
        Err(Halt::Consent { question }) => RunEvent::Waiting {
            question,
            choices: vec![consent::ALLOW.into(), consent::REFUSE.into()],
            is_consent: true,
        },
    }
}

/// Runs the workflow's `when.paused` commands and the config's `notify` command.
fn announce(engine: &Engine, run: &ActiveRun, event: &RunEvent) {
    if let RunEvent::Paused { reason, .. } = event {
        RunHost { engine, run }.run_when_commands(WhenEvent::Paused, &json!({"reason": reason}));
    }
    notify::stopped(engine, event);
}

/// A workflow that names its own branch leaves no worktree behind if it did no work, or if it
/// calls that worktree temporary.
fn remove_unused_worktree(engine: &Engine) {
    let status = engine.top.read(|run| run.status(false));
    let is_temporary = engine.settings.is_worktree_temporary;
    if (engine.settings.branch.is_some() || is_temporary)
        && matches!(status, RunStatus::Done | RunStatus::Failed)
    {
        // If this fails, `loopcraft clean` can do it later.
        let _ = cleanup::remove_if_unused(engine.project, &engine.top.snapshot(), is_temporary);
    }
}
