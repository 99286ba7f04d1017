//! What an item's engine and its parent say to each other, as JSON Lines on the engine's stdin and
//! stdout.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::AgentUsage;
use crate::config::Budget;
use crate::engine::resume_options::ResumeOptions;
use crate::engine::setup::PinnedFiles;
use crate::journal::{JournalRecord, WorkerLocation};
use crate::machine::{PathGlobs, RunContext};
use crate::util::error::Result;
use crate::util::ids::ItemPath;
use crate::util::json::JsonMap;

/// Everything that an item's engine needs besides its journal. It is the first line that the
/// engine reads, and is made again for each engine.
#[derive(Clone, Serialize, Deserialize)]
pub struct ItemSpec {
    pub pin: PinnedFiles,
    /// The inputs of the top-level run, whose workflow has a say in who plays each role.
    pub run_inputs: JsonMap,
    pub context: RunContext,
    /// The globs of the runs above the item.
    pub inherited: PathGlobs,
    /// The names of the live inputs that were edited in the runs above the item.
    #[serde(default)]
    pub edited_inputs: BTreeSet<String>,
    pub in_session: bool,
    pub time_left: Duration,
    /// The folder in which notes from `loopcraft say` wait.
    pub notes: PathBuf,
    /// The root of the project whose vault the item uses.
    pub vault_home: PathBuf,
    #[serde(rename = "opening")]
    pub resume: ResumeOptions,
    /// A fleet worker sets this to say where the item now works.
    #[serde(rename = "whereabouts")]
    pub worker_location: Option<WorkerLocation>,
    /// The item's own limits. If it reaches one, it ends `blocked`.
    #[serde(default)]
    pub budget: Budget,
    /// Another item has won, so this one only saves its work and ends.
    #[serde(rename = "cancelled", default)]
    pub is_cancelled: bool,
    /// The item is cancelled because it is no longer wanted, for this reason.
    #[serde(default)]
    pub withdrawal: Option<String>,
}

/// A message from an item's engine to its parent. `inner` is as in `ParentHandle`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ItemMessage {
    Record {
        inner: Option<ItemPath>,
        folder: PathBuf,
        record: Box<JournalRecord>,
    },
    /// The item asks to call an agent, and waits for the answer.
    ApproveCall {
        inner: Option<ItemPath>,
        agent: String,
    },
    /// The item asks for its progress to be pushed, and changes no file until the answer comes.
    PushProgress,
    Usage {
        inner: Option<ItemPath>,
        usage: AgentUsage,
    },
}

/// A message from the parent to an item's engine. Closing the pipe interrupts the engine, so it
/// never outlives its parent.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ParentMessage {
    Answer(Result<()>),
    /// The item is to pause before its next step.
    Pause,
}

pub(super) fn send(mut pipe: impl Write, message: &impl Serialize) {
    let line = serde_json::to_string(message).unwrap_or_default() + "\n";
    // A write fails only if the other side has gone, and the reader of its pipe deals with that.
    let _ = pipe.write_all(line.as_bytes());
}
