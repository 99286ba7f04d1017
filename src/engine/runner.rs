//! The loop that drives one run's machine until the run ends or halts.

use super::active_run::ActiveRun;
use super::batch::{InPlaceRunner, run_batch};
use super::environment::Engine;
use super::perform::{perform_step, result_as_input};
use super::reload::reload_if_needed;
use super::resume_options::ResumeOptions;
use super::work_tree::WorkTree;
use super::{interrupted_step, live_inputs};
use crate::machine::{Effect, Job, JobKind, MachineInput, Observation, StepResult, WorkflowResult};
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, ErrorKind, Result};

/// Drives `run`, from its start or from wherever it stopped, and returns how its workflow ended.
pub fn drive(
    engine: &Engine,
    work_tree: &mut WorkTree,
    options: &mut ResumeOptions,
    run: &ActiveRun,
) -> OrHalt<WorkflowResult> {
    reload_if_needed(engine, work_tree, options, run)?;
    if options.retry && !run.is_child() {
        run.step(engine, MachineInput::Retry)?;
    }
    Runner {
        engine,
        work_tree,
        options,
        run,
    }
    .run_to_end()
}

/// Carries out each effect that a run's machine asks for, and gives it the answer as its next
/// input. A child run in the same work tree gets a runner of its own.
struct Runner<'a> {
    engine: &'a Engine<'a>,
    work_tree: &'a mut WorkTree,
    options: &'a mut ResumeOptions,
    run: &'a ActiveRun<'a>,
}

impl Runner<'_> {
    fn run_to_end(&mut self) -> OrHalt<WorkflowResult> {
        let mut input = self.first_input()?;
        loop {
            input = match self.run.step(self.engine, input)? {
                Effect::Continue | Effect::Pause(_) => {
                    self.between_steps()?;
                    MachineInput::Continue
                }
                Effect::Observe { work } => MachineInput::Observed(self.observe(work)?),
                Effect::Perform(job) => match self.perform(&job) {
                    Ok(result) => result_as_input(result),
                    Err(Halt::Error(error)) => result_as_input(StepResult::error(&error)),
                    Err(halt) => {
                        self.suspend_step(&halt);
                        return Err(halt);
                    }
                },
                Effect::Refuse(reason) => return Err(Halt::Refuse(reason)),
                Effect::End => return Ok(self.workflow_result()?),
            };
        }
    }

    fn first_input(&mut self) -> OrHalt<MachineInput> {
        let run = self.run;
        if run.recorder.read(|snapshot| snapshot.machine.depth() > 0) {
            return interrupted_step::first_input(self.engine, self.work_tree, self.options, run);
        }
        // This writes the files of the live inputs, so that they can be edited from the start.
        live_inputs::read_edited(self.engine, run)?;
        Ok(MachineInput::Start {
            workflow: run.workflow.to_owned(),
            inputs: run.inputs.clone(),
        })
    }

    /// Stops if the run was asked to, and creates the worktree again if a step has deleted it.
    fn between_steps(&mut self) -> OrHalt<()> {
        self.engine.budget().check_for_stop()?;
        let start = &self.engine.start;
        if start.worktree.is_some() && !start.workdir.is_dir() {
            self.work_tree.prepare(self.engine, self.options)?;
        }
        Ok(())
    }

    fn observe(&mut self, needs_work: bool) -> Result<Observation> {
        let mut observation = Observation {
            live: live_inputs::read_edited(self.engine, self.run)?,
            is_unwatched: self.work_tree.workspace.is_none(),
            ..Observation::default()
        };
        if needs_work && let Some(workspace) = &mut self.work_tree.workspace {
            workspace.tracker().set_paths(&self.run.paths())?;
            observation.work = Some(workspace.work()?.tree);
            observation.base = workspace.baseline().commit().cloned();
        }
        Ok(observation)
    }

    fn perform(&mut self, job: &Job) -> OrHalt<StepResult> {
        // On a fleet worker, push the journal and the files before a slow step, so that another
        // worker can take over.
        let fleet_worker = self.engine.fleet_worker();
        if let Some(worker) = fleet_worker
            && needs_push_first(job)
        {
            worker.push_progress()?;
        }
        let result = match &job.kind {
            JobKind::Each(batch) => {
                let runner = InPlaceRunner {
                    engine: self.engine,
                    work_tree: self.work_tree,
                    options: self.options,
                    drive,
                };
                run_batch(runner, self.run, job, batch)?
            }
            _ => perform_step(self.engine, self.work_tree, self.options, self.run, job)?,
        };
        if fleet_worker.is_some()
            && let Some(workspace) = &mut self.work_tree.workspace
        {
            workspace.recovery().record_files()?;
        }
        Ok(result)
    }

    /// Gives the halted step its visit back, so that it costs no attempt.
    fn suspend_step(&self, halt: &Halt) {
        let may_run_again = self.run.recorder.read(|snapshot| {
            let step = snapshot.machine.running_step();
            step.is_some_and(|step| !interrupted_step::must_stay_running(step))
        });
        // A step that was handed to the live session goes on there.
        let must_suspend = match halt {
            Halt::Session(_) => false,
            // Nothing has run, so even a `once` step may be entered again.
            Halt::Consent { .. } => true,
            _ => may_run_again,
        };
        if must_suspend {
            // If this cannot be journaled either, the next engine does it.
            let _ = self.run.step(self.engine, MachineInput::Interrupted);
        }
    }

    fn workflow_result(&self) -> Result<WorkflowResult> {
        let result = self
            .run
            .recorder
            .read(|snapshot| snapshot.machine.result().cloned());
        result.ok_or_else(|| Error::new(ErrorKind::Internal, "the run has not ended"))
    }
}

/// Returns whether the job is slow or cannot be repeated. An agent call is not listed, because
/// asking for its approval pushes the progress anyway.
fn needs_push_first(job: &Job) -> bool {
    match &job.kind {
        JobKind::Action { action, .. } => action.signature().starts_processes,
        JobKind::Run { .. } | JobKind::Together(_) | JobKind::Commit(_) | JobKind::Each(_) => true,
        _ => job.once,
    }
}
