//! Keeps what is slow to work out about runs, for as long as the files behind it do not change.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Serialize;

use crate::config::Budget;
use crate::engine::{PinnedFiles, budget_of};
use crate::journal::RunFolder;
use crate::run::items::{ItemTable, REVIEWS_FILE, is_review};
use crate::run::{Project, RunSnapshot, RunStatus};
use crate::util::error::{ErrorKind, Result};
use crate::util::files::{self, FileStamp};
use crate::util::ids::{CommitId, RunId};
use crate::util::json::{self, Json};
use crate::util::sync::lock;
use crate::util::text;
use crate::view::graph::FoldedGraph;
use crate::view::summary::RunSummary;

/// The number of runs whose items, or whose graph, are kept.
const KEPT_RUNS: usize = 16;
const MAX_REASON_CHARS: usize = 400;

/// A row, with the stamp of the journal that it was read from.
type StampedRow = (Option<FileStamp>, Arc<RunRow>);

#[derive(Default)]
pub struct RunCache {
    rows: Mutex<HashMap<RunId, StampedRow>>,
    tables: Mutex<VecDeque<(TableSources, Arc<ItemTable>)>>,
    outlines: Mutex<VecDeque<Arc<RunOutline>>>,
}

/// What a list shows of one run.
#[derive(Serialize)]
pub struct RunRow {
    pub id: RunId,
    pub title: String,
    name: String,
    /// It is `None` if the run cannot be read, and `reason` then says why.
    pub status: Option<RunStatus>,
    state: Option<String>,
    reason: String,
    started: Option<Timestamp>,
    seconds: f64,
    cost: Option<String>,
    /// The run whose items it takes, rejects or redoes, if it does.
    pub reviewed_run: Option<String>,
    pub reviewed_items: Vec<String>,
    /// Whether an agent has worked in it, or may still.
    pub may_have_items: bool,
}

/// What a run's pinned files say.
#[derive(Serialize)]
pub struct RunOutline {
    #[serde(skip)]
    pin: (RunId, u32),
    graph: Option<FoldedGraph>,
    #[serde(skip)]
    pub budget: Option<Budget>,
}

/// All that a table of items was made from.
#[derive(PartialEq)]
struct TableSources {
    head: Option<CommitId>,
    /// The stamp of each journal that can change, and whether an engine is writing it.
    journals: Vec<(Option<FileStamp>, bool)>,
    reviews: Option<FileStamp>,
}

impl RunCache {
    /// Returns every run, newest first.
    pub fn rows(&self, project: &Project) -> Vec<Arc<RunRow>> {
        let mut cached = lock(&self.rows);
        let mut old = std::mem::take(&mut *cached);
        for folder in project.store.folders() {
            let stamp = files::stamp(&folder.journal());
            let kept = old.remove(&folder.id()).filter(|(old_stamp, row)| {
                *old_stamp == stamp && row.status != Some(RunStatus::Running)
            });
            let entry = kept.or_else(|| Some((stamp, Arc::new(RunRow::read(&folder)?))));
            cached.extend(entry.map(|entry| (folder.id(), entry)));
        }
        let mut rows = Vec::from_iter(cached.values().map(|(_, row)| Arc::clone(row)));
        rows.sort_by(|left, right| {
            (right.started, left.id.as_str()).cmp(&(left.started, right.id.as_str()))
        });
        rows
    }

    /// Returns the run's items, compared with the user's branch, whose commit is `head`.
    pub fn table(
        &self,
        project: &Project,
        folder: &RunFolder,
        head: Option<&CommitId>,
    ) -> Result<Arc<ItemTable>> {
        let mut cached = lock(&self.tables);
        let place = cached.iter().position(|(_, table)| table.folder == *folder);
        let old = place.and_then(|place| cached.remove(place));
        // These are read before the table, so that a change meanwhile is noticed the next time.
        let sources = TableSources::read(folder, old.as_ref().map(|(_, table)| &**table), head);
        let table = match old {
            Some((old_sources, table)) if old_sources == sources => table,
            _ => Arc::new(ItemTable::read(folder)?.compare_with(&project.root)),
        };
        cached.push_front((sources, Arc::clone(&table)));
        cached.truncate(KEPT_RUNS);
        Ok(table)
    }

