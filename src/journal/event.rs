//! The lines of a journal. Their JSON form is fixed: every later version must read it.
//!
//! The doc comments here are also the descriptions in `schemas/event.json`.

use std::path::PathBuf;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::version::VERSION;
use crate::agents::AgentUsage;
use crate::language::definition::Ending;
use crate::machine::Fact;
use crate::memory::VaultEdit;
use crate::util::error::{Error, ErrorKind};
use crate::util::ids::TreeId;
use crate::util::ids::{CommitId, ItemPath, RunId};
use crate::util::json::{self, Json, JsonMap};
use crate::workspace::{ItemResult, WorkEvent, Worktree};

/// One line of a journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct JournalRecord {
    /// The number of the line. It counts from 1, so that a missing line is noticed.
    pub seq: u64,
    /// The time at which the line was written, in RFC 3339.
    #[cfg_attr(test, schemars(with = "String"))]
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// What a record says. The machine, the engine and the workspace each have their own events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Event {
    Fact(Fact),
    Run(RunEvent),
    Work(WorkEvent),
}

/// Something that happened to the run as a whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    /// The run starts. This is the first line of every journal.
    Started(Box<RunStart>),
    /// An engine continues the run.
    Resumed {
        /// The number of the pinned files that apply from here on.
        pin: u32,
        /// The CRC-32 of their file. A child run in its parent's work tree has no such file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pin_checksum: Option<u32>,
        /// The version of loopcraft that resumed the run.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        version: Option<String>,
    },
    /// The run stops until it is resumed. With `choices`, only an answer can resume it.
    Paused {
        #[serde(default)]
        kind: ErrorKind,
        reason: String,
        hint: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        choices: Vec<String>,
    },
    /// A question needs its answer. With no choices, any text will do.
    Waiting {
        question: String,
        choices: Vec<String>,
        /// The question is whether a command that a model wrote may run.
        #[serde(
            rename = "consent",
            default,
            skip_serializing_if = "std::ops::Not::not"
        )]
        is_consent: bool,
    },
    /// The run waits for an outage or a usage limit to end.
    BackingOff {
        #[cfg_attr(test, schemars(with = "String"))]
        until: Timestamp,
        reason: String,
    },
    /// From here on the worker is this live session. With none, the engine starts an agent.
    Bound { session: Option<String> },
    /// The run has given a prompt to its live session, and waits for the session to stop.
    HandedOver(Handover),
    /// The wait for an outage or a usage limit is over.
    Woke,
    /// The run has ended. `ending` is null for a child run whose `error` went to its caller.
    Ended {
        ending: Option<Ending>,
        reason: String,
    },
    /// The creation of the run's worktree has reached this stage.
    Worktree { stage: WorktreeStage },
    /// An agent is about to be called.
    AgentCalled(CallRecord),
    /// The latest agent call has returned, at this cost.
    AgentReturned(AgentUsage),
    /// A judge that runs beside others is about to be called. An `item_called` counts the call.
    MemberCalled(CallRecord),
    /// The call with these `files` has returned. An `item_returned` counts its cost.
    MemberReturned {
        state: String,
        files: String,
        #[serde(flatten)]
        usage: AgentUsage,
    },
    /// The run waits, and the time until `wait_ended` is not running time.
    WaitBegan {
        /// The name of the step that waits, or null if all of the run's items do.
        step: Option<String>,
        reason: String,
    },
    /// The wait is over.
    WaitEnded,
    /// The workflow has added a point to a chart in the report.
    Plotted(ChartPoint),
    /// A step is about to run these items, each in a worktree of its own.
    Listed {
        step: u64,
        items: Vec<ListedItem>,
        /// Whether a `then` workflow follows each item.
        #[serde(rename = "then")]
        has_then: bool,
    },
    /// The workflow does not work on these items.
    LeftOut { items: Vec<Json> },
    /// A child run starts, or continues, in this folder.
    Item {
        folder: String,
        number: usize,
        of: usize,
    },
    /// The item or the member `by`, which runs beside others, is about to call an agent.
    ItemCalled { by: ItemPath, agent: String },
    /// The agent call of the item `by` has returned, at this cost.
    ItemReturned {
        by: ItemPath,
        #[serde(flatten)]
        usage: AgentUsage,
    },
    /// An item with its own worktree has ended, and its work is saved in these places.
    Delivered(ItemResult),
    /// A worker of the fleet has taken the item, which works in these folders from here on.
    Moved(Box<WorkerLocation>),
    /// The folder that holds the repository has been renamed.
    Renamed { from: PathBuf, to: PathBuf },
    /// The machine slept, or the engine was stopped, for this long. That is not running time.
    Slept { milliseconds: u64 },
    /// A run in a worktree has written to the vault.
    Learned {
        edit: VaultEdit,
        /// The name of the note in that vault, or "" if the edit wrote no note.
        #[serde(with = "json::empty_as_none")]
        #[cfg_attr(test, schemars(with = "String"))]
        slug: Option<String>,
    },
    /// The vault is to be committed when the run ends, with this in the commit's message.
    CommitDeferred { message: String },
    /// The workflow has written this text to a file that no other step may change.
    FileKept { path: String, text: String },
    /// Gates have run, and what they showed is stored.
    GatesRan(GateRecord),
    /// The workflow has come this far through a list that it keeps itself.
    Counted { done: usize, of: usize },
    /// Something happened that a person should know.
    Notice {
        text: String,
        /// The notice is a warning, and is repeated in the run's summary.
        #[serde(
            rename = "lasting",
            default,
            skip_serializing_if = "std::ops::Not::not"
        )]
        is_warning: bool,
    },
    /// The workflow describes where it stands. The text is shown until it gives another.
    Shown { text: String },
    /// The workflow refused to start on what it was given. The run has failed.
    Declined { reason: String },
}

