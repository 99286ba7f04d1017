//! The four hooks: SessionStart, UserPromptSubmit, Stop and PreCompact.

use super::protocol::{HookPayload, HookResponse};
use super::{briefing, handoff_reminder, last_prompt, other_runs, own_run, turn};
use crate::run::Listener;
use crate::util::error::Result;

/// Tells of the session's run, or of one that waits for a session, and gives the model the vault's
/// index and hand-off.
pub fn session_start(payload: &HookPayload) -> HookResponse {
    last_prompt::remove_old_records(payload);
    let about_runs = match payload.session().and_then(|it| own_run::at_start(&it)) {
        Some(text) => HookResponse::tell_model(text),
        None => other_runs::offer_waiting_run(payload).unwrap_or_default(),
    };
    let Some(project) = payload.project() else {
        return about_runs;
    };
    // If this fails, the Stop hook knows less, which is no reason to withhold the memory.
    let _ = handoff_reminder::record_session_start(payload, &project);
    HookResponse {
        for_model: Some(briefing::with_memory(about_runs.for_model, &project.vault)),
        ..about_runs
    }
}

/// Tells the model where the session's runs stand, so that it can do what the user's message says.
pub fn user_prompt(payload: &HookPayload) -> Result<HookResponse> {
    let Some(session) = payload.session() else {
        return Ok(HookResponse::default());
    };
    // Without this record, a stop only cannot tell what began its turn.
    let _ = last_prompt::record(&session, payload);
    let own = own_run::at_user_message(&session)?;
    Ok(own.and(other_runs::stopped_detached_runs(
        &session,
        Listener::Model,
    )?))
}

/// Ends the worker's step if the session works for a run. Otherwise it may ask for a hand-off.
pub fn stop(payload: &HookPayload) -> Result<HookResponse> {
    if payload.is_from_subagent() {
        return Ok(HookResponse::default());
    }
    let Some(session) = payload.session() else {
        return handoff_reminder::remind_if_needed(payload);
    };
    let response = match turn::end_turn(&session, payload)? {
        Some(response) => response,
        None => handoff_reminder::remind_if_needed(payload)?,
    };
    // News of another run is never worth the loss of this run's next prompt.
    let news = other_runs::stopped_detached_runs(&session, Listener::User);
    Ok(response.and(news.unwrap_or_default()))
}

/// Advises writing the hand-off before the conversation is compacted.
pub fn pre_compact(payload: &HookPayload) -> HookResponse {
    if payload.project().is_none() {
        return HookResponse::default();
    }
    let advice = "the conversation is about to be compacted; \
                  bring .loop/memory/STATE.md up to date, so that the hand-off survives";
    HookResponse::tell_user(advice.into())
}
