//! The config's command for pull requests.

use crate::actions::result::{ActionFailure, OrFail};
use crate::steps::StepContext;

/// Returns the command with `verb` after it. The action fails if the config has none.
pub fn with_verb(context: &StepContext, verb: &str) -> OrFail<String> {
    match context
        .config
        .pull_request
        .command
        .as_deref()
        .map(str::trim)
    {
        None | Some("") => Err(ActionFailure::Fail(
            "`pull_request.command` is not set in .loop/config.json".into(),
        )),
        Some(command) => Ok(format!("{command} {verb}")),
    }
}
