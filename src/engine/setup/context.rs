//! What the machine is told about the world, since it cannot look for itself.

use std::sync::Arc;

use jiff::ZonedDateTime;

use super::pin::ParsedPin;
use crate::journal::{RunFolder, RunStart};
use crate::machine::RunContext;
use crate::process;
use crate::run::Project;

/// Formats a time as templates see it in `run.now`.
pub fn local_time(time: &ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

pub fn now() -> String {
    local_time(&ZonedDateTime::now())
}

/// Builds the context of a top-level run. A child run's is derived from its parent's.
pub fn run_context(
    project: &Project,
    start: &RunStart,
    folder: &RunFolder,
    pinned: &ParsedPin,
) -> Arc<RunContext> {
    let worktree = start.worktree.as_ref();
    Arc::new(RunContext {
        id: Some(start.id.clone()),
        name: start.name.clone(),
        dir: folder.path().display().to_string(),
        home: start.workdir.display().to_string(),
        checkout: start.checkout.display().to_string(),
        branch: worktree.and_then(|worktree| worktree.branch.clone()),
        is_git: project.repo.is_some(),
        has_terminal: process::has_terminal(),
        base: start.base.clone(),
        config: serde_json::to_value(&pinned.config).unwrap_or_default(),
        rubrics: pinned.rubrics.names().map(str::to_owned).collect(),
        item: start.item.clone(),
        ..RunContext::default()
    })
}
