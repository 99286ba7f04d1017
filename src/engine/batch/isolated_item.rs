//! The parent's side of an item that has its own worktree and engine: describing it, reading why
//! it halted, and removing its worktree.

use std::sync::Arc;

use super::attempt::ItemAttempt;
use super::child_run::ChildRun;
use super::schedule::Schedule;
use crate::config::Budget;
use crate::engine::environment::Engine;
use crate::engine::executor::ItemSpec;
use crate::engine::recorder::Recorder;
use crate::engine::resume_options::ResumeOptions;
use crate::git::Git;
use crate::journal::RunStart;
use crate::machine::{BatchItem, RunContext};
use crate::run::{RunSnapshot, RunStatus};
use crate::steps::{Halt, OrHalt};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::CommitId;
use crate::util::json::JsonMap;
use crate::workspace::WorkLog;

/// Begins the item's journal if it has none, and returns what its engine must be told. The item
/// takes the answer or the session's reply out of `options` if it is waiting for that.
pub fn prepare(
    engine: &Engine,
    options: &mut ResumeOptions,
    schedule: &Schedule,
    id: ItemAttempt,
) -> OrHalt<ItemSpec> {
    let child = schedule.child(id);
    let item = schedule.item(id);
    engine.budget().check_for_stop()?;
    child.announce()?;
    let run = match child.read()? {
        Some(run) => run,
        None => begin_journal(engine, &child, &item.inputs, start_of(item, &child))?,
    };
    Ok(ItemSpec {
        resume: ResumeOptions {
            answer: options.answer.take_if(|_| run.takes_answer()),
            reply: options.reply.take_if(|_| run.handover.is_some()),
            retry: false,
            ..options.clone()
        },
        budget: item.budget,
        ..describe(engine, schedule, &child, &run)?
    })
}

/// Returns the revision that an item starts from. With `from`, the work of the items that it waited
/// for is not in the caller's HEAD, so it starts from the last of them.
fn start_of<'a>(item: &'a BatchItem, child: &'a ChildRun) -> &'a str {
    let Some(from) = &item.from else {
        return "HEAD";
    };
    let mut commits = child
        .awaited
        .iter()
        .filter_map(|entry| entry["commit"].as_str());
    commits.find(|commit| !commit.is_empty()).unwrap_or(from)
}

/// Returns what the engine of a child run must be told if it has no options or limits of its own.
pub fn describe(
    engine: &Engine,
    schedule: &Schedule,
    child: &ChildRun,
    run: &RunSnapshot,
) -> Result<ItemSpec> {
    let run_inputs = match engine.item {
        Some(item) => &item.spec.run_inputs,
        None => &engine.start.inputs,
    };
    Ok(ItemSpec {
        pin: engine.top.pinned_files(engine.top.read(|top| top.pin))?,
        run_inputs: run_inputs.clone(),
        context: RunContext {
            has_terminal: false,
            ..child.context(&schedule.context, run.start.base.clone())
        },
        inherited: child.parent.paths(),
        edited_inputs: child.parent.edited_inputs(engine),
        in_session: engine.settings.roles.in_session,
        time_left: engine.budget().time_left(),
        notes: engine.notes_folder(),
        vault_home: engine.vault_home().to_owned(),
        resume: ResumeOptions::default(),
        worker_location: None,
        budget: Budget::default(),
        is_cancelled: false,
        withdrawal: None,
    })
}

/// Writes the first record of a child run that works in a new worktree at the revision `from`.
pub fn begin_journal(
    engine: &Engine,
    child: &ChildRun,
    inputs: &JsonMap,
    from: &str,
) -> Result<RunSnapshot> {
    let project = engine.project;
    project.require_repo("`parallel` gives each item a worktree")?;
    let base = resolve_base(engine, from)?;
    let worktree = project.worktrees()?.of_item(&child.id())?;
    let start = RunStart {
        workdir: project.root_in(&worktree.path),
        worktree: Some(worktree),
        base: Some(base),
        ..child.start(engine, inputs)
    };
    let folder = child.folder();
    folder.create()?;
    Ok(Recorder::create(&folder, start, Arc::clone(&engine.observer))?.snapshot())
}

fn resolve_base(engine: &Engine, from: &str) -> Result<CommitId> {
    let commit = format!("{from}^{{commit}}");
    let arguments = [
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &commit,
    ];
    match Git::at(&engine.start.workdir).try_run(&arguments)? {
        Some(id) => Ok(CommitId::new(id)),
        None => {
            let message = format!("an item cannot start from `{from}`, which is not a commit");
            Err(Error::new(ErrorKind::Repository, message)
                .hint("Make a first commit, or fix `from`."))
        }
    }
}

/// Turns the state of an item that has stopped without ending into the parent's halt.
pub fn halt_of(number: usize, run: RunSnapshot) -> Halt {
    let status = run.status(false);
    let kind = run.pause_kind().unwrap_or(ErrorKind::Signal);
    let RunSnapshot {
        reason,
        hint,
        choices,
        handover,
        asks_consent,
        ..
    } = run;
    let error = |reason: &str| Error {
        kind,
        message: format!("item {number}: {reason}"),
        hint,
    };
    if let Some(handover) = handover {
        return Halt::Session(handover);
    }
    match status {
        RunStatus::Waiting if asks_consent => Halt::Consent {
            question: format!("item {number}: {reason}"),
        },
        RunStatus::Waiting => Halt::Ask {
            question: format!("item {number}: {reason}"),
            choices,
        },
        RunStatus::Paused if choices.is_empty() => Halt::Pause(error(&reason)),
        RunStatus::Paused => Halt::Decide {
            error: error(&reason),
            choices,
        },
        _ => Halt::Pause(error("its engine has gone")),
    }
}

/// Removes what is left of an item that has ended, all of whose work is under `refs/loopcraft/`.
/// Returns whether its worktree was still on this machine.
pub fn remove_worktree(engine: &Engine, child: &ChildRun) -> Result<bool> {
    if let Err(error) = engine.executor.release(&child.id()) {
        engine
            .top
            .warn(format!("item {}: {}", child.number, error.full_text()))?;
    }
    remove_local_worktree(engine, child)
}

/// Removes a child run's worktree from this machine. Returns whether it was there.
pub fn remove_local_worktree(engine: &Engine, child: &ChildRun) -> Result<bool> {
    // The path in the item's journal is not used, since it may be another machine's.
    let worktrees = engine.project.worktrees()?;
    worktrees.remove_item(
        &worktrees.of_item(&child.id())?,
        &child.folder().file("left"),
    )
}
