//! Deciding what became of the step that an earlier engine left unfinished.

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::perform::result_as_input;
use super::resume_options::ResumeOptions;
use super::work_tree::WorkTree;
use crate::journal::item_folder;
use crate::language::definition::{Outcome, StateKindName};
use crate::machine::{MachineInput, RunningStep, StepResult};
use crate::steps::{AskData, Halt, OrHalt, StepData};
use crate::util::error::{Error, ErrorKind, Result};

/// The answer that runs an interrupted `once` step a second time.
const RUN_AGAIN: &str = "again";

/// Returns the first input for the machine of a run that has taken steps before.
pub fn first_input(
    engine: &Engine,
    work_tree: &mut WorkTree,
    options: &mut ResumeOptions,
    run: &ActiveRun,
) -> OrHalt<MachineInput> {
    discard_if_asked(engine, work_tree, options, run)?;
    let Some(step) = run
        .recorder
        .read(|snapshot| snapshot.machine.running_step().cloned())
    else {
        engine.budget().check_for_stop()?;
        return Ok(MachineInput::Continue);
    };
    if step.kind == StateKindName::Commit
        && let Some(workspace) = &mut work_tree.workspace
        && let Some(result) = workspace
            .commits()
            .landed_result(&run.step_name(step.step, &step.state))?
    {
        return Ok(result_as_input(result));
    }
    if step.kind == StateKindName::Agent && work_tree.session_turn.is_some() {
        return Ok(MachineInput::Rejoin);
    }
    if step.kind == StateKindName::Call {
        // An answer is for the item that asked, which takes it when the call is entered again.
        return Ok(MachineInput::Interrupted);
    }
    let is_ask = step.kind == StateKindName::Ask;
    let mut result = match options.answer.take() {
        Some(answer) if is_ask => answered(&answer, options.is_open_question),
        Some(decision) if decision != RUN_AGAIN => StepResult::new(
            Outcome::from(decision),
            "so a person decided, after it was interrupted",
        ),
        None if step.once && !is_ask => return Err(needs_decision(&step)),
        _ => return Ok(MachineInput::Interrupted),
    };
    result.work = work_tree.current_work()?;
    Ok(result_as_input(result))
}

/// Returns whether a halted step must stay marked as running, because the next engine has to find
/// out what became of it before it may run again.
pub fn must_stay_running(step: &RunningStep) -> bool {
    step.once || matches!(step.kind, StateKindName::Ask | StateKindName::Commit)
}

fn discard_if_asked(
    engine: &Engine,
    work_tree: &mut WorkTree,
    options: &mut ResumeOptions,
    run: &ActiveRun,
) -> Result<()> {
    let half_done = run.recorder.read(|snapshot| {
        let (step, state) = snapshot.machine.unfinished_step()?;
        Some((step, run.step_name(step, state)))
    });
    // A step with items leaves the discard to the child run that was at work.
    if let Some((step, name)) = half_done
        && options.discard
        && !run.recorder.folder.file(item_folder(step)).exists()
    {
        options.discard = false;
        work_tree.discard_step(engine, &name)?;
    }
    Ok(())
}

fn answered(answer: &str, is_open_question: bool) -> StepResult {
    let outcome = if is_open_question {
        Outcome::Ok
    } else {
        Outcome::from_choice(answer)
    };
    let data = AskData {
        choice: answer.to_owned(),
    };
    StepResult::new(outcome, format!("the answer was `{answer}`")).with_data(data.to_json())
}

fn needs_decision(step: &RunningStep) -> Halt {
    let message = format!("`{}` may run only once, and it was interrupted", step.state);
    let error = Error::new(ErrorKind::NeedsDecision, message).hint(
        "Find out whether it took effect. Then answer `ok` or `fail` to continue with that \
         outcome, or `again` to run it again.",
    );
    let choices = [RUN_AGAIN, "ok", "fail"].map(String::from).into();
    Halt::Decide { error, choices }
}