    /// Returns `None` if the pinned files can no longer be read.
    pub fn outline(
        &self,
        project: &Project,
        folder: &RunFolder,
        run: &RunSnapshot,
    ) -> Option<Arc<RunOutline>> {
        let mut cached = lock(&self.outlines);
        let pin = (folder.id(), run.pin);
        if let Some(outline) = cached.iter().find(|outline| outline.pin == pin) {
            return Some(Arc::clone(outline));
        }
        let pinned = PinnedFiles::read(folder, run).ok()?.parse().ok()?;
        let outline = Arc::new(RunOutline {
            pin,
            graph: FoldedGraph::of(&pinned.program.root().workflow),
            budget: budget_of(project, &run.start, folder, &pinned).ok(),
        });
        cached.push_front(Arc::clone(&outline));
        cached.truncate(KEPT_RUNS);
        Some(outline)
    }
}

impl RunRow {
    /// Returns `None` if the run has not written its first line.
    fn read(folder: &RunFolder) -> Option<Self> {
        match RunSnapshot::with_status(folder) {
            Ok((run, status)) => Some(Self::of(folder, &run, status)),
            Err(error) if error.kind == ErrorKind::NotFound => None,
            Err(error) => Some(Self {
                id: folder.id(),
                title: format!("Run {}", folder.id()),
                name: String::new(),
                status: None,
                state: None,
                reason: error.message,
                started: None,
                seconds: 0.0,
                cost: None,
                reviewed_run: None,
                reviewed_items: Vec::new(),
                may_have_items: false,
            }),
        }
    }

    pub fn of(folder: &RunFolder, run: &RunSnapshot, status: RunStatus) -> Self {
        let summary = RunSummary::of(folder, run, status);
        // An input of several words is most likely the task.
        let mut texts = run.start.inputs.values().filter_map(Json::as_str);
        let task = texts.find(|text| text.trim().contains(' '));
        let mut title = text::subject_line(task.unwrap_or(&run.start.name));
        let input = |name: &str| run.start.inputs.get(name).filter(|_| is_review(run));
        let reviewed_run = input("run").map(json::to_text);
        let reviewed_items = input("item").map(json::to_texts).unwrap_or_default();
        if let Some(reviewed) = &reviewed_run {
            title = format!(
                "{} item {} of {reviewed}",
                run.start.name,
                text::list(&reviewed_items, 5)
            );
        }
        Self {
            id: folder.id(),
            title,
            status: Some(status),
            reason: text::truncate(&summary.reason, MAX_REASON_CHARS),
            started: Some(run.started),
            seconds: summary.seconds,
            cost: summary.cost(),
            reviewed_run,
            reviewed_items,
            may_have_items: run.spend.agent_calls > 0 || run.has_had_session,
            name: summary.name,
            state: summary.state,
        }
    }
}

impl TableSources {
    /// `known` is the last table, which tells the child runs that may still write.
    fn read(folder: &RunFolder, known: Option<&ItemTable>, head: Option<&CommitId>) -> Self {
        let items = known.into_iter().flat_map(|table| &table.items);
        let unfinished =
            items.filter(|item| item.result.is_in_progress() || item.current_redo.is_some());
        let children = unfinished.flat_map(|item| item.folders.iter().chain(&item.current_redo));
        let describe = |folder: &RunFolder| {
            (
                files::stamp(&folder.journal()),
                folder.engine_pid().is_some(),
            )
        };
        Self {
            head: head.cloned(),
            journals: [folder].into_iter().chain(children).map(describe).collect(),
            reviews: files::stamp(&folder.file(REVIEWS_FILE)),
        }
    }
}

/// Returns the commit of the user's checkout, if it has one.
pub fn checkout_commit(project: &Project) -> Option<CommitId> {
    project.repo.as_ref()?.git().resolve_commit("HEAD").ok()
}
