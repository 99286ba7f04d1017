//! A journal, with those of its items, as steps that hold what was sent and what came back.

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::Spending;
use crate::git::Git;
use crate::journal::{self, Event, JournalPosition, JournalRecord, RunEvent, RunFolder};
use crate::language::definition::{Outcome, StateKindName};
use crate::machine::{Fact, StepResult};
use crate::run::RunSnapshot;
use crate::util::error::Result;
use crate::util::json::Json;
use crate::util::text;
use crate::view::graph::Trail;
use crate::workspace::{self, WorkEvent};

use crate::view::progress::{attempt, item_title, title};

/// Of a longer run, the page shows the last.
const MOST_STEPS: usize = 1_000;
const TEXT_BYTES: usize = 100 * 1024;
const PAGE_BYTES: usize = 16 * 1024 * 1024;

#[derive(Default, Serialize)]
pub struct Story {
    /// Its place among its parent's items, such as `3.then`.
    name: String,
    steps: VecDeque<Step>,
    left_out: usize,
    items: Vec<Item>,
    seconds: f64,
    cost: f64,
    /// Calls that reported no cost.
    unpriced: usize,
    ending: String,
    reason: String,
    commit: String,
    #[serde(skip)]
    pub trail: Trail,
}

#[derive(Serialize)]
struct Item {
    number: usize,
    title: String,
    ending: String,
    /// Each try, and each `then`.
    runs: Vec<Story>,
    #[serde(skip)]
    folders: Vec<String>,
}

#[derive(Serialize)]
struct Step {
    title: String,
    kind: StateKindName,
    depth: usize,
    attempt: String,
    outcome: String,
    /// From the start of its story, without the time that it stood paused.
    start: f64,
    seconds: f64,
    reason: String,
    output: String,
    criteria: Json,
    calls: Vec<Call>,
    diff: String,
    #[serde(skip)]
    state: String,
    #[serde(skip)]
    is_hidden: bool,
    #[serde(skip)]
    log: String,
    #[serde(skip)]
    work: Option<(Timestamp, String)>,
}

#[derive(Default, Serialize)]
struct Call {
    agent: String,
    prompt: String,
    reply: String,
    cost: Option<f64>,
    #[serde(skip)]
    files: String,
}

type Baselines = Vec<(Timestamp, String)>;

pub struct Narrator {
    git: Git,
    room: usize,
    pub(super) spending: BTreeMap<String, Spending>,
}

/// One journal, while it is read.
#[derive(Default)]
struct Reading {
    story: Story,
    open: Vec<Step>,
    baselines: Baselines,
    last: Option<Timestamp>,
    left: String,
}

impl Narrator {
    pub fn new(folder: &RunFolder, ledger: &RunSnapshot) -> Self {
        Self {
            git: workspace::snapshots_of(folder.path(), &ledger.start.checkout),
            room: PAGE_BYTES,
            spending: BTreeMap::new(),
        }
    }

