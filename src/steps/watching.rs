//! Running something with a snapshot before and after.

use super::{OrHalt, StepContext};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::util::error::Error;
use crate::util::text;
use crate::workspace::{StepChanges, WritePolicy};

/// The watch is settled however `perform` ends.
pub fn watched<T>(
    stage: &mut StepContext,
    stance: WritePolicy,
    perform: impl FnOnce(&mut StepContext) -> OrHalt<T>,
) -> OrHalt<(T, StepChanges)> {
    let (name, job) = (stage.name.clone(), stage.job);
    stage
        .workspace()?
        .start_watch(&name, stance, &job.protect)?;
    let performed = perform(stage);
    let aftermath = stage.workspace()?.finish_watch()?;
    if performed.is_err() {
        stage.workspace()?.warn_of_unattributed(&aftermath)?;
    }
    let performed = performed?;
    refuse_unattributed(&aftermath)?;
    Ok((performed, aftermath))
}

pub fn refuse_unattributed(aftermath: &StepChanges) -> OrHalt<()> {
    if aftermath.unattributed.is_empty() {
        return Ok(());
    }
    let problem = Error::untyped(format!(
        "{} changed during the step, and nothing shows who changed it",
        text::list(&aftermath.unattributed, 8)
    ));
    Err(problem
        .hint("If you did it, just resume. If an agent did, put it back first.")
        .into())
}

/// Binds a result to the tree it left, and fails it if it touched a protected file.
pub fn conclude(mut result: StepResult, aftermath: &StepChanges) -> StepResult {
    if !aftermath.tampered.is_empty() {
        // Without the name of the save, so that doing it again reads as the same failure.
        result.reason = format!(
            "these files are protected, so the changes to them were undone: {}",
            text::list(&aftermath.tampered, 20)
        );
        // A step that expects to fail must not pass on this account.
        (result.outcome, result.is_void) = (Outcome::Fail, true);
    }
    StepResult {
        work: Some(aftermath.work.clone()),
        ..result
    }
}

/// A check that rewrites the work has passed only if a second run leaves it alone.
pub fn checked(
    stage: &mut StepContext,
    mut perform: impl FnMut(&mut StepContext) -> OrHalt<StepResult>,
) -> OrHalt<StepResult> {
    let (first, aftermath) = watched(stage, WritePolicy::Check, &mut perform)?;
    if aftermath.changed.is_empty() || !aftermath.tampered.is_empty() {
        return Ok(conclude(first, &aftermath));
    }
    if stage.job.once {
        let reason = format!(
            "`{}` rewrote the work, and may not run a second time to show that it holds",
            stage.job.state
        );
        return Ok(conclude(
            StepResult {
                is_void: true,
                ..StepResult::fail(reason)
            },
            &aftermath,
        ));
    }
    stage.notice(format!(
        "`{}` rewrote {}, so it runs again",
        stage.job.state,
        text::list(&aftermath.changed, 8)
    ))?;
    let (mut second, aftermath) = watched(stage, WritePolicy::Check, &mut perform)?;
    if second.outcome == Outcome::Ok && !aftermath.changed.is_empty() {
        second.reason = format!(
            "`{}` changes the work every time it runs: {}",
            stage.job.state,
            text::list(&aftermath.changed, 20)
        );
        (second.outcome, second.is_void) = (Outcome::Fail, true);
    }
    Ok(conclude(second, &aftermath))
}

/// Whatever it changes is undone. As a check it cannot then vouch for a tree that it had to change first.
pub fn undone(
    stage: &mut StepContext,
    perform: impl FnOnce(&mut StepContext) -> OrHalt<StepResult>,
) -> OrHalt<StepResult> {
    let (mut result, aftermath) = watched(stage, WritePolicy::Readonly, perform)?;
    if stage.job.is_check && !aftermath.rewrote.is_empty() {
        result.reason = format!(
            "`{}` rewrote {}, which was undone, so it says nothing about the work",
            stage.job.state,
            text::list(&aftermath.rewrote, 8)
        );
        (result.outcome, result.is_void) = (Outcome::Fail, true);
    }
    Ok(conclude(result, &aftermath))
}

/// Runs commands under whatever watch the state calls for. A plain one costs no snapshot.
pub fn as_declared(
    stage: &mut StepContext,
    mut perform: impl FnMut(&mut StepContext) -> OrHalt<StepResult>,
) -> OrHalt<StepResult> {
    let job = stage.job;
    match () {
        () if job.readonly => undone(stage, perform),
        () if job.is_check => checked(stage, perform),
        () if !job.protect.is_empty() => watched(stage, WritePolicy::Command, perform)
            .map(|(result, aftermath)| conclude(result, &aftermath)),
        () => {
            let performed = perform(stage);
            // A worktree that has vanished is made again before the next step.
            stage
                .workspace
                .as_deref_mut()
                .filter(|_| stage.root.is_dir())
                .map(|workspace| workspace.follow_head())
                .transpose()?;
            performed
        }
    }
}
