//! Runs the config's commands that tell a tracker or a code host what became of an item.

use std::ffi::OsString;

use crate::actions::adapter;
use crate::actions::result::OrFail;
use crate::steps::StepContext;
use crate::util::text;

const MAX_TEXT_BYTES: usize = 60_000;

/// What such a command is told. Each field becomes an environment variable, empty if it is absent.
#[derive(Default)]
pub struct WriteBackVariables {
    pub item_id: String,
    pub item_ref: Option<String>,
    pub event: Option<String>,
    pub writeback: Option<String>,
    pub verdict: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub pr_url: Option<String>,
    pub note: Option<String>,
    pub title: Option<String>,
    /// The worker's account and the judge's remarks, which may have several lines.
    pub account: Option<String>,
    pub pr_title: Option<String>,
    /// This may have several lines too.
    pub pr_body: Option<String>,
    /// Whether the tracker had the item as blocked when this work on it began.
    pub was_blocked: bool,
}

/// Returns the command that the config sets. A blank one counts as not set.
pub fn configured_command(setting: &Option<String>) -> Option<&str> {
    setting
        .as_deref()
        .filter(|command| !command.trim().is_empty())
}

/// Runs the command at most once, and returns what it printed.
pub fn run(context: &StepContext, command: &str, variables: WriteBackVariables) -> OrFail<String> {
    let env = vec![
        variable("LOOP_ITEM_ID", Some(variables.item_id)),
        variable("LOOP_ITEM_REF", variables.item_ref),
        variable("LOOP_EVENT", variables.event),
        variable("LOOP_WRITEBACK", variables.writeback),
        variable("LOOP_VERDICT", variables.verdict),
        variable("LOOP_COMMIT", variables.commit),
        variable("LOOP_BRANCH", variables.branch),
        variable("LOOP_BASE", variables.base),
        variable("LOOP_PR_URL", variables.pr_url),
        variable("LOOP_NOTE", variables.note),
        variable("LOOP_ITEM_TITLE", variables.title),
        text_variable("LOOP_ACCOUNT", variables.account),
        variable("LOOP_PR_TITLE", variables.pr_title),
        text_variable("LOOP_PR_BODY", variables.pr_body),
        variable(
            "LOOP_WAS_BLOCKED",
            variables.was_blocked.then(|| "1".into()),
        ),
    ];
    adapter::run_at_most_once(context, command, None, env)
}

/// Makes a variable whose value is one short line of printable text.
fn variable(name: &str, value: Option<String>) -> (String, OsString) {
    let line = text::one_line(&text::printable(&value.unwrap_or_default()));
    (name.to_owned(), text::truncate(&line, 1000).into())
}

/// Makes a variable whose value is printable text, and fits in any environment.
fn text_variable(name: &str, value: Option<String>) -> (String, OsString) {
    let text = text::printable(value.unwrap_or_default().trim());
    (
        name.to_owned(),
        text::head_and_tail(&text, MAX_TEXT_BYTES, 0).into(),
    )
}
