//! Pull requests and comments, in the same form for every forge. Their JSON is what an adapter's
//! `pulls`, `pull` and `comments` commands print.

use serde::{Deserialize, Deserializer, Serialize};

use super::http::log_excerpt;
use crate::util::json::{self, Json};

/// A pull request, which GitLab calls a merge request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    #[serde(deserialize_with = "as_text")]
    pub id: String,
    pub url: String,
    pub title: String,
    /// The branch that it is from.
    pub branch: String,
    /// The branch that it is for.
    pub base: String,
    /// The commit that the forge has for `branch`.
    pub head: String,
    pub open: bool,
    /// Whether `branch` is in another repository than the one that loopcraft pushes to.
    #[serde(default)]
    pub foreign: bool,
}

impl Pull {
    /// Returns whether loopcraft may have opened it. Only someone with write permission can make
    /// such a branch.
    pub fn is_ours(&self) -> bool {
        !self.foreign && (self.branch.starts_with("loop/") || self.branch.starts_with("loop-"))
    }
}

/// A pull request, with what its checks and its reviewers say.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullDetails {
    #[serde(flatten)]
    pub pull: Pull,
    /// The checks of `head`.
    pub checks: Vec<Check>,
    /// Every comment, apart from those in threads that are resolved.
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckState {
    Pending,
    Passed,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// The end of a failed job's log, or else what the check says of itself.
    #[serde(default)]
    pub log: String,
}

impl Check {
    /// Reads a commit status, which has no log. A `state` that is not known is never a pass.
    pub(super) fn of_status(name: String, state: &Json, status: &Json) -> Self {
        let state = match state.as_str() {
            Some("success" | "warning" | "skipped") => CheckState::Passed,
            Some("failure" | "error") => CheckState::Failed,
            _ => CheckState::Pending,
        };
        let parts = ["description", "target_url"].map(|part| json::to_text(&status[part]));
        let log = log_excerpt(parts.join("\n").trim());
        Self { name, state, log }
    }
}

/// A comment on an issue or a pull request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    #[serde(deserialize_with = "as_text")]
    pub id: String,
    pub author: String,
    pub body: String,
    /// Whether the author has write permission.
    #[serde(default)]
    pub writer: bool,
    /// Whether the author is the login that the adapter uses.
    #[serde(default)]
    pub own: bool,
    /// What `reply` needs in order to answer in the same thread. It is empty outside threads.
    #[serde(default)]
    pub thread: String,
    /// The file and the line that the thread is about, such as `src/a.py:12`.
    #[serde(default)]
    pub place: String,
}

/// A script may print an id as a number.
fn as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(json::to_text(&Json::deserialize(deserializer)?))
}
