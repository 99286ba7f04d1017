//! Reads one journal into a [`RunHistory`], without the files and the child runs that it names.

use std::path::Path;

use jiff::Timestamp;

use super::model::{ReportCall, ReportItem, ReportStep, RunHistory, SpendByState, TimedTree};
use crate::journal::{self, Event, JournalPosition, JournalRecord, RunEvent, RunFolder};
use crate::language::definition::{Outcome, StateKindName};
use crate::machine::{Fact, StepResult};
use crate::run::timeline::{Timeline, TimelineStep};
use crate::steps::{CommitData, JudgeData, StepData};
use crate::util::error::Result;
use crate::util::ids::TreeId;
use crate::util::json::Json;
use crate::view::formatting::ending_name;
use crate::workspace::WorkEvent;

/// Of a run that has more steps, the page shows the last ones.
const MAX_STEPS: usize = 1_000;

/// What one journal holds for the report.
pub struct JournalContents {
    pub history: RunHistory,
    /// The trees that the work was measured against, the oldest first.
    pub baselines: Vec<TimedTree>,
}

/// Reads the journal in `folder`, and adds what its steps took to `spend`.
pub fn read(folder: &RunFolder, spend: &mut SpendByState) -> Result<JournalContents> {
    let mut reader = HistoryReader::new(spend);
    journal::replay(&folder.journal(), JournalPosition::default(), |record| {
        reader.apply(record);
        Ok(true)
    })?;
    Ok(reader.finish())
}

/// Reads only the last `bytes` of the journal, and so takes the same time for a run of any length.
pub fn read_latest(folder: &RunFolder, bytes: u64) -> Result<RunHistory> {
    let (records, is_cut) = journal::latest_records(&folder.journal(), bytes)?;
    let mut spend = SpendByState::new();
    let mut reader = HistoryReader::new(&mut spend);
    reader.history.is_cut = is_cut;
    for record in records {
        reader.apply(record);
    }
    Ok(reader.finish().history)
}

struct HistoryReader<'a> {
    timeline: Timeline,
    history: RunHistory,
    baselines: Vec<TimedTree>,
    /// The state of the run's own workflow that the next transition leaves.
    last_own_state: Option<String>,
    spend: &'a mut SpendByState,
}

impl<'a> HistoryReader<'a> {
    fn new(spend: &'a mut SpendByState) -> Self {
        Self {
            timeline: Timeline::default(),
            history: RunHistory::default(),
            baselines: Vec::new(),
            last_own_state: None,
            spend,
        }
    }

    fn apply(&mut self, record: JournalRecord) {
        let is_in_own_workflow = self.timeline.current_step().is_none();
        let ended_step = self.timeline.apply(&record);
        match (record.event, ended_step) {
            (Event::Fact(Fact::Finished { result, .. }), Some(step)) => {
                self.add_finished_step(step, *result, record.at);
            }
            (Event::Fact(Fact::Suspended), Some(step)) => self.add_interrupted_step(step),
            (Event::Fact(Fact::Refused { state, .. }), _) if is_in_own_workflow => {
                self.last_own_state = Some(state);
            }
            (Event::Fact(Fact::Routed { to, .. }), _) if is_in_own_workflow => {
                if let Some(from) = self.last_own_state.clone() {
                    let taken = &mut self.history.path_taken.transitions;
                    taken.insert((from, to.to_string()));
                }
            }
            (Event::Work(WorkEvent::Baseline(baseline)), _) => {
                if let Some(tree) = baseline.tree {
                    self.add_baseline(tree, record.at);
                }
            }
            (Event::Run(RunEvent::Item { folder, number, .. }), _) => self.add_item(folder, number),
            (Event::Run(RunEvent::Plotted(point)), _) => {
                let points = &mut self.history.points;
                points.retain(|old| old.chart != point.chart || old.label != point.label);
                points.push(point);
            }
            (Event::Run(RunEvent::Ended { ending, reason }), _) => {
                self.history.ending = Some(ending_name(ending));
                self.history.reason = reason;
            }
            _ => {}
        }
    }

    fn finish(self) -> JournalContents {
        let mut history = self.history;
        history.seconds = self.timeline.seconds();
        for step in self.timeline.into_open_steps() {
            let step = report_step(step, "unfinished".into(), history.seconds);
            history.steps.push_back(step);
        }
        // A `call` step ends after the steps inside it, but is shown before them.
        history.steps.make_contiguous().sort_by(|left, right| {
            let by_start = left.start.total_cmp(&right.start);
            by_start.then(left.depth.cmp(&right.depth))
        });
        JournalContents {
            history,
            baselines: self.baselines,
        }
    }

