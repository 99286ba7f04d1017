//! Makes the one commit of the vault that a run's `commit` states with `defer` have asked for.

use super::active_run::ActiveRun;
use super::environment::Engine;
use super::perform::perform_step;
use super::resume_options::ResumeOptions;
use super::work_tree::WorkTree;
use crate::language::definition::{CommitScope, Outcome};
use crate::machine::{CommitRequest, Job, JobKind, StepTimeouts};
use crate::steps::{CommitData, Halt, OrHalt, StepData};
use crate::workspace::WorkLog;

/// The name under which the commit's files are kept, as if it were a state.
const STEP_NAME: &str = "vault-commit";

/// Commits the vault of a run whose workflow has ended. After a crash this is done again, and then
/// finds nothing to commit. A refusal does not change how the run ended. An item leaves the commit
/// to the run above it, whose vault it has written to.
pub fn commit_vault(engine: &Engine, work_tree: &mut WorkTree, run: &ActiveRun) -> OrHalt<()> {
    let messages = engine.top.read(|top| top.deferred_commits.clone());
    if messages.is_empty() || engine.item.is_some() {
        return Ok(());
    }
    let job = commit_job(engine, messages.join("\n\n"));
    let refusal = match perform_step(engine, work_tree, &mut ResumeOptions::default(), run, &job) {
        Ok(result) if CommitData::from_result(&result).is_some() => {
            let notice = format!("committed the vault as {}", result.reason);
            return Ok(engine.top.notice(notice)?);
        }
        Ok(result) if result.outcome == Outcome::Ok => return Ok(()),
        Ok(result) => result.reason,
        Err(Halt::Error(error)) => error.message,
        Err(halt) => return Err(halt),
    };
    let warning =
        format!("the changes to the vault are in its files, and not committed: {refusal}");
    Ok(engine.top.warn(warning)?)
}

fn commit_job(engine: &Engine, message: String) -> Job {
    Job {
        workflow: engine.start.workflow.clone(),
        state: STEP_NAME.to_owned(),
        step: engine.top.read(|top| top.machine.last_step()),
        visit: 1,
        is_resumed: false,
        is_check: false,
        timeouts: StepTimeouts::default(),
        env: Vec::new(),
        agents: Vec::new(),
        once: false,
        protect: Vec::new(),
        readonly: false,
        kind: JobKind::Commit(CommitRequest {
            message,
            trailers: Vec::new(),
            proof: None,
            scope: CommitScope::Vault,
            is_deferred: false,
        }),
    }
}
