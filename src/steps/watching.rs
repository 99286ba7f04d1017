//! Runs part of a step between two snapshots, to learn what it changed and to enforce its policy.

use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use crate::language::definition::Outcome;
use crate::machine::StepResult;
use crate::util::error::{Error, ErrorKind};
use crate::util::text;
use crate::workspace::{StepChanges, WritePolicy};

/// Runs `perform` under a watch, and returns its value and what it changed. The watch is finished
/// however `perform` ends. A step that runs beside others is under their common watch already.
pub fn run_watched<T>(
    context: &mut StepContext,
    policy: WritePolicy,
    perform: impl FnOnce(&mut StepContext) -> OrHalt<T>,
) -> OrHalt<(T, StepChanges)> {
    if let Some(work) = context.shared_work.clone() {
        return Ok((perform(context)?, StepChanges::none(work)));
    }
    let step_name = context.step_name.clone();
    let job = context.job;
    let workspace = context.workspace()?;
    workspace
        .watcher()
        .start(&step_name, policy, &job.protect)?;
    let performed = perform(context);
    let changes = context.workspace()?.watcher().finish()?;
    if performed.is_err() {
        context
            .workspace()?
            .watcher()
            .warn_of_unattributed(&changes)?;
    }
    let value = performed?;
    pause_if_unattributed(&changes)?;
    Ok((value, changes))
}

/// Pauses the run if HEAD, or git's hooks or settings, changed in a way that may be the user's.
pub fn pause_if_unattributed(changes: &StepChanges) -> OrHalt<()> {
    if changes.unattributed.is_empty() {
        return Ok(());
    }
    let message = format!(
        "{} changed during the step, and nothing shows who changed it",
        text::list(&changes.unattributed, 8)
    );
    let error = Error::new(ErrorKind::Repository, message)
        .hint("If you did it, just resume. If an agent did, put it back first.");
    Err(Halt::Pause(error))
}

/// Binds a result to the work that the step left, and fails it if it changed a protected file.
pub(super) fn bind_to_work(mut result: StepResult, changes: &StepChanges) -> StepResult {
    if !changes.tampered.is_empty() {
        // The reason does not say where the changes are saved. That differs each time, and doing
        // the same thing again must read as the same failure.
        let reason = format!(
            "these files are protected, so the changes to them were undone: {}",
            text::list(&changes.tampered, 20)
        );
        discard(&mut result, reason);
    }
    result.work = Some(changes.work.clone());
    result
}

/// Turns a result into a failure that proves nothing, so that `expect: fail` cannot make it a pass.
fn discard(result: &mut StepResult, reason: String) {
    result.outcome = Outcome::Fail;
    result.is_inconclusive = true;
    result.reason = reason;
}

/// Runs `perform` as a check. A check that rewrites the work, as a formatter does, passes only if a
/// second run leaves the work alone.
pub fn run_as_check(
    context: &mut StepContext,
    mut perform: impl FnMut(&mut StepContext) -> OrHalt<StepResult>,
) -> OrHalt<StepResult> {
    let job = context.job;
    let state = &job.state;
    let (first, changes) = run_watched(context, WritePolicy::Check, &mut perform)?;
    if changes.changed.is_empty() || !changes.tampered.is_empty() {
        return Ok(bind_to_work(first, &changes));
    }
    if job.once {
        let reason = format!(
            "`{state}` rewrote the work, and may not run a second time to show that it holds"
        );
        let result = StepResult {
            is_inconclusive: true,
            ..StepResult::fail(reason)
        };
        return Ok(bind_to_work(result, &changes));
    }

    let files = text::list(&changes.changed, 8);
    context.notice(format!("`{state}` rewrote {files}, so it runs again"))?;
    let (mut second, changes) = run_watched(context, WritePolicy::Check, &mut perform)?;
    if second.outcome == Outcome::Ok && !changes.changed.is_empty() {
        let files = text::list(&changes.changed, 20);
        let reason = format!("`{state}` changes the work every time it runs: {files}");
        discard(&mut second, reason);
    }
    Ok(bind_to_work(second, &changes))
}

/// Runs `perform` and undoes whatever it changes. A check that rewrote a file then fails, because
/// what it checked is not the work that remains.
pub fn run_readonly(
    context: &mut StepContext,
    perform: impl FnOnce(&mut StepContext) -> OrHalt<StepResult>,
) -> OrHalt<StepResult> {
    let (mut result, changes) = run_watched(context, WritePolicy::Readonly, perform)?;
    if context.job.is_check && !changes.rewritten.is_empty() {
        let reason = format!(
            "`{}` rewrote {}, which was undone, so it says nothing about the work",
            context.job.state,
            text::list(&changes.rewritten, 8)
        );
        discard(&mut result, reason);
    }
    Ok(bind_to_work(result, &changes))
}

/// Runs `perform` under the watch that the state calls for. A state that calls for none costs no
/// snapshot.
pub fn run_as_declared(
    context: &mut StepContext,
    mut perform: impl FnMut(&mut StepContext) -> OrHalt<StepResult>,
) -> OrHalt<StepResult> {
    let job = context.job;
    if job.readonly {
        return run_readonly(context, perform);
    }
    if job.is_check {
        return run_as_check(context, perform);
    }
    if !job.protect.is_empty() {
        let (result, changes) = run_watched(context, WritePolicy::Command, perform)?;
        return Ok(bind_to_work(result, &changes));
    }
    let performed = perform(context);
    // The command may have removed the worktree, which is then made again before the next step.
    if let Some(workspace) = &mut context.workspace
        && context.root.is_dir()
    {
        workspace.tracker().follow_head()?;
    }
    performed
}
