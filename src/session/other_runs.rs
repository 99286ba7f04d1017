//! What a session is told of runs that it does not work for.

use super::protocol::{HookPayload, HookResponse};
use super::stopped_run::{RunRelation, describe_for_model, subject_of};
use crate::run::{Listener, Project, RunSnapshot, RunStatus};
use crate::util::error::{ErrorKind, Result};
use crate::util::ids::SessionId;
use crate::view::summary::RunSummary;

/// How many of the latest runs are looked at, so that a session starts quickly in any project.
const RUNS_TO_CONSIDER: usize = 10;

/// Tells a new session of the project's latest run that is waiting for someone.
pub fn offer_waiting_run(payload: &HookPayload) -> Option<HookResponse> {
    let project = Project::around(&payload.folder()?).ok()?;
    let mut has_later_session_run = false;
    for listed in project.store.list().into_iter().take(RUNS_TO_CONSIDER) {
        let Ok((run, status)) = RunSnapshot::with_status(&listed.folder) else {
            continue;
        };
        // A paused run that the user has followed with another was left on purpose.
        let is_left = has_later_session_run && status != RunStatus::Waiting;
        has_later_session_run |= run.session.is_some();
        if is_left || !is_worth_offering(&run, status) {
            continue;
        }
        let mut offer = RunSummary::of(&listed.folder, &run, status).headline();
        if let Some(subject) = subject_of(&run) {
            offer += &format!(", on \"{subject}\"");
        }
        return Some(HookResponse {
            for_model: describe_for_model(&listed.folder, RunRelation::Offered).ok(),
            for_user: Some(format!("{offer}. Say \"continue\" to take it up here.")),
            pointer: None,
        });
    }
    None
}

/// A run that someone stopped on purpose is not offered, and nor is a headless one that paused.
fn is_worth_offering(run: &RunSnapshot, status: RunStatus) -> bool {
    match status {
        RunStatus::Waiting => true,
        RunStatus::Running | RunStatus::Interrupted | RunStatus::Paused => {
            run.session.is_some() && run.pause_kind() != Some(ErrorKind::Stopped)
        }
        RunStatus::Done | RunStatus::Failed | RunStatus::Blocked => false,
    }
}

/// Tells `listener` of each run that the session started in the background and that has stopped.
pub fn stopped_detached_runs(session: &SessionId, listener: Listener) -> Result<HookResponse> {
    let mut response = HookResponse::default();
    for folder in session.take_stopped_runs(listener)? {
        // The session has taken this run over, and hears of it as its worker.
        if RunSnapshot::read(&folder)?.session.as_ref() == Some(session) {
            continue;
        }
        response = response.and(match listener {
            Listener::User => {
                HookResponse::tell_user(RunSummary::read(&folder)?.render_for_session(&[]))
            }
            Listener::Model => {
                HookResponse::tell_model(describe_for_model(&folder, RunRelation::Detached)?)
            }
        });
    }
    Ok(response)
}
