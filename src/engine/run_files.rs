//! Keeps agents from changing a run through its own files: its journal, checkpoint and pins.
//!
//! Each `Recorder` puts its own files back. This reports that, and fails the step that did it.

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::recorder::Recorder;
use crate::journal::RestoredFile;
use crate::language::definition::Outcome;
use crate::machine::{Job, JobKind, StepResult};
use crate::util::error::Result;
use crate::util::text;
use crate::workspace::WorkLog;

/// Puts back the files of `run` and of the runs above it. Warns of every file that has been put
/// back since the last call, and returns their names.
pub fn restore(engine: &Engine, run: &ActiveRun) -> Result<Vec<String>> {
    for run in run.and_parents() {
        run.recorder.restore_files()?;
    }
    report(engine, run)
}

/// Does the same as [`restore`], without looking at the files again.
pub fn report(engine: &Engine, run: &ActiveRun) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for run in run.and_parents() {
        names.extend(warn_of(engine.top, &run.recorder.take_restored())?);
    }
    names.sort();
    names.dedup();
    Ok(names)
}

/// Adds a warning for each file to the journal `top`, and returns the files' names.
pub fn warn_of(top: &Recorder, restored: &[RestoredFile]) -> Result<Vec<String>> {
    for file in restored {
        top.warn(file.describe())?;
    }
    Ok(restored.iter().map(RestoredFile::name).collect())
}

/// Fails the result of a step during which the files `edited` were changed, if it can have been
/// the one that changed them.
pub fn fail_if_edited(job: &Job, result: &mut StepResult, edited: &[String]) {
    let is_to_blame = match &job.kind {
        JobKind::Run { .. } | JobKind::Agent(_) | JobKind::Judge(_) | JobKind::Together(_) => true,
        JobKind::Action { action, .. } => {
            action.signature().starts_processes && action.signature().can_fail
        }
        // A commit looks for itself before it lands. Afterwards it is too late to fail.
        JobKind::Commit(_) | JobKind::Ask { .. } | JobKind::Each(_) | JobKind::Call(_) => false,
    };
    if edited.is_empty() || !is_to_blame {
        return;
    }
    result.outcome = Outcome::Fail;
    result.is_inconclusive = true;
    result.members.clear();
    result.reason = format!(
        "the run's own files are protected, so the changes to them were undone: {}",
        text::list(edited, 20)
    );
}
