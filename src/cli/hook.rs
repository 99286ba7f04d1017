//! `loopcraft hook` answers the hooks of a Claude Code or Codex session. The plugin calls it.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::exit::Exit;
use crate::session::{self, HookPayload, HookResponse};
use crate::util::error::{Error, ErrorKind, Result};
use crate::view;

#[derive(Args)]
pub struct HookCommand {
    event: HookEvent,
}

#[derive(Clone, Copy, ValueEnum)]
enum HookEvent {
    SessionStart,
    Stop,
    PreCompact,
}

impl HookCommand {
    /// This never fails: whatever goes wrong, the session may go on or stop as it likes.
    pub fn execute(self) -> Result<Exit> {
        if crate::run::hooks_are_disabled() {
            return Ok(Exit::Done);
        }
        let response = std::panic::catch_unwind(|| respond(self.event))
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "an internal error")))
            .unwrap_or_else(|error| failure_response(&error));
        print(response);
        Ok(Exit::Done)
    }
}

fn respond(event: HookEvent) -> Result<HookResponse> {
    let payload = HookPayload::read();
    match event {
        HookEvent::SessionStart => Ok(session::session_start(&payload?)),
        HookEvent::Stop => session::stop(&payload?),
        HookEvent::PreCompact => Ok(session::pre_compact(&payload.unwrap_or_default())),
    }
}

fn failure_response(error: &Error) -> HookResponse {
    HookResponse::TellUser(format!(
        "the hook could not do its job: {}\n\
         The session may stop, and any run is kept as it was.",
        error.full_text()
    ))
}

fn print(response: HookResponse) {
    match response {
        HookResponse::Nothing => {}
        HookResponse::AddContext(text) => view::print(text),
        HookResponse::BlockStop(prompt) => {
            view::print_json(&json!({"decision": "block", "reason": prompt}));
        }
        HookResponse::TellUser(text) => {
            let message = format!("loopcraft: {text}");
            view::print_json(&json!({"continue": true, "systemMessage": message}));
        }
    }
}
