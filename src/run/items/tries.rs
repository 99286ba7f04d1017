//! Reads one try at an item: its run, and the `then` that follows it.

use super::model::{ItemCommits, ItemState, RunItem, TreeChange};
use super::steps::{self, StepFindings};
use crate::journal::{RunFolder, THEN_SUFFIX};
use crate::language::definition::Ending;
use crate::run::snapshot::RunSnapshot;
use crate::util::error::Result;
use crate::util::files;
use crate::util::json::JsonMap;

/// What the run above an item says about a try at it.
#[derive(Clone, Copy)]
pub struct TrySetting {
    /// The item is not finished until a `then` has followed it.
    pub awaits_then: bool,
    /// An engine is driving the top-level run.
    pub is_running: bool,
}

/// Describes the try in `folder`. Returns `None` if it has not begun. The fields that say which item
/// it is are left empty.
pub fn read(folder: &RunFolder, setting: TrySetting) -> Result<Option<RunItem>> {
    let Some((run, findings)) = read_run(folder)? else {
        return Ok(None);
    };
    let mut then_folder = folder.path().as_os_str().to_owned();
    then_folder.push(THEN_SUFFIX);
    let then_folder = RunFolder::at(then_folder.into());
    let then = read_run(&then_folder)?;

    let is_done = run.ending() == Some(Ending::Done);
    let (result, cause) = match &then {
        Some((then, findings)) if is_done || !then.has_ended() => judge(then, findings, setting),
        None if run.ending().is_some() && setting.awaits_then => (in_progress(setting), None),
        _ => judge(&run, &findings, setting),
    };
    let landed = then
        .as_ref()
        .and_then(|(_, findings)| findings.landed.clone());
    let commits = findings.commits.last().map(|last| match landed {
        Some(commit) => ItemCommits {
            base: format!("{commit}~{}", findings.commits.len()),
            commit,
        },
        None => ItemCommits {
            base: format!("{}^", findings.commits[0]),
            commit: last.clone(),
        },
    });
    let commits = commits.filter(|_| is_done);
    let committed = commits.as_ref().map(|commits| TreeChange {
        base: commits.base.clone(),
        tree: commits.commit.to_string(),
    });
    let spend = &run.spend;
    let mut item = RunItem {
        result,
        cause,
        work: committed.or(findings.latest_work),
        commits,
        attempts: findings.attempts,
        tests: run.gates.summary.clone(),
        verified: findings.score,
        cost_usd: spend.cost_usd.total(spend.agent_calls),
        known_cost_usd: spend.cost_usd.known,
        agent_calls: spend.agent_calls,
        account: findings.account,
        remarks: findings.remarks,
        inputs: present_inputs(folder, &run)?,
        outputs: run.outputs(),
        folders: vec![folder.clone()],
        updated: Some(run.updated),
        ..RunItem::default()
    };
    if let Some((then, _)) = then {
        item.folders.push(then_folder);
        item.updated = Some(then.updated);
        item.then_outputs = then.outputs();
    }
    Ok(Some(item))
}

fn read_run(folder: &RunFolder) -> Result<Option<(RunSnapshot, StepFindings)>> {
    if !folder.journal().exists() {
        return Ok(None);
    }
    match crate::journal::load(folder)? {
        Some((run, _)) => Ok(Some((run, steps::read(folder)?))),
        None => Ok(None),
    }
}

fn in_progress(setting: TrySetting) -> ItemState {
    if setting.is_running {
        ItemState::Running
    } else {
        ItemState::Paused
    }
}

/// Returns where a run leaves its item, and why.
fn judge(
    run: &RunSnapshot,
    findings: &StepFindings,
    setting: TrySetting,
) -> (ItemState, Option<String>) {
    let reason = Some(run.reason.clone()).filter(|reason| !reason.is_empty());
    if !run.has_ended() {
        return (in_progress(setting), reason);
    }
    if run.ending() == Some(Ending::Done) {
        return (ItemState::Done, None);
    }
    if let Some(question) = run.question() {
        return (ItemState::Question, Some(question));
    }
    // The reason of an ending says that the attempts ran out, and the last failure says why. A run
    // that the engine ended, as for its budget, has only the reason.
    let last_failure = run.machine.result().and(findings.last_failure.clone());
    let state = match run.ending() {
        Some(Ending::Blocked) => ItemState::Blocked,
        _ => ItemState::Failed,
    };
    (state, last_failure.or(reason))
}

/// Returns the inputs that the run was given, with the edits that were made to them since.
fn present_inputs(folder: &RunFolder, run: &RunSnapshot) -> Result<JsonMap> {
    let mut inputs = run.start.inputs.clone();
    for name in &run.edited_inputs {
        if let Some(text) = files::read_text_if_present(&folder.live_input(name))? {
            inputs.insert(name.clone(), text.into());
        }
    }
    Ok(inputs)
}
