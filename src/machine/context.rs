//! What the machine is told about the run that it belongs to.

use serde::{Deserialize, Serialize};

use super::effect::InheritedOptions;
use crate::util::ids::{CommitId, RunId};
use crate::util::json::{self, Json, JsonMap};

/// What stays the same from one step of a run to the next.
///
/// The engine makes it when a run starts or resumes, and passes it to every call of `step`.
/// Templates read most of it as `run`, `config` and `item`. It is sent to the engines of items as
/// JSON, so that form is fixed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RunContext {
    /// The id is `None` before the run has one, and in a test case.
    #[serde(with = "json::empty_as_none")]
    pub id: Option<RunId>,
    pub name: String,
    /// The run's own folder, which holds its journal.
    pub dir: String,
    /// The folder that the top-level run works in.
    pub home: String,
    /// The project's root where the run was started.
    pub checkout: String,
    /// The branch of the top-level run's worktree.
    #[serde(with = "json::empty_as_none")]
    pub branch: Option<String>,
    pub is_git: bool,
    /// Whether a person could answer a question at once.
    pub has_terminal: bool,
    /// The commit that the run started from.
    #[serde(with = "json::empty_as_none")]
    pub base: Option<CommitId>,
    /// The project's config, with its defaults filled in.
    pub config: Json,
    /// The names of the project's rubrics.
    pub rubrics: Vec<String>,
    /// The item that a child run is for. It is null in a top-level run.
    pub item: Json,
    /// The number, from 1, that no other item has while this one runs beside others. It is 0 for
    /// a run that is no such item.
    #[serde(default)]
    pub slot: usize,
    /// The entries of the items that this one waited for, the last to finish first.
    #[serde(default)]
    pub awaited: Vec<Json>,
    /// In a `queue` workflow, the range of commits of each item that is ahead of this one.
    #[serde(default)]
    pub ahead: Vec<String>,
    /// In a `then` workflow, the outputs of the item's `queue` workflow if that ended `done`.
    #[serde(default)]
    pub tried: JsonMap,
    /// Whether a caller in a parent run has a route for the outcome `error`.
    #[serde(rename = "errors_routed")]
    pub is_error_routed: bool,
    /// The options that a child run inherits from the calls that led to it.
    #[serde(rename = "terms")]
    pub inherited_options: InheritedOptions,
    /// The calls that a simulation answers itself, so that the machine makes a job of each and does
    /// not open the called workflow. Each is named by the states that lead to it, joined by dots.
    #[serde(skip)]
    pub scripted_calls: Vec<String>,
}