    /// An item in its parent's work tree goes by the parent's `baselines`.
    pub fn tell(&mut self, folder: &RunFolder, baselines: &[(Timestamp, String)]) -> Result<Story> {
        let mut reading = Reading::default();
        journal::replay(&folder.journal(), JournalPosition::default(), |record| {
            reading.see(record, &mut self.spending);
            Ok(true)
        })?;
        let Reading {
            mut story,
            open,
            baselines: own,
            ..
        } = reading;
        let baselines = if own.is_empty() { baselines } else { &own };
        story.steps.extend(open.into_iter().map(|step| Step {
            seconds: story.seconds - step.start,
            ..step
        }));
        story.steps.make_contiguous().sort_by(|one, other| {
            one.start
                .total_cmp(&other.start)
                .then(one.depth.cmp(&other.depth))
        });
        for step in &mut story.steps {
            for call in &mut step.calls {
                (call.prompt, call.reply) = (
                    self.read(&folder.file(format!("{}.prompt.md", call.files))),
                    self.read(&folder.file(format!("{}.reply.md", call.files))),
                );
            }
            let base = step.work.as_ref().and_then(|(at, work)| {
                Some((&baselines.iter().rfind(|(since, _)| since <= at)?.1, work))
            });
            step.diff = base
                .map(|(base, work)| self.diff(base, work))
                .unwrap_or_default();
            // The journal keeps no output of gates that passed.
            step.output = if step.output.is_empty() && step.kind == StateKindName::Use {
                self.read(&folder.file(&step.log))
            } else {
                self.afford(&step.output)
            };
        }
        for item in &mut story.items {
            for folder in item
                .folders
                .iter()
                .map(|name| RunFolder::at(folder.file(name)))
                .filter(|folder| folder.journal().exists())
            {
                let run = Story {
                    name: folder.id().to_string(),
                    ..self.tell(&folder, baselines)?
                };
                if !run.name.ends_with(journal::FOLLOW_UP) || item.ending == "done" {
                    item.ending = run.ending.clone();
                }
                item.runs.push(run);
            }
            let first = RunSnapshot::read(&RunFolder::at(folder.file(&item.folders[0])))
                .map(|ledger| ledger.start)
                .ok();
            item.title = first
                .as_ref()
                .map(|start| item_title(&start.item))
                .unwrap_or_default();
            // Its commit is only in its own worktree until a `then` has taken it, and one may be yet to come.
            let is_apart = first
                .and_then(|start| start.worktree)
                .is_some_and(|worktree| worktree.branch.is_none());
            let is_followed_up = item
                .runs
                .last()
                .is_some_and(|run| run.name.ends_with(journal::FOLLOW_UP));
            if is_apart && !is_followed_up && item.ending == "done" && story.ending.is_empty() {
                item.ending.clear();
            }
        }
        story.name = folder.id().to_string();
        Ok(story)
    }

    fn afford(&mut self, text: &str) -> String {
        let text = if self.room > 0 || text.len() < 200 {
            text::head_and_tail(text, TEXT_BYTES / 2, TEXT_BYTES / 2)
        } else {
            "(left out of a large report; `loopcraft logs` has it)".into()
        };
        self.room = self.room.saturating_sub(text.len());
        text
    }

    fn read(&mut self, file: &Path) -> String {
        let mut bytes = Vec::new();
        let _may_be_gone = std::fs::File::open(file).and_then(|file| {
            file.take(crate::util::limits::PARSED_BYTES as u64)
                .read_to_end(&mut bytes)
        });
        self.afford(&String::from_utf8_lossy(&bytes))
    }

    fn diff(&mut self, base: &str, work: &str) -> String {
        let file = tempfile::NamedTempFile::new().ok().filter(|file| {
            self.git
                .read_into(
                    &["diff-tree", "-p", "-M", "--end-of-options", base, work],
                    file.path(),
                )
                .is_ok()
        });
        file.map_or_else(
            || "(git no longer has this attempt)".into(),
            |file| self.read(file.path()),
        )
    }
}

impl Reading {
    fn see(&mut self, record: JournalRecord, spending: &mut BTreeMap<String, Spending>) {
        let last = self
            .last
            .replace(record.at)
            .filter(|_| !matches!(record.event, Event::Run(RunEvent::Resumed { .. })));
        self.story.seconds += last.map_or(0.0, |last| {
            last.duration_until(record.at).as_secs_f64().max(0.0)
        });
        let is_own = self.open.is_empty();
        match record.event {
            Event::Work(WorkEvent::Baseline(baseline))
                if self
                    .baselines
                    .last()
                    .is_none_or(|(_, tree)| *tree != baseline.tree) =>
            {
                self.baselines.push((record.at, baseline.tree))
            }
            Event::Fact(Fact::Entered(entry)) => self.open.push(Step {
                title: title(&entry).to_owned(),
                kind: entry.kind,
                depth: self.open.len(),
                attempt: attempt(&entry).unwrap_or_default(),
                outcome: "unfinished".into(),
                start: self.story.seconds,
                seconds: 0.0,
                reason: String::new(),
                output: String::new(),
                criteria: Json::Null,
                calls: Vec::new(),
                diff: String::new(),
                is_hidden: entry.kind == StateKindName::Set || entry.label.as_deref() == Some(""),
                log: format!("{}.log", crate::steps::step_files(entry.step, &entry.state)),
                state: entry.state,
                work: None,
            }),
            Event::Fact(Fact::Finished { result, .. }) => {
                self.close(Some(*result), record.at, spending)
            }
            Event::Fact(Fact::Suspended) => self.close(None, record.at, spending),
            Event::Fact(Fact::Refused { state, .. }) if is_own => self.left = state,
            Event::Fact(Fact::Routed { to, .. }) if is_own => self
                .story
                .trail
                .ways
                .extend([(self.left.clone(), to.to_string())]),
            // An item's calls are copied here, and told in its own story.
            Event::Run(RunEvent::AgentCalled { agent, files, .. }) => self
                .open
                .last_mut()
                .filter(|step| step.kind != StateKindName::Call)
                .into_iter()
                .for_each(|step| {
                    step.calls.push(Call {
                        agent: agent.clone(),
                        files: files.clone(),
                        ..Call::default()
                    })
                }),
            Event::Run(RunEvent::AgentReturned(usage)) => self
                .open
                .last_mut()
                .and_then(|step| step.calls.last_mut())
                .into_iter()
                .for_each(|call| call.cost = usage.cost_usd),
            Event::Run(RunEvent::Item { folder, number, .. }) => self.note_item(folder, number),
            Event::Run(RunEvent::Ended { ending, reason }) => {
                (self.story.ending, self.story.reason) = (
                    ending.map_or("error".into(), |ending| ending.to_string()),
                    reason,
                )
            }
            _ => {}
        }
    }

