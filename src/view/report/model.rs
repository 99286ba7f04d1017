//! What the report shows. The template `page.html` reads these types by their fields' names.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use serde::Serialize;

use crate::journal::ChartPoint;
use crate::language::definition::StateKindName;
use crate::machine::MemberResult;
use crate::run::timeline::AgentCallFiles;
use crate::steps::CriterionData;
use crate::util::ids::{CommitId, TreeId};
use crate::util::json::Json;
use crate::view::graph::PathTaken;

/// Everything that happened in one run or child run.
#[derive(Default, Serialize)]
pub struct RunHistory {
    /// The name of the run's folder. For a child run, that is its place in a list: `3` or `3.then`.
    pub name: String,
    pub steps: VecDeque<ReportStep>,
    /// The number of earlier steps that are not in `steps`.
    pub left_out: usize,
    /// Whether the start of the journal was not read.
    pub is_cut: bool,
    pub items: Vec<ReportItem>,
    pub seconds: f64,
    pub cost: f64,
    /// The number of agent calls that reported no cost.
    pub unpriced: usize,
    /// This is `None` until the run has ended.
    pub ending: Option<String>,
    pub reason: String,
    /// The latest verified commit that the run made or landed.
    pub commit: Option<CommitId>,
    #[serde(skip)]
    pub path_taken: PathTaken,
    #[serde(skip)]
    pub points: Vec<ChartPoint>,
}

/// One item of a list that a run worked through.
#[derive(Serialize)]
pub struct ReportItem {
    pub number: usize,
    pub title: String,
    /// This is `None` while the item is unfinished.
    pub ending: Option<String>,
    /// Each attempt at the item, and each follow-up.
    pub runs: Vec<RunHistory>,
    /// The folders of those runs, from the parent's folder. There is at least one.
    #[serde(skip)]
    pub folders: Vec<String>,
}

#[derive(Serialize)]
pub struct ReportStep {
    pub title: String,
    pub kind: StateKindName,
    /// The number of `call` steps that this step is inside.
    pub depth: usize,
    pub attempt: Option<String>,
    /// The step's outcome, or "interrupted" or "unfinished" if it has none.
    pub outcome: String,
    /// The seconds from the start of the run, without the time that the run was paused.
    pub start: f64,
    pub seconds: f64,
    pub reason: String,
    pub output: String,
    pub criteria: Vec<CriterionData>,
    /// The results of the checks of a `together` state.
    pub members: Vec<MemberResult>,
    pub calls: Vec<ReportCall>,
    pub diff: Option<String>,
    /// The step's log, from the run's folder.
    #[serde(skip)]
    pub log: String,
    /// The work as an agent step left it.
    #[serde(skip)]
    pub work: Option<TimedTree>,
    /// Whether the workflow hides the step.
    #[serde(skip)]
    pub is_hidden: bool,
    /// The data of an action or an agent.
    #[serde(skip)]
    pub data: Json,
}

/// One agent call of a step.
#[derive(Serialize)]
pub struct ReportCall {
    pub agent: String,
    pub role: String,
    pub prompt: String,
    pub reply: String,
    pub cost: Option<f64>,
    #[serde(skip)]
    pub files: AgentCallFiles,
}

/// A git tree, and the time of the record that names it.
pub struct TimedTree {
    pub at: Timestamp,
    pub tree: TreeId,
}

/// What all the visits to the states of one name took, in the run and its child runs.
#[derive(Default, Serialize)]
pub struct StateSpend {
    pub visits: u64,
    pub seconds: f64,
    pub calls: usize,
    pub cost: f64,
    /// The number of agent calls that reported no cost.
    pub unpriced: usize,
}

pub type SpendByState = BTreeMap<String, StateSpend>;
