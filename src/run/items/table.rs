//! The table of a run's items, and finding the ones that a user means.

use std::collections::HashMap;
use std::path::Path;

use super::model::{ItemState, RunItem};
use super::plan::{PlanEvent, PlannedItem};
use super::reviews::{self, Review, ReviewRecord};
use super::tries::{self, TrySetting};
use super::{git_facts, plan};
use crate::git::Git;
use crate::journal::{RunFolder, RunStart};
use crate::run::lifecycle::RunStatus;
use crate::run::snapshot::RunSnapshot;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::ids::CommitId;
use crate::util::text;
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
        let (run, status) = RunSnapshot::with_status(folder)?;
        let mut planned = plan::read(folder)?;
        let is_one_item = planned.is_empty() && (run.spend.agent_calls > 0 || run.has_had_session);
        if is_one_item {
            planned.push(plan::whole_run(folder, &run));
        }
        let mut table = Self {
            folder: folder.clone(),
            start: run.start,
            status,
            items: Vec::new(),
            taken_as: HashMap::new(),
        };
        let reviews = reviews::read(folder)?;
        for PlannedItem { mut item, events } in planned {
            // After `resume --retry`, a try may be later than a decision.
            let number = item.number;
            let mut reviews = reviews
                .iter()
                .filter(|record| record.item == number)
                .peekable();
            for (at, event) in events {
                while let Some(record) = reviews.next_if(|record| record.at < at) {
                    table.apply_review(&mut item, record)?;
                }
                table.apply_event(&mut item, event)?;
            }
            for record in reviews {
                table.apply_review(&mut item, record)?;
            }
            table.items.push(item);
        }
        table.mark_deferred();
        Ok(table)
    }

    fn apply_event(&mut self, item: &mut RunItem, event: PlanEvent) -> Result<()> {
        match event {
            PlanEvent::Tried { folder, has_then } => {
                let setting = TrySetting {
                    awaits_then: has_then && !self.status.is_finished(),
                    is_running: self.status == RunStatus::Running,
                };
                if let Some(later) = tries::read(&folder, setting)? {
                    self.taken_as.remove(&item.number);
                    item.continue_with(later);
                    item.current_redo = None;
                }
            }
            PlanEvent::LeftOut { state, reason } => {
                item.result = state;
                item.cause = Some(reason);
                item.commits = None;
            }
        }
        Ok(())
    }

    fn apply_review(&mut self, item: &mut RunItem, record: &ReviewRecord) -> Result<()> {
        match &record.review {
            Review::Taken { commit } => {
                self.taken_as.insert(item.number, commit.clone());
            }
            Review::Rejected { reason } => {
                item.add_note(reason.clone(), true);
                item.result = ItemState::Rejected;
                item.cause.clone_from(reason);
            }
            Review::Redone { note } => {
                item.add_note(note.clone(), false);
                item.redone_by.push(record.by.clone());
                let redo = RunFolder::at(self.folder.path().with_file_name(record.by.as_str()));
                // `clean --history` may have removed that run.
                if redo.has_journal() && redo != self.folder {
                    self.taken_as.remove(&item.number);
                    let table = Self::read(&redo)?;
                    match table.items.into_iter().next() {
                        Some(later) if !later.folders.is_empty() => item.continue_with(later),
                        _ if table.status.is_finished() => {}
                        _ if table.status == RunStatus::Running => item.result = ItemState::Running,
                        _ => item.result = ItemState::Paused,
                    }
                    item.current_redo = Some(redo);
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
    /// With `#` before it, it is only an id. A label such as `T1` that starts one title does too.
    pub fn find(&self, name: &str) -> Result<&RunItem> {
        let id = name.trim_start_matches('#');
        let has_id = |item: &&RunItem| item.id.trim_start_matches('#').eq_ignore_ascii_case(id);
        let by_number = self
            .items
            .iter()
            .find(|item| item.number.to_string() == name);
        let has_label = |item: &&RunItem| {
            let word = item.title.split([' ', ':']).next().unwrap_or_default();
            word.eq_ignore_ascii_case(name) && name.contains(char::is_numeric)
        };
        let by_label = match Vec::from_iter(self.items.iter().filter(has_label))[..] {
            [only] if name.parse::<u64>().is_err() => Some(only),
            _ => None,
        };
        by_number
            .or(self.items.iter().find(has_id))
            .or(by_label)
            .ok_or_else(|| {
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

    /// Returns the items that are done and not taken, and whose prerequisites are done too.
    pub fn ready_to_take(&self) -> impl Iterator<Item = &RunItem> {
        self.items.iter().filter(|item| {
            let needed = || self.with_prerequisites(&[item.number]).into_iter();
            item.result == ItemState::Done
                && item.commits.is_some()
                && needed().all(|number| self.items[number - 1].result == ItemState::Done)
        })
    }

    /// Returns these numbers and those of all their prerequisites, each after its own. Otherwise
    /// they are in the order in which the items ended, as the run's branch has them. A prerequisite
    /// that the user's branch has is left out, with all that only it needs.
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
                let item = &self.items[number - 1];
                let mut awaited = item.after.clone();
                awaited.retain(|other| {
                    item.result != ItemState::Taken && !self.items[other - 1].is_on_branch()
                });
                pending.extend(latest_first(&awaited));
            }
        }
        order
    }
}