    fn note_item(&mut self, folder: String, number: usize) {
        let list = |folder: &str| folder.rsplit_once('/').map(|(list, _)| list.to_owned());
        match self
            .story
            .items
            .iter_mut()
            .rfind(|item| item.number == number && list(&item.folders[0]) == list(&folder))
        {
            Some(item) if item.folders.contains(&folder) => {}
            Some(item) => item.folders.push(folder),
            None => self.story.items.push(Item {
                number,
                title: String::new(),
                ending: String::new(),
                runs: Vec::new(),
                folders: vec![folder],
            }),
        }
    }

    /// With no result it was interrupted.
    fn close(
        &mut self,
        result: Option<StepResult>,
        at: Timestamp,
        spending: &mut BTreeMap<String, Spending>,
    ) {
        let Some(mut step) = self.open.pop() else {
            return;
        };
        let was_skipped = result
            .as_ref()
            .is_some_and(|result| result.outcome == Outcome::Skipped);
        step.seconds = self.story.seconds - step.start;
        if self.open.is_empty() {
            self.left = step.state.clone();
            *self
                .story
                .trail
                .visits
                .entry(step.state.clone())
                .or_default() += u64::from(result.is_some() && !was_skipped);
        }
        let cost: f64 = step.calls.iter().filter_map(|call| call.cost).sum();
        self.story.cost += cost;
        self.story.unpriced += step.calls.iter().filter(|call| call.cost.is_none()).count();
        if step.kind != StateKindName::Call
            && !was_skipped
            && !(step.is_hidden && step.calls.is_empty())
        {
            let spent = spending.entry(step.state.clone()).or_default();
            (spent.visits, spent.seconds, spent.cost) = (
                spent.visits + 1,
                spent.seconds + step.seconds,
                spent.cost + cost,
            );
            spent.calls += step.calls.len() as u64;
            spent.unpriced += step.calls.iter().filter(|call| call.cost.is_none()).count() as u64;
        }
        step.outcome = result
            .as_ref()
            .map_or("interrupted".into(), |result| result.outcome.to_string());
        if let Some(result) = result {
            self.story.commit = result.data["sha"]
                .as_str()
                .filter(|_| result.data["verified"] != "")
                .unwrap_or(&self.story.commit)
                .to_owned();
            step.criteria = if step.kind == StateKindName::Judge {
                result.data["criteria"].clone()
            } else {
                Json::Null
            };
            step.work = result
                .work
                .filter(|_| step.kind == StateKindName::Agent)
                .map(|work| (at, work.to_string()));
            (step.reason, step.output) = (
                result.reason,
                if step.calls.is_empty() {
                    result.output
                } else {
                    String::new()
                },
            );
        }
        if !(was_skipped || step.is_hidden && step.outcome == "ok") {
            self.story.steps.push_back(step);
            self.story.left_out += self
                .story
                .steps
                .drain(..self.story.steps.len().saturating_sub(MOST_STEPS))
                .count();
        }
    }
}
