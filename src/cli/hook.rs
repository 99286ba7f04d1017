//! `loopcraft hook`, which the plugin calls.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::Exit;
use crate::session::{self, Payload, Response};
use crate::util::error::{Error, Result};
use crate::view;

#[derive(Args)]
pub struct Hook {
    event: Event,
}

#[derive(Clone, Copy, ValueEnum)]
enum Event {
    SessionStart,
    Stop,
    PreCompact,
}

impl Hook {
    /// Never fails: whatever goes wrong, the session may go on or stop as it likes.
    pub fn execute(self) -> Result<Exit> {
        if crate::run::hooks_are_disabled() {
            return Ok(Exit::Done);
        }
        let respond = || match self.event {
            Event::SessionStart => session::session_start(&Payload::read()?),
            Event::Stop => session::stop(&Payload::read()?),
            Event::PreCompact => session::pre_compact(&Payload::read().unwrap_or_default()),
        };
        let response = std::panic::catch_unwind(respond)
            .unwrap_or_else(|_| Err(Error::untyped("an internal error")));
        let failed = |problem: Error| {
            Response::Tell(format!(
                "the hook could not do its job: {}\nThe session may stop, and any run is kept as it was.",
                problem.full_text()
            ))
        };
        match response.unwrap_or_else(failed) {
            Response::Nothing => {}
            Response::Context(text) => view::out(text),
            Response::Block(reason) => {
                view::out_json(&json!({"decision": "block", "reason": reason}))
            }
            Response::Tell(text) => view::out_json(
                &json!({"continue": true, "systemMessage": format!("loopcraft: {text}")}),
            ),
        }
        Ok(Exit::Done)
    }
}
