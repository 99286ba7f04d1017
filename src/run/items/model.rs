//! What is known of one item. Its JSON form is the output of `items --json`, so fields may be added
//! but never changed.

use jiff::Timestamp;
use serde::Serialize;

use crate::journal::RunFolder;
use crate::run::step_data::AgentData;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::{CommitId, RunId};
use crate::util::json::{self, Json, JsonMap};
use crate::util::text;

/// Where an item stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum ItemState {
    #[default]
    #[strum(serialize = "not started")]
    NotStarted,
    Running,
    /// It has started, and its run is not running.
    Paused,
    Done,
    Blocked,
    Failed,
    /// Its worker has stopped with a question for a person.
    Question,
    /// It did not start, because a prerequisite is not done.
    Deferred,
    /// The workflow left it out.
    Skipped,
    /// It is done, and its change is on the user's branch.
    Taken,
    Rejected,
}

impl ItemState {
    /// Returns whether an engine is at work on the item, or will be when its run is resumed.
    pub fn is_in_progress(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }

    pub fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::Taken)
    }
}

/// A change, as the tree or commit before it and the one after it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TreeChange {
    pub base: String,
    pub tree: String,
}

/// The commits that finished an item.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ItemCommits {
    /// The revision before the first of them.
    pub base: String,
    pub commit: CommitId,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct DiffSize {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

/// One item of a run, over all its tries and every `redo` of it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct RunItem {
    /// Its place in the run's table, from 1. It never changes.
    pub number: usize,
    pub id: String,
    pub title: String,
    pub result: ItemState,
    /// Why it is not done, or the question that its worker asks.
    pub cause: Option<String>,
    /// The numbers of its prerequisites.
    pub after: Vec<usize>,
    /// The commits that `take` would bring. Only work that passed its checks has any.
    pub commits: Option<ItemCommits>,
    /// Its latest work, whether or not that passed.
    pub work: Option<TreeChange>,
    pub size: Option<DiffSize>,
    /// The work as each of the worker's attempts left it.
    pub attempts: Vec<TreeChange>,
    /// What the gates last showed of the tests.
    pub tests: Option<String>,
    /// The score of the last judge, such as `3/3`.
    pub verified: Option<String>,
    /// The total cost, if every agent call reported its cost.
    pub cost_usd: Option<f64>,
    /// The sum of the costs that were reported.
    pub known_cost_usd: f64,
    pub agent_calls: u64,
    /// The worker's own account of its last attempt.
    #[serde(flatten)]
    pub account: AgentData,
    /// What the judges of the last attempt want a person to know.
    pub remarks: Vec<String>,
    /// What the user has said of it with `reject` and `redo`, oldest first.
    pub notes: Vec<UserNote>,
    /// The runs of `redo` that have worked on it.
    pub redone_by: Vec<RunId>,
    /// The item as the workflow's list had it. It is null for a run that is one item.
    pub item: Json,
    /// The inputs of its workflow.
    pub inputs: JsonMap,
    /// The outputs of its workflow.
    pub outputs: JsonMap,
    /// The outputs of its `then` workflow.
    #[serde(rename = "then")]
    pub then_outputs: JsonMap,
    /// The folders of its runs, in the order in which they started.
    #[serde(skip)]
    pub folders: Vec<RunFolder>,
    /// The run of `redo` that made the latest try, if one did.
    #[serde(skip)]
    pub current_redo: Option<RunFolder>,
    /// Whether the user's branch has some run's work on the item, which may not be this run's.
    #[serde(skip)]
    pub has_version_on_branch: bool,
    /// The time of the last record of those runs.
    #[serde(skip)]
    pub updated: Option<Timestamp>,
}

/// Something that the user has said of an item's work.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UserNote {
    pub text: String,
    /// The worker's question, if the note answers one.
    pub question: Option<String>,
    /// Whether the note is the reason of a rejection.
    #[serde(rename = "rejection")]
    pub is_rejection: bool,
}

impl RunItem {
    /// Returns words such as `item 2 (Add a login page)`.
    pub fn name(&self) -> String {
        format!("item {} ({})", self.number, self.title)
    }

    /// Returns the work of the attempt with this number, from 1.
    pub fn attempt(&self, number: usize) -> Result<&TreeChange> {
        let attempt = number
            .checked_sub(1)
            .and_then(|place| self.attempts.get(place));
        attempt.ok_or_else(|| {
            let attempts = text::count(self.attempts.len(), "attempt");
            Error::new(
                ErrorKind::NotFound,
                format!("{} has no attempt {number}", self.name()),
            )
            .hint(format!("It has {attempts}."))
        })
    }

    /// Returns the cost in words, or `None` if no agent was called or none reported a cost.
    pub fn cost(&self) -> Option<String> {
        match self.cost_usd {
            Some(cost) => Some(format!("${cost:.2}")),
            None if self.known_cost_usd > 0.0 => Some(format!("${:.2}+", self.known_cost_usd)),
            None => None,
        }
    }

    /// Returns whether the user's branch has the item, and this run has nothing newer for it.
    pub fn is_on_branch(&self) -> bool {
        self.result == ItemState::Taken
            || (self.has_version_on_branch && self.result != ItemState::Done)
    }

    pub(super) fn add_note(&mut self, text: Option<String>, is_rejection: bool) {
        let question = self
            .cause
            .clone()
            .filter(|_| self.result == ItemState::Question);
        self.notes.extend(text.map(|text| UserNote {
            text,
            question,
            is_rejection,
        }));
    }

    /// Takes in a later try. That decides where the item stands, and adds to its cost and attempts.
    pub(super) fn continue_with(&mut self, later: Self) {
        let is_cost_known = |item: &Self| item.cost_usd.is_some() || item.agent_calls == 0;
        let is_total_known = is_cost_known(self) && is_cost_known(&later);
        self.agent_calls += later.agent_calls;
        self.known_cost_usd += later.known_cost_usd;
        self.cost_usd = (is_total_known && self.agent_calls > 0).then_some(self.known_cost_usd);
        self.attempts.extend(later.attempts);
        self.folders.extend(later.folders);
        self.result = later.result;
        self.cause = later.cause;
        self.commits = later.commits;
        self.work = later.work.or(self.work.take());
        self.tests = later.tests;
        self.verified = later.verified;
        self.account = later.account;
        self.remarks = later.remarks;
        self.outputs = later.outputs;
        self.then_outputs = later.then_outputs;
        self.updated = later.updated;
        if self.inputs.is_empty() {
            self.inputs = later.inputs;
        }
    }
}

/// Returns a short title for an item of a list: its `title` field, or else the whole item.
pub fn item_title(item: &Json) -> String {
    text::subject_line(&json::to_text(item.get("title").unwrap_or(item)))
}
