//! The three hooks: SessionStart, Stop and PreCompact.

use super::protocol::{HookPayload, HookResponse};
use super::{briefing, handoff_reminder, turn};
use crate::util::error::Result;

/// Gives the model any prompt that still waits for it, and the vault's index and hand-off.
pub fn session_start(payload: &HookPayload) -> HookResponse {
    let waiting_prompt = briefing::waiting_prompt(payload);
    let Some(project) = payload.project() else {
        return waiting_prompt.map_or(HookResponse::Nothing, HookResponse::AddContext);
    };
    let context = briefing::with_memory(waiting_prompt, &project.vault);
    // If this fails, the Stop hook knows less, which is no reason to withhold the memory.
    let _ = handoff_reminder::record_session_start(payload, &project);
    HookResponse::AddContext(context)
}

/// Ends the worker's step if the session works for a run. Otherwise it may ask for a hand-off.
pub fn stop(payload: &HookPayload) -> Result<HookResponse> {
    if payload.is_from_subagent() {
        return Ok(HookResponse::Nothing);
    }
    if let Some(session) = payload.session()
        && let Some(response) = turn::end_turn(&session, payload.last_reply())?
    {
        return Ok(response);
    }
    handoff_reminder::remind_if_needed(payload)
}

/// Advises writing the hand-off before the conversation is compacted.
pub fn pre_compact(payload: &HookPayload) -> HookResponse {
    if payload.project().is_none() {
        return HookResponse::Nothing;
    }
    let advice = "the conversation is about to be compacted; \
                  bring .loop/memory/STATE.md up to date, so that the hand-off survives";
    HookResponse::TellUser(advice.into())
}
