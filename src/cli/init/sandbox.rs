//! What `init` asks and says about the sandbox.

use super::question::ask;
use crate::engine::require_sandbox;
use crate::util::error::Result;

/// Asks whether runs should be confined. The answer that is proposed is yes if that works here.
pub(super) fn offer_sandbox() -> Result<bool> {
    let is_available = require_sandbox().is_ok();
    let choices = if is_available {
        "[Y/n]"
    } else {
        "It does not work here yet. [y/N]"
    };
    let answer = ask(&format!(
        "Run agents and gates in a sandbox, where they can write only to the project? {choices}"
    ))?;
    if answer.is_empty() {
        Ok(is_available)
    } else {
        Ok(answer.starts_with(['y', 'Y']))
    }
}

pub(super) fn describe_sandbox() -> String {
    match require_sandbox() {
        Ok(()) => "sandbox: on".into(),
        Err(error) => format!(
            "sandbox: on, but runs will refuse to start, since {}",
            error.full_text().replace('\n', "\n         ")
        ),
    }
}
