//! The table of a run's items, and finding the ones that a user means.

use std::collections::HashMap;
use std::path::Path;

use super::model::{ItemState, RunItem, UserNote};
use super::reviews::{self, Review};
use super::tries::{self, TrySetting};
use super::{git_facts, plan};
use crate::git::Git;
use crate::journal::{RunFolder, RunStart};
use crate::run::lifecycle::RunStatus;
use crate::run::snapshot::RunSnapshot;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::CommitId;
use crate::util::{json, text};
use crate::workspace::git_for_snapshots;

/// Every item of one run.
///
/// The items are those of the run's parallel lists, and those that its workflow left out. A run
/// that has none is one item itself, if an agent has worked in it. [`ItemTable::read`] needs only
/// the journals. [`ItemTable::compare_with`] then asks git.
pub struct ItemTable {
    pub folder: RunFolder,
    pub start: RunStart,
    pub status: RunStatus,
    /// The item with the number N is at the place N - 1.
    pub items: Vec<RunItem>,
    /// The commit with which `take` last brought each item, by its number.
    taken_as: HashMap<usize, CommitId>,
}

impl ItemTable {
    pub fn read(folder: &RunFolder) -> Result<Self> {
        let mut table = Self::read_journals(folder)?;
        table.add_reviews()?;
        table.mark_deferred();
        Ok(table)
    }

    fn read_journals(folder: &RunFolder) -> Result<Self> {
        let (run, status) = RunSnapshot::with_status(folder)?;
        let setting = |has_then: bool| TrySetting {
            awaits_then: has_then && !status.is_finished(),
            is_running: status == RunStatus::Running,
        };
        let mut items = Vec::new();
        for planned in plan::read(folder)? {
            let mut item = planned.item;
            for (folder, has_then) in &planned.tries {
                if let Some(later) = tries::read(folder, setting(*has_then))? {
                    item.continue_with(later);
                }
            }
            if let Some((state, reason)) = planned.left_out {
                item.result = state;
                item.cause = Some(reason);
                item.commits = None;
            }
            items.push(item);
        }
        if items.is_empty() && (run.spend.agent_calls > 0 || run.has_had_session) {
            let whole = tries::read(folder, setting(false))?;
            items.extend(whole.map(|item| as_only_item(item, &run.start)));
        }
        Ok(Self {
            folder: folder.clone(),
            start: run.start,
            status,
            items,
            taken_as: HashMap::new(),
        })
    }

