//! The config's `pull_request`.

use serde::{Deserialize, Serialize};

/// Says how draft pull requests are written, and followed up.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "PullRequest"))]
#[serde(default, deny_unknown_fields)]
pub struct PullRequestConfig {
    /// The template of a draft's title. It may use `title` and `id`.
    pub title: String,
    /// The template of a draft's body. It may use `title`, `id`, `account`, `verdict`, `tests`,
    /// `accepted`, `template`, and `body`, which has all of those sections.
    pub body: String,
    /// The command that is given `pulls`, `pull ID` or `reply ID`, for `run follow-up`.
    pub command: Option<String>,
    /// The bots whose comments are instructions, although they have no write permission.
    pub bots: Vec<String>,
    /// The most rounds of fixing before a person is asked.
    pub rounds: u32,
}

impl Default for PullRequestConfig {
    fn default() -> Self {
        Self {
            title: "{{ title }}".into(),
            body: "{{ body }}".into(),
            command: None,
            bots: Vec::new(),
            rounds: 3,
        }
    }
}
