//! What a session's model is told of the run that it works for, outside the Stop hook.

use serde_json::json;

use super::briefing::waiting_prompt;
use super::protocol::HookResponse;
use super::stopped_run::{RunRelation, describe_for_model};
use crate::journal::{self, RunFolder};
use crate::language::definition::engine_prompt;
use crate::run::{RunSnapshot, RunStatus};
use crate::util::error::{ErrorKind, Result};
use crate::util::files;
use crate::util::ids::SessionId;

/// A run whose worker is the session.
struct OwnRun {
    folder: RunFolder,
    run: RunSnapshot,
    status: RunStatus,
}

impl OwnRun {
    fn of(session: &SessionId) -> Option<Self> {
        let folder = session.bound_run()?;
        let (run, status) = match RunSnapshot::with_status(&folder) {
            Ok(read) => read,
            // The next engine puts back a journal that the session has edited.
            Err(_) => (journal::fold_before_edit(&folder)?, RunStatus::Waiting),
        };
        (run.session.as_ref() == Some(session)).then_some(Self {
            folder,
            run,
            status,
        })
    }
}

/// Returns the prompt that waits for the session, or why its run has stopped.
pub fn at_start(session: &SessionId) -> Option<String> {
    let own = OwnRun::of(session)?;
    match (waiting_prompt(&own.run), own.status) {
        (Some(prompt), _) if own.folder.user_message().exists() => {
            Some(format!("{prompt}\n{}", steering_advice(&own).ok()?))
        }
        (Some(prompt), _) => Some(prompt),
        (None, RunStatus::Done | RunStatus::Failed) => None,
        (None, _) => describe_for_model(&own.folder, RunRelation::Own).ok(),
    }
}

/// Records that the user has written, so that the end of this turn does not end the worker's step,
/// and tells the model how to steer the run.
pub fn at_user_message(session: &SessionId) -> Result<HookResponse> {
    let Some(own) = OwnRun::of(session) else {
        return Ok(HookResponse::default());
    };
    if !own.status.is_finished() {
        files::write_atomic(&own.folder.user_message(), "")?;
    }
    let is_being_checked = matches!(own.status, RunStatus::Running | RunStatus::Interrupted);
    if own.run.handover.is_none() && !is_being_checked {
        // A run that expects to go on is mentioned every time. Any other is mentioned once.
        let is_news = session.record_model_told(&own.run)?;
        let is_over = own.run.has_ended() || own.run.pause_kind() == Some(ErrorKind::Stopped);
        if is_over && !is_news {
            return Ok(HookResponse::default());
        }
        let description = describe_for_model(&own.folder, RunRelation::Own)?;
        return Ok(HookResponse::tell_model(description));
    }

    let advice = HookResponse::tell_model(steering_advice(&own)?);
    match waiting_prompt(&own.run) {
        Some(prompt) if !session.was_told(&own.run) => {
            session.record_told(&own.folder, &own.run)?;
            Ok(HookResponse::tell_model(prompt).and(advice))
        }
        _ => Ok(advice),
    }
}

fn steering_advice(own: &OwnRun) -> Result<String> {
    let values = json!({"run": own.run.start.id, "is_checking": own.run.handover.is_none()});
    engine_prompt("user-message", &values)
}