    fn add_reviews(&mut self) -> Result<()> {
        for record in reviews::read(&self.folder)? {
            let Some(item) = self
                .items
                .iter_mut()
                .find(|item| item.number == record.item)
            else {
                continue;
            };
            let question = item
                .cause
                .clone()
                .filter(|_| item.result == ItemState::Question);
            let mut add_note = |text: Option<String>, is_rejection: bool| {
                item.notes.extend(text.map(|text| UserNote {
                    text,
                    question: question.clone(),
                    is_rejection,
                }));
            };
            match record.review {
                Review::Taken { commit } => {
                    self.taken_as.insert(record.item, commit);
                }
                Review::Rejected { reason } => {
                    add_note(reason.clone(), true);
                    item.result = ItemState::Rejected;
                    item.cause = reason;
                }
                Review::Redone { note } => {
                    add_note(note, false);
                    let redo = RunFolder::at(self.folder.path().with_file_name(record.by.as_str()));
                    item.redone_by.push(record.by);
                    // `clean --history` may have removed that run.
                    if redo.has_journal() {
                        self.taken_as.remove(&record.item);
                        let table = Self::read_journals(&redo)?;
                        match table.items.into_iter().next() {
                            Some(later) if !later.folders.is_empty() => item.continue_with(later),
                            _ if table.status.is_finished() => {}
                            _ if table.status == RunStatus::Running => {
                                item.result = ItemState::Running
                            }
                            _ => item.result = ItemState::Paused,
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// An item that has not started is deferred once a prerequisite has ended without being done.
    fn mark_deferred(&mut self) {
        let all = Vec::from_iter(1..=self.items.len());
        for number in self.with_prerequisites(&all) {
            let item = &self.items[number - 1];
            let is_stuck = |awaited: &&RunItem| {
                let state = awaited.result;
                !state.is_done() && !state.is_in_progress() && state != ItemState::NotStarted
            };
            let mut awaited = item.after.iter().map(|number| &self.items[number - 1]);
            if item.result == ItemState::NotStarted
                && let Some(awaited) = awaited.find(is_stuck)
            {
                let cause = format!("it waits for {}", awaited.name());
                self.items[number - 1].result = ItemState::Deferred;
                self.items[number - 1].cause = Some(cause);
            }
        }
    }

    /// Fills in the size of each item's work, and marks those that the branch in `checkout` has.
    pub fn compare_with(mut self, checkout: &Path) -> Self {
        let git = git_for_snapshots(self.folder.path(), checkout);
        for item in &mut self.items {
            item.size = item
                .work
                .as_ref()
                .and_then(|work| git_facts::diff_size(&git, work));
        }
        if let (Some(base), Some(_)) = (&self.start.base, &self.start.worktree) {
            let taken_as = |number| self.taken_as.get(&number);
            git_facts::mark_taken(&Git::at(checkout), base, &mut self.items, taken_as);
        }
        self
    }

    /// Returns the item that `name` means: the one with that number, or else the one with that id.
    /// With `#` before it, it is only an id.
    pub fn find(&self, name: &str) -> Result<&RunItem> {
        let id = name.trim_start_matches('#');
        let has_id = |item: &&RunItem| item.id.trim_start_matches('#').eq_ignore_ascii_case(id);
        let by_number = self
            .items
            .iter()
            .find(|item| item.number.to_string() == name);
        by_number.or(self.items.iter().find(has_id)).ok_or_else(|| {
            let run = &self.start.id;
            Error::new(
                ErrorKind::NotFound,
                format!("run {run} has no item `{name}`"),
            )
            .hint(format!("`loopcraft items {run}` lists them."))
        })
    }

    /// Is like [`Self::find`], but needs no name if the run has only one item.
    pub fn find_or_only(&self, name: Option<&str>) -> Result<&RunItem> {
        match (name, &self.items[..]) {
            (Some(name), _) => self.find(name),
            (None, [only]) => Ok(only),
            (None, items) => {
                let run = &self.start.id;
                let message = format!("run {run} has {}", text::count(items.len(), "item"));
                Err(Error::new(ErrorKind::Usage, message).hint(format!(
                    "Name one by its number in `loopcraft items {run}`."
                )))
            }
        }
    }

    /// Returns these numbers and those of all their prerequisites, each after its own. Otherwise
    /// they are in the order in which the items ended, as the run's branch has them.
    pub fn with_prerequisites(&self, numbers: &[usize]) -> Vec<usize> {
        let latest_first = |numbers: &[usize]| {
            let mut numbers = numbers.to_vec();
            numbers
                .sort_by_key(|number| std::cmp::Reverse((self.items[number - 1].updated, *number)));
            numbers.into_iter().map(|number| (number, false))
        };
        let mut order = Vec::new();
        let mut is_seen = vec![false; self.items.len()];
        // Each entry is a number, and whether that item's prerequisites are in the order already.
        let mut pending = Vec::from_iter(latest_first(numbers));
        while let Some((number, is_ready)) = pending.pop() {
            if is_ready {
                order.push(number);
            } else if !std::mem::replace(&mut is_seen[number - 1], true) {
                pending.push((number, true));
                pending.extend(latest_first(&self.items[number - 1].after));
            }
        }
        order
    }
}

/// Names the item that a whole run is by the run's first input.
fn as_only_item(item: RunItem, start: &RunStart) -> RunItem {
    let first_input = item.inputs.values().find(|value| value.is_string());
    RunItem {
        number: 1,
        id: start.id.to_string(),
        title: text::subject_line(&first_input.map_or(start.name.clone(), json::to_text)),
        ..item
    }
}