/// One item of a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListedItem {
    pub item: Json,
    /// The places in the list, from 0, of the items that it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<usize>,
}

/// Names one agent call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CallRecord {
    pub state: String,
    pub role: String,
    pub agent: String,
    /// The path of the call's prompt, log and reply from the run's folder, without extension.
    pub files: String,
}

/// One value in a chart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChartPoint {
    /// The title of the chart.
    pub chart: String,
    /// The name of the point. It replaces an earlier point of the same name.
    pub label: String,
    pub value: f64,
    /// Whether the chart's line passes through the point.
    #[serde(rename = "kept")]
    pub is_kept: bool,
}

/// Names what some gates showed about one tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GateRecord {
    pub tree: TreeId,
    /// Whether the tree is what the work starts from.
    #[serde(rename = "base")]
    pub is_base: bool,
    /// For a digest of each command, the digest that names the file of its results.
    pub outcomes: BTreeMap<String, String>,
    /// The counts of the tests, and the gates that showed none, in words.
    pub summary: String,
}

impl RunEvent {
    pub fn resumed(pin: u32, pin_checksum: Option<u32>) -> Self {
        let version = Some(VERSION.to_owned());
        Self::Resumed {
            pin,
            pin_checksum,
            version,
        }
    }

    pub fn paused(cause: Error, choices: Vec<String>) -> Self {
        Self::Paused {
            kind: cause.kind,
            reason: cause.message,
            hint: cause.hint,
            choices,
        }
    }
}

impl From<RunEvent> for Event {
    fn from(event: RunEvent) -> Self {
        Self::Run(event)
    }
}

/// What a run was started with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Start"))]
pub struct RunStart {
    /// The format of the journal.
    pub format: u32,
    /// The version of loopcraft that started the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub id: RunId,
    /// The name given with `--name`, or else the workflow's name.
    pub name: String,
    pub workflow: String,
    /// The key of the workflow among the pinned files.
    pub source: String,
    /// The CRC-32 of the file that holds the first pinned files. A child run has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin_checksum: Option<u32>,
    /// The inputs as they were given, before defaults.
    pub inputs: JsonMap,
    /// The project's root in the checkout where the run was started.
    pub checkout: PathBuf,
    /// The folder that held the repository's runs then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<PathBuf>,
    /// The project's root in the work tree where the run works.
    pub workdir: PathBuf,
    /// The run's own worktree, unless it works in the checkout.
    pub worktree: Option<Worktree>,
    /// The commit that the run started from.
    pub base: Option<CommitId>,
    /// The item that a child run is for.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub item: Json,
}

/// Where an item works on a worker of the fleet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Whereabouts"))]
pub struct WorkerLocation {
    pub worker: String,
    pub checkout: PathBuf,
    pub workdir: PathBuf,
    pub worktree: Worktree,
}

/// The work that a run has given to its live session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Handover {
    pub prompt: String,
    /// The text to send to the session now. With none, the session may stop.
    pub say: Option<String>,
}

/// How far the creation of a run's worktree has come.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WorktreeStage {
    /// The worktree is being created, and lacks the run's uncommitted files.
    Empty,
    /// The files are there, and `worktree.setup` has yet to pass.
    Filled,
    Ready,
}
