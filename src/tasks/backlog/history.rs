//! The record of which backlog items earlier runs finished, or tried and could not finish.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::item::{BacklogItem, DraftBranch, ItemId};
use crate::util::error::Result;
use crate::util::ids::{CommitId, RunId};
use crate::util::{files, text};

/// What earlier runs did with the items of one backlog.
///
/// loopcraft does not edit a backlog to mark an item, so it needs this record. All the backlogs of
/// a project share one file, which has a JSON object on each line and is only appended to.
pub struct BacklogHistory {
    file: PathBuf,
    /// The name that tells this backlog's records from those of other backlogs.
    source: String,
}

/// One line of the history file, which says how a run's work on an item ended.
#[derive(Serialize, Deserialize)]
pub struct HistoryRecord {
    pub id: ItemId,
    pub done: bool,
    pub run: RunId,
    /// The commit that finished the item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// The branch of the item's draft pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<String>,
    /// The user rejected the work, for this reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct HistoryLine {
    source: String,
    #[serde(flatten)]
    record: HistoryRecord,
}

impl BacklogHistory {
    pub fn new(file: PathBuf, source: String) -> Self {
        Self { file, source }
    }

    /// Returns the items that are not finished. `landed` has the keys of those whose commits are in
    /// the history that new work starts from.
    ///
    /// Items that were blocked are marked and come last, so that they do not use up the item limit
    /// of every later run. An item whose prerequisite is finished but has not landed is stacked on
    /// that one's draft, or else deferred.
    pub fn unfinished(
        &self,
        items: Vec<BacklogItem>,
        landed: &HashSet<String>,
    ) -> Result<Vec<BacklogItem>> {
        let records = self.latest_records()?;
        let record_of = |item: &BacklogItem| records.get(item.key()).or(records.get(&item.id));
        let has_landed = |item: &BacklogItem| landed.contains(item.key().as_str());
        let (finished, mut items): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|item| match record_of(item) {
                Some(record) => record.done || (record.rejected.is_none() && has_landed(item)),
                None => has_landed(item),
            });
        let elsewhere = finished.iter().filter(|item| !has_landed(item));
        let elsewhere: HashMap<&ItemId, (&BacklogItem, &HistoryRecord)> = elsewhere
            .filter_map(|item| Some((&item.id, (item, record_of(item)?))))
            .collect();
        for item in &mut items {
            let record = record_of(item);
            item.was_blocked = record.is_some();
            item.rejected = record.and_then(|record| record.rejected.clone());
            for id in item.after.clone() {
                if let Some((awaited, record)) = elsewhere.get(&id) {
                    wait_for_earlier_run(item, awaited, record);
                }
            }
        }
        items.sort_by_key(|item| item.was_blocked);
        Ok(items)
    }

    /// Returns the latest record of the item with this key.
    pub fn latest_record(&self, key: &ItemId) -> Result<Option<HistoryRecord>> {
        Ok(self.latest_records()?.remove(key))
    }

    /// Appends a record, and syncs it to the disk.
    pub fn record(&self, record: HistoryRecord) -> Result<()> {
        let source = self.source.clone();
        files::append_json_line(&self.file, &HistoryLine { source, record })
    }

    /// Returns the latest record of each item. The reason of a rejection is kept until the item is
    /// done.
    fn latest_records(&self) -> Result<HashMap<ItemId, HistoryRecord>> {
        let mut records: HashMap<ItemId, HistoryRecord> = HashMap::new();
        for HistoryLine { source, mut record } in files::read_json_lines(&self.file)? {
            if source != self.source {
                continue;
            }
            if !record.done && record.rejected.is_none() {
                record.rejected = records
                    .remove(&record.id)
                    .and_then(|earlier| earlier.rejected);
            }
            records.insert(record.id.clone(), record);
        }
        Ok(records)
    }
}

/// Deals with a prerequisite of `item` that an earlier run finished, and that has not landed.
fn wait_for_earlier_run(item: &mut BacklogItem, awaited: &BacklogItem, record: &HistoryRecord) {
    // Without a commit, the item needed no change, or the record is older than these commits.
    let Some(commit) = record.commit.clone() else {
        return;
    };
    let title = text::subject_line(&awaited.title);
    match record.draft.clone() {
        Some(branch) if item.stacked_on.is_none() => {
            item.stacked_on = Some(DraftBranch { branch, commit });
        }
        Some(branch) => item.defer(format!("it waits until {branch} (\"{title}\") is merged")),
        None => item.defer(format!(
            "it waits for \"{title}\", which is done but not on your branch; see `loopcraft items {}`",
            record.run
        )),
    }
}
