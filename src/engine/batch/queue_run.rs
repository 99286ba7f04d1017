//! The child runs of a batch's `queue` workflow: describing one, and removing what it leaves.

use super::attempt::ItemAttempt;
use super::child_run::ChildRun;
use super::isolated_item;
use super::schedule::Schedule;
use crate::engine::environment::Engine;
use crate::engine::executor::ItemSpec;
use crate::journal::QUEUE_MARK;
use crate::run::RunSnapshot;
use crate::run::timeline::is_queue_run;
use crate::util::error::Result;
use crate::util::files;
use crate::workspace::saved_refs_prefix;

/// Returns the attempt's next `queue` run, which has not started.
pub fn next<'a>(schedule: &Schedule<'a>, workflow: &'a str, id: ItemAttempt) -> ChildRun<'a> {
    let mut number = 1;
    loop {
        let child = ChildRun {
            name: format!("{}{QUEUE_MARK}{number}", id.name()),
            workflow,
            ..schedule.child(id)
        };
        if !child.folder().path().exists() {
            return child;
        }
        number += 1;
    }
}

/// Begins the journal of `child`, which tries the attempt `id` on top of the attempts `ahead`.
pub fn prepare(
    engine: &Engine,
    schedule: &Schedule,
    child: &ChildRun,
    (id, run): &(ItemAttempt, RunSnapshot),
    ahead: &[ItemAttempt],
) -> Result<ItemSpec> {
    let given = &schedule.item(*id).queue_inputs;
    let base = schedule.context.base.clone();
    let inputs = schedule.bind_reported(engine, child, *id, run, given, base)?;
    child.announce()?;
    let started = isolated_item::begin_journal(engine, child, &inputs, "HEAD")?;
    let mut spec = isolated_item::describe(engine, schedule, child, &started)?;
    for (_, run) in schedule.ended().filter(|(other, _)| ahead.contains(other)) {
        let work = &run.item_result;
        if let (Some(base), Some(commit)) = (&work.base, &work.commit) {
            spec.context.ahead.push(format!("{base}..{commit}"));
        }
    }
    Ok(spec)
}

/// Removes the worktree and the refs of a `queue` run that has stopped. They hold only copies of
/// commits that the items' own refs keep.
pub fn remove(engine: &Engine, child: &ChildRun) -> Result<()> {
    isolated_item::remove_local_worktree(engine, child)?;
    let git = engine
        .project
        .require_repo("`queue` needs a worktree")?
        .git();
    let refs = git.refs_under(&saved_refs_prefix(&child.id()))?;
    git.delete_refs(&Vec::from_iter(refs.iter().map(String::as_str)))
}

/// Removes what the `queue` runs of an earlier engine have left.
pub fn remove_earlier(engine: &Engine, schedule: &Schedule) -> Result<()> {
    for folder in files::list_folder(&schedule.folder()) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let number = name.split('.').next().and_then(|text| text.parse().ok());
        let number = number.filter(|number| (1..=schedule.batch.items.len()).contains(number));
        if let Some(number) = number.filter(|_| is_queue_run(&name)) {
            let child = ChildRun {
                name: name.into_owned(),
                ..schedule.child(ItemAttempt::first(number))
            };
            // This waits until its engine has exited.
            child.read()?;
            remove(engine, &child)?;
        }
    }
    Ok(())
}
