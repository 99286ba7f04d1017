//! Performs `together` states: several judges and read-only commands, at once, on the same work.
//!
//! They share the work tree and one watch, so nothing shows which of them has changed a file. If
//! one has, their results are dropped and they run again one by one.

use std::panic::resume_unwind;

use super::command;
use super::context::StepContext;
use super::halt::{Halt, OrHalt};
use super::judge::{self, Grading};
use super::watching::{run_readonly, run_watched};
use crate::language::definition::Outcome;
use crate::machine::{Job, JobKind, MemberResult, StepResult, TogetherJob, count_passes};
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::TreeId;
use crate::util::text;
use crate::workspace::WritePolicy;

pub fn perform(context: &mut StepContext, job: &TogetherJob) -> OrHalt<StepResult> {
    let work = context.workspace()?.work()?.tree;
    let (members, work) = match run_at_once(context, &job.members, &work)? {
        Some(members) => (members, work),
        None => run_one_by_one(context, &job.members)?,
    };
    let result = count_passes(job.need, members, work);
    if result.outcome == Outcome::Ok {
        warn_of_dissent(context, &result.members)?;
    }
    Ok(result)
}

/// Returns `None` if a member has changed the work.
fn run_at_once(
    context: &mut StepContext,
    jobs: &[Job],
    work: &TreeId,
) -> OrHalt<Option<Vec<MemberResult>>> {
    let rubrics = context.rubrics;
    let mut gradings = Vec::new();
    for job in jobs {
        gradings.push(match &job.kind {
            JobKind::Judge(judge) => Some(judge::prepare(
                &mut own_context(context, job),
                judge,
                rubrics,
            )?),
            _ => None,
        });
    }
    if context.workspace()?.work()?.tree != *work {
        return Ok(None);
    }
    let (performed, changes) = run_watched(context, WritePolicy::Readonly, |context| {
        let mut performed = Vec::new();
        let mut gradings = Some(gradings);
        context.launcher.side_by_side(&mut || {
            performed = run_in_threads(context, jobs, gradings.take().unwrap_or_default(), work);
        });
        Ok(performed)
    })?;
    let members = jobs
        .iter()
        .zip(performed)
        .map(|(job, performed)| member_result(job, performed));
    let members = members.collect::<OrHalt<_>>()?;

    // A command may leave new files behind, such as a report. A judge may not.
    let has_command = jobs
        .iter()
        .any(|job| matches!(job.kind, JobKind::Run { .. }));
    let changed = if has_command {
        &changes.rewritten
    } else {
        &changes.changed
    };
    if changed.is_empty() {
        return Ok(Some(members));
    }
    context.notice(format!(
        "one of the checks changed {}, which was undone, so they run again one by one",
        text::list(changed, 8)
    ))?;
    Ok(None)
}

fn run_in_threads(
    context: &StepContext,
    jobs: &[Job],
    gradings: Vec<Option<Grading>>,
    work: &TreeId,
) -> Vec<OrHalt<StepResult>> {
    let mut confinement = context.confinement.cloned();
    if let Some(confinement) = &mut confinement {
        confinement.discards_cache_writes = true;
    }
    // The workspace stays on this thread, so each thread's context is made from the other fields.
    let StepContext {
        run_id,
        folder,
        root,
        checkout,
        vault_home,
        store,
        config,
        rubrics,
        roles,
        include_dirty,
        launcher,
        host,
        ref step_name,
        ..
    } = *context;
    let perform = |job: &Job, grading: Option<Grading>| {
        let context = &mut StepContext {
            run_id,
            folder,
            root,
            checkout,
            vault_home,
            store,
            config,
            rubrics,
            roles,
            include_dirty,
            launcher,
            host,
            job,
            step_name: step_name.clone(),
            confinement: confinement.as_ref(),
            workspace: None,
            session_turn: None,
            shared_work: Some(work.clone()),
        };
        match grading {
            Some(Grading::Decided(result)) => Ok(*result),
            Some(Grading::Open(question)) => question.ask(context),
            None => perform_alone(context),
        }
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = jobs
            .iter()
            .zip(gradings)
            .map(|(job, grading)| scope.spawn(|| perform(job, grading)))
            .collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .map(|performed| performed.unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}

/// Gives each member a watch of its own. Returns their results, and the work that is left.
fn run_one_by_one(context: &mut StepContext, jobs: &[Job]) -> OrHalt<(Vec<MemberResult>, TreeId)> {
    let mut members = Vec::new();
    for job in jobs {
        members.push(member_result(
            job,
            perform_alone(&mut own_context(context, job)),
        )?);
    }
    Ok((members, context.workspace()?.work()?.tree))
}

/// Returns the context in which a member has the workspace to itself.
fn own_context<'a>(context: &'a mut StepContext, job: &'a Job) -> StepContext<'a> {
    StepContext {
        job,
        step_name: context.step_name.clone(),
        workspace: context.workspace.as_deref_mut(),
        session_turn: None,
        shared_work: None,
        ..*context
    }
}

fn perform_alone(context: &mut StepContext) -> OrHalt<StepResult> {
    let job = context.job;
    match &job.kind {
        JobKind::Judge(judge) => judge::perform(context, judge),
        JobKind::Run {
            command,
            parse_json,
            is_sandboxed,
        } => {
            context.confinement = context.confinement.filter(|_| *is_sandboxed);
            run_readonly(context, |context| {
                command::run(context, command, *parse_json)
            })
        }
        _ => Err(Error::new(ErrorKind::Internal, "a member is not a check").into()),
    }
}

/// A member's `error` is its own result. Any other halt is the whole step's.
fn member_result(job: &Job, performed: OrHalt<StepResult>) -> OrHalt<MemberResult> {
    let result = match performed {
        Err(Halt::Error(error)) => StepResult::error(&error),
        other => other?,
    };
    Ok(MemberResult {
        state: job.state.clone(),
        result,
    })
}

/// Names the members that were outvoted or could not vote, since the work may now land.
fn warn_of_dissent(context: &StepContext, members: &[MemberResult]) -> OrHalt<()> {
    for MemberResult { state, result } in members {
        if result.outcome != Outcome::Ok {
            let reason = text::truncate(&text::one_line(&result.reason), 300);
            context.warn(format!(
                "`{}` passed without `{state}`: {reason}",
                context.job.state
            ))?;
        }
    }
    Ok(())
}
