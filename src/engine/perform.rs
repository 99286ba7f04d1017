//! Passing a job to the step or the action that carries it out.

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::host::RunHost;
use super::resume_options::ResumeOptions;
use super::work_tree::WorkTree;
use super::{consent, kept_files, run_files};
use crate::actions;
use crate::machine::{Job, JobKind, MachineInput, StepResult};
use crate::steps::{self, Halt, OrHalt, StepContext};
use crate::util::error::{Error, ErrorKind};
use crate::util::secrets;

/// Carries out any job but a batch of items. An edit of the run's own files fails it.
pub fn perform_step(
    engine: &Engine,
    work_tree: &mut WorkTree,
    options: &mut ResumeOptions,
    run: &ActiveRun,
    job: &Job,
) -> OrHalt<StepResult> {
    consent::require_if_needed(engine, options, run, job)?;
    // An earlier edit is this step's doing only if a live session has been working on it.
    let edited_before = run_files::report(engine, run)?;
    if let Some(turn) = &mut work_tree.session_turn {
        turn.changes.tampered.extend(edited_before);
    }
    let performed = dispatch(engine, work_tree, options, run, job);
    let edited = run_files::restore(engine, run);
    let kept = kept_files::restore(engine, run, job);
    let mut result = performed?;
    kept?;
    run_files::fail_if_edited(job, &mut result, &edited?);
    Ok(result)
}

fn dispatch(
    engine: &Engine,
    work_tree: &mut WorkTree,
    options: &ResumeOptions,
    run: &ActiveRun,
    job: &Job,
) -> OrHalt<StepResult> {
    if let Some(workspace) = &mut work_tree.workspace {
        workspace.tracker().set_paths(&run.paths())?;
    }
    let context = &mut StepContext {
        job,
        step_name: run.step_name(job.step, &job.state),
        run_id: &engine.start.id.top(),
        checkout: &engine.start.checkout,
        vault_home: engine.vault_home(),
        store: &engine.project.store,
        folder: &run.recorder.folder,
        root: &engine.start.workdir,
        config: &engine.pinned.config,
        rubrics: &engine.pinned.rubrics,
        roles: &engine.settings.roles,
        include_dirty: options.include_dirty,
        launcher: engine.supervisor,
        confinement: work_tree.confinement.as_ref(),
        workspace: work_tree.workspace.as_mut(),
        host: &RunHost { engine, run },
        session_turn: work_tree.session_turn.take(),
        shared_work: None,
    };
    match &job.kind {
        JobKind::Run {
            command,
            parse_json,
            is_sandboxed,
        } => {
            context.confinement = context.confinement.filter(|_| *is_sandboxed);
            steps::watching::run_as_declared(context, |context| {
                steps::command::run(context, command, *parse_json)
            })
        }
        JobKind::Agent(agent) => steps::agent::perform(context, agent),
        JobKind::Judge(judge) => steps::judge::perform(context, judge),
        JobKind::Together(together) => steps::together::perform(context, together),
        JobKind::Commit(request) => steps::commit::perform(context, request),
        JobKind::Ask { question, choices } => Err(Halt::Ask {
            question: question.clone(),
            choices: choices.clone(),
        }),
        JobKind::Action { action, arguments } => actions::perform(context, *action, arguments),
        JobKind::Each(_) | JobKind::Call(_) => {
            Err(Error::new(ErrorKind::Internal, "a call is not a step").into())
        }
    }
}

/// Makes the machine's input from a step's result. Secrets are masked here as they are in the
/// journal, so that the run goes on in the same way after a resume.
pub fn result_as_input(mut result: StepResult) -> MachineInput {
    mask_secrets(&mut result);
    MachineInput::Performed(Box::new(result))
}

fn mask_secrets(result: &mut StepResult) {
    result.reason = secrets::mask(&result.reason);
    result.output = secrets::mask(&result.output);
    secrets::mask_json(&mut result.data);
    for member in &mut result.members {
        mask_secrets(&mut member.result);
    }
}
