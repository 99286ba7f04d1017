//! The lines of a journal. Their JSON form is fixed: every later version must read it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agents::Usage;
use crate::language::definition::Ending;
use crate::machine::Fact;
use crate::util::error::ErrorKind;
use crate::util::ids::{CommitId, ItemPath, RunId};
use crate::util::json::{Json, JsonMap};
use crate::workspace::{ItemResult, WorkEvent};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct JournalRecord {
    /// Counts from 1, so that a missing line shows.
    pub seq: u64,
    /// When it was written, in RFC 3339.
    #[cfg_attr(test, schemars(with = "String"))]
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Event {
    Fact(Fact),
    Run(RunEvent),
    Work(WorkEvent),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    /// The first line of every journal.
    Started(Box<RunStart>),
    /// `pin` numbers the pinned files in force from here on.
    Resumed { pin: u32 },
    /// With `choices`, only an answer can resume it.
    Paused {
        #[serde(default)]
        kind: ErrorKind,
        reason: String,
        hint: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        choices: Vec<String>,
    },
    /// An `ask` needs its answer; with no choices, any text.
    Waiting {
        question: String,
        choices: Vec<String>,
    },
    /// The run waits out an outage or a usage limit.
    BackingOff {
        #[cfg_attr(test, schemars(with = "String"))]
        until: Timestamp,
        reason: String,
    },
    /// From here on the worker is this live session, or with none a spawned agent.
    Bound { session: Option<String> },
    /// The run waits for its session to stop.
    HandedOver(Handover),
    /// That wait is over.
    Woke,
    /// `ending` is `None` for a child run whose `error` went to its caller.
    Ended {
        ending: Option<Ending>,
        reason: String,
    },
    /// How far the making of the run's worktree has come.
    Worktree { stage: WorktreeStage },
    /// `files` is the stem of the call's prompt, log and reply, from the run's folder.
    AgentCalled {
        state: String,
        role: String,
        agent: String,
        files: String,
    },
    /// What the latest agent call cost.
    AgentReturned(Usage),
    /// A child run starts, or goes on, in this folder.
    Item {
        folder: String,
        number: usize,
        of: usize,
    },
    /// An agent call of an item that has an engine of its own. `by` tells it from those of other items.
    ItemCalled { by: ItemPath, agent: String },
    /// What that call cost.
    ItemReturned {
        by: ItemPath,
        #[serde(flatten)]
        usage: Usage,
    },
    /// What an item in a worktree of its own leaves behind.
    Delivered(ItemResult),
    /// An item has been taken up on another machine, and works in these places from here on.
    Moved(Box<WorkerLocation>),
    /// An item on another machine has written to its copy of the vault. `slug` is the note's there.
    Learned {
        edit: crate::memory::VaultEdit,
        slug: String,
    },
    /// How far the run is through a list that it keeps itself.
    Counted { done: usize, of: usize },
    /// Something that a person should know.
    Notice {
        text: String,
        /// It is repeated in the run's summary.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        lasting: bool,
    },
    /// The workflow's own account of where it stands, until it gives another.
    Shown { text: String },
    /// The workflow would not start on what it was given. The run has failed.
    Declined { reason: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Start"))]
pub struct RunStart {
    pub format: u32,
    pub id: RunId,
    pub name: String,
    pub workflow: String,
    /// The key of the workflow among the pinned files.
    pub source: String,
    /// As given, before defaults.
    pub inputs: JsonMap,
    /// The project's root where the run was started.
    pub checkout: PathBuf,
    /// The project's root where it works.
    pub workdir: PathBuf,
    pub worktree: Option<Worktree>,
    pub base: Option<CommitId>,
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub item: Json,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Whereabouts"))]
pub struct WorkerLocation {
    pub worker: String,
    pub checkout: PathBuf,
    pub workdir: PathBuf,
    pub worktree: Worktree,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Worktree {
    pub name: String,
    /// An item's worktree is on no branch.
    pub branch: Option<String>,
    pub path: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Handover {
    pub prompt: String,
    /// What to tell the session now; with nothing, it may stop.
    pub say: Option<String>,
}

/// How far the making of a run's worktree has come.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WorktreeStage {
    /// It is being made, and lacks the run's uncommitted files.
    Empty,
    /// `worktree.setup` has yet to pass.
    Filled,
    Ready,
}

impl From<RunEvent> for Event {
    fn from(event: RunEvent) -> Self {
        Self::Run(event)
    }
}