    fn add_baseline(&mut self, tree: TreeId, at: Timestamp) {
        if self.baselines.last().is_none_or(|last| last.tree != tree) {
            self.baselines.push(TimedTree { at, tree });
        }
    }

    /// Adds the folder of a child run to its item. The runs of one list share a parent folder.
    fn add_item(&mut self, folder: String, number: usize) {
        let list = Path::new(&folder).parent();
        let is_same_item = |item: &&mut ReportItem| {
            item.number == number && Path::new(&item.folders[0]).parent() == list
        };
        match self.history.items.iter_mut().rfind(is_same_item) {
            Some(item) if item.folders.contains(&folder) => {}
            Some(item) => item.folders.push(folder),
            None => self.history.items.push(ReportItem {
                number,
                title: String::new(),
                ending: None,
                runs: Vec::new(),
                folders: vec![folder],
            }),
        }
    }

    fn add_finished_step(&mut self, step: TimelineStep, result: StepResult, at: Timestamp) {
        let kind = step.entry.kind;
        if let Some(commit) = CommitData::from_result(&result)
            && commit.verified.is_some()
        {
            self.history.commit = Some(commit.sha);
        }
        if step.depth == 0 {
            self.last_own_state = Some(step.entry.state.clone());
        }
        if result.outcome == Outcome::Skipped {
            return;
        }
        if step.depth == 0 {
            let visits = &mut self.history.path_taken.visits;
            *visits.entry(step.entry.state.clone()).or_default() += 1;
        }
        self.count_spend(&step);
        if is_hidden(&step) && result.outcome == Outcome::Ok {
            return;
        }

        let mut shown = report_step(step, result.outcome.to_string(), self.timeline.seconds());
        if kind == StateKindName::Judge
            && let Some(verdict) = JudgeData::from_result(&result)
        {
            shown.criteria = verdict.criteria;
        }
        if matches!(kind, StateKindName::Use | StateKindName::Agent) {
            shown.data = result.data;
        }
        shown.reason = result.reason;
        shown.members = result.members;
        // The output of a step that called an agent is the reply, which is shown with the call.
        if shown.calls.is_empty() {
            shown.output = result.output;
        }
        if kind == StateKindName::Agent {
            shown.work = result.work.map(|tree| TimedTree { at, tree });
        }
        self.push_step(shown);
    }

    fn add_interrupted_step(&mut self, step: TimelineStep) {
        if step.depth == 0 {
            self.last_own_state = Some(step.entry.state.clone());
        }
        self.count_spend(&step);
        let shown = report_step(step, "interrupted".into(), self.timeline.seconds());
        self.push_step(shown);
    }

    fn count_spend(&mut self, step: &TimelineStep) {
        let cost: f64 = step.calls.iter().filter_map(|call| call.cost_usd).sum();
        let unpriced = step.calls.iter().filter(|call| call.cost_usd.is_none());
        let unpriced = unpriced.count();
        self.history.cost += cost;
        self.history.unpriced += unpriced;
        // The time of a `call` step is that of the steps inside it, which are counted themselves.
        if step.entry.kind == StateKindName::Call || (is_hidden(step) && step.calls.is_empty()) {
            return;
        }
        let spend = self.spend.entry(step.entry.state.clone()).or_default();
        spend.visits += 1;
        spend.seconds += self.timeline.seconds() - step.start_seconds;
        spend.calls += step.calls.len();
        spend.cost += cost;
        spend.unpriced += unpriced;
    }

    fn push_step(&mut self, step: ReportStep) {
        self.history.steps.push_back(step);
        if self.history.steps.len() > MAX_STEPS {
            self.history.steps.pop_front();
            self.history.left_out += 1;
        }
    }
}

/// Returns whether the step is shown only if something goes wrong in it.
fn is_hidden(step: &TimelineStep) -> bool {
    step.entry.kind == StateKindName::Set || step.is_bookkeeping()
}

/// Makes the report's entry for a step, without anything from the step's result or its files.
fn report_step(step: TimelineStep, outcome: String, end_seconds: f64) -> ReportStep {
    ReportStep {
        title: step.title().to_owned(),
        is_hidden: is_hidden(&step),
        kind: step.entry.kind,
        depth: step.depth,
        attempt: step.attempt(),
        outcome,
        start: step.start_seconds,
        seconds: end_seconds - step.start_seconds,
        reason: String::new(),
        output: String::new(),
        criteria: Vec::new(),
        members: Vec::new(),
        diff: None,
        log: step.log(),
        work: None,
        data: Json::Null,
        calls: step
            .calls
            .into_iter()
            .map(|call| ReportCall {
                agent: call.agent,
                role: call.role,
                prompt: String::new(),
                reply: String::new(),
                cost: call.cost_usd,
                files: call.files,
            })
            .collect(),
    }
}
