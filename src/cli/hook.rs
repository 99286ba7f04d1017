//! `loopcraft hook` answers the hooks of a Claude Code or Codex session. The plugin calls it.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::exit::Exit;
use crate::session::{self, HookPayload, HookResponse};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text;
use crate::view;

#[derive(Args)]
pub struct HookCommand {
    event: HookEvent,
}

#[derive(Clone, Copy, ValueEnum)]
enum HookEvent {
    SessionStart,
    Prompt,
    Stop,
    PreCompact,
}

impl HookCommand {
    /// This never fails: whatever goes wrong, the session may go on or stop as it likes.
    pub fn execute(self) -> Result<Exit> {
        if crate::run::hooks_are_disabled() {
            return Ok(Exit::Done);
        }
        let payload = HookPayload::read();
        let client = HookClient::of(&payload);
        let response = std::panic::catch_unwind(|| respond(self.event, payload))
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Internal, "an internal error")))
            .unwrap_or_else(|error| failure_response(&error));
        print(self.event, client, response);
        Ok(Exit::Done)
    }
}

/// Who reads a hook's answer, which decides its form.
#[derive(Clone, Copy, PartialEq)]
enum HookClient {
    /// Claude Code, through the plugin's script.
    ClaudeCode {
        /// Whether it runs in a terminal, which shows all that a Stop hook tells the model.
        has_screen: bool,
    },
    /// Codex, or any script that calls the hook itself.
    Other,
}

impl HookClient {
    fn of(payload: &Result<HookPayload>) -> Self {
        let is_through_plugin = std::env::var_os("LOOPCRAFT_PLUGIN").is_some();
        match payload {
            Ok(payload) if is_through_plugin && payload.is_from_claude_code() => Self::ClaudeCode {
                has_screen: std::env::var_os("CLAUDE_CODE_ENTRYPOINT")
                    .is_some_and(|it| it == "cli"),
            },
            _ => Self::Other,
        }
    }
}

fn respond(event: HookEvent, payload: Result<HookPayload>) -> Result<HookResponse> {
    match event {
        HookEvent::SessionStart => Ok(session::session_start(&payload?)),
        HookEvent::Prompt => session::user_prompt(&payload?),
        HookEvent::Stop => session::stop(&payload?),
        HookEvent::PreCompact => Ok(session::pre_compact(&payload.unwrap_or_default())),
    }
}

fn failure_response(error: &Error) -> HookResponse {
    HookResponse::tell_user(format!(
        "the hook could not do its job: {}\n\
         The session may stop, and any run is kept as it was.",
        error.full_text()
    ))
}

fn print(event: HookEvent, client: HookClient, response: HookResponse) {
    let is_claude_code = client != HookClient::Other;
    let mut for_user = response
        .for_user
        .map(|text| format!("loopcraft: {}", text::printable(&text)));
    let Some(mut for_model) = response.for_model else {
        match (for_user, event) {
            (None, _) => {}
            // Claude Code shows this hook's output as it is.
            (Some(text), HookEvent::PreCompact) if is_claude_code => view::print(text),
            (Some(text), _) => view::print_json(&json!({"continue": true, "systemMessage": text})),
        }
        return;
    };
    if let (HookClient::ClaudeCode { has_screen: true }, Some(pointer)) = (client, response.pointer)
    {
        for_model = format!(
            "{}\n{}",
            for_user.take().unwrap_or_default(),
            pointer.trim_end()
        );
    }
    let as_context = |name: &str| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": for_model}});
    let fits_as_context = for_model.encode_utf16().count() <= session::MAX_CONTEXT_LENGTH;
    let mut reply = match event {
        // Claude Code would show a `decision` as a problem.
        HookEvent::Stop if is_claude_code && fits_as_context => as_context("Stop"),
        HookEvent::Stop => json!({"decision": "block", "reason": for_model}),
        HookEvent::SessionStart if is_claude_code && for_user.is_some() => {
            as_context("SessionStart")
        }
        _ => return view::print(for_model),
    };
    if let Some(text) = for_user {
        reply["systemMessage"] = text.into();
    }
    view::print_json(&reply);
}
