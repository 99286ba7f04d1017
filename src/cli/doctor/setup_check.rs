//! One entry of `doctor`'s output.

use serde::Serialize;

use crate::util::error::Result;
use crate::util::text;
use crate::view;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SetupStatus {
    Ok,
    /// Something is missing, but a run can do without it.
    Warning,
    /// A run would fail, so `doctor` exits 1.
    Problem,
}

/// The result of one check, which is one entry of the output.
#[derive(Serialize)]
pub(super) struct SetupCheck {
    name: String,
    pub status: SetupStatus,
    detail: String,
    hint: Option<String>,
    /// What a real call to an agent showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<LiveCall>,
}

/// The facts of one call that `--live` made. What the call did not show is `None`.
#[derive(Serialize)]
pub(super) struct LiveCall {
    /// This is true if the service accepted the agent's login, and `None` if the call failed first.
    pub login: Option<bool>,
    pub model: Option<String>,
    /// Whether the reply was a verdict that a run could read.
    pub structured_output: bool,
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
}

impl SetupCheck {
    /// Makes an entry from the result of a check, which holds the text to show if it passed.
    pub fn new(name: &str, status_on_error: SetupStatus, result: Result<String>) -> Self {
        let name = name.to_owned();
        match result {
            Ok(detail) => Self {
                name,
                status: SetupStatus::Ok,
                detail,
                hint: None,
                live: None,
            },
            Err(error) => Self {
                name,
                status: status_on_error,
                detail: error.message,
                hint: error.hint,
                live: None,
            },
        }
    }

    pub fn print(&self) {
        let symbol = match self.status {
            SetupStatus::Ok => "✓",
            SetupStatus::Warning => "!",
            SetupStatus::Problem => "✗",
        };
        view::print(format!("{symbol} {}: {}", self.name, self.detail));
        if let Some(hint) = &self.hint {
            view::print(text::indent(hint, "    "));
        }
    }
}
