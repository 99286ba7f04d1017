//! The record of which backlog items earlier runs finished, or tried and could not finish.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::item::{BacklogItem, ItemId};
use crate::util::error::{IoContext, Result};
use crate::util::ids::RunId;

/// What earlier runs did with the items of one backlog.
///
/// loopcraft does not edit a backlog to mark an item, so it needs this record. All the backlogs of
/// a project share one file, which has a JSON object on each line and is only appended to.
pub struct BacklogHistory {
    file: PathBuf,
    /// The name that tells this backlog's records from those of other backlogs.
    source: String,
}

/// How a run's work on a backlog item ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ItemOutcome {
    Done,
    Blocked,
}

/// One line of the history file.
#[derive(Serialize, Deserialize)]
struct HistoryRecord {
    source: String,
    id: ItemId,
    done: bool,
    run: RunId,
}

impl BacklogHistory {
    pub fn new(file: PathBuf, source: String) -> Self {
        Self { file, source }
    }

    /// Returns the items that no run has finished. Those that were blocked are marked and come
    /// last, so that they do not use up the item limit of every later run.
    pub fn unfinished(&self, mut items: Vec<BacklogItem>) -> Result<Vec<BacklogItem>> {
        let records = self.latest_records()?;
        items.retain(|item| records.get(&item.id).is_none_or(|record| !record.done));
        for item in &mut items {
            item.was_blocked = records.contains_key(&item.id);
        }
        items.sort_by_key(|item| item.was_blocked);
        Ok(items)
    }

    /// Returns the run that finished the item, if one did.
    pub fn finished_by(&self, id: &ItemId) -> Result<Option<RunId>> {
        let record = self.latest_records()?.remove(id);
        Ok(record.filter(|record| record.done).map(|record| record.run))
    }

    /// Appends a record, and syncs it to the disk.
    pub fn record(&self, id: &ItemId, outcome: ItemOutcome, run: &RunId) -> Result<()> {
        let record = HistoryRecord {
            source: self.source.clone(),
            id: id.clone(),
            done: outcome == ItemOutcome::Done,
            run: run.clone(),
        };
        self.append(&record).cannot("write", &self.file)
    }

    fn append(&self, record: &HistoryRecord) -> std::io::Result<()> {
        let mut file = File::options().create(true).append(true).open(&self.file)?;
        // The newline comes first, since a crash may have left half a line at the end.
        file.write_all(format!("\n{}", serde_json::to_string(record)?).as_bytes())?;
        file.sync_data()
    }

    /// Returns the latest record of each item. A line that a crash cut short is skipped, since its
    /// run writes it again when it resumes.
    fn latest_records(&self) -> Result<HashMap<ItemId, HistoryRecord>> {
        if !self.file.exists() {
            return Ok(HashMap::new());
        }
        let bytes = std::fs::read(&self.file).cannot("read", &self.file)?;
        Ok(bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<HistoryRecord>(line).ok())
            .filter(|record| record.source == self.source)
            .map(|record| (record.id.clone(), record))
            .collect())
    }
}
