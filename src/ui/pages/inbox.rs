//! The first page: what needs the user, what is running, and the history.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;

use super::item_row::{ItemRow, item_rows};
use crate::run::RunStatus;
use crate::ui::run_cache::{RunRow, checkout_commit};
use crate::ui::site::Site;
use crate::util::error::Result;

/// The inbox has the items of this many of the latest runs in which an agent has worked.
const REVIEWED_RUNS: usize = 10;
const HISTORY_ROWS: usize = 25;
const MAX_WAITING_RUNS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InboxQuery {
    /// The number of rows of the history to pass over.
    skip: usize,
}

pub fn render(site: &Site, query: &InboxQuery) -> Result<String> {
    let rows = site.cache.rows(&site.project);
    let rows = Vec::from_iter(rows.iter().map(|row| &**row));
    let having = |is_wanted: fn(RunStatus) -> bool| {
        rows.iter()
            .copied()
            .filter(move |row| row.status.is_some_and(is_wanted))
    };
    let (items, mut waiting) = open_items(site, &rows);
    waiting.extend(
        having(|status| !status.is_finished() && status != RunStatus::Running)
            .take(MAX_WAITING_RUNS),
    );
    // A night that failed before any work has no item to say so, and nor has a failed `take`.
    let has_failed =
        |row: &&&RunRow| matches!(row.status, Some(RunStatus::Failed | RunStatus::Blocked));
    waiting.extend(
        rows.first()
            .filter(has_failed)
            .filter(|row| !row.may_have_items || row.reviewed_run.is_some()),
    );

    let (to_review, stuck): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.can_take);
    let history = Vec::from_iter(
        rows.iter()
            .filter(|row| row.status.is_none_or(RunStatus::is_finished)),
    );
    let end = query.skip.saturating_add(HISTORY_ROWS);
    let values = json!({
        "waiting": waiting,
        "stuck": stuck,
        "to_review": to_review,
        "running": Vec::from_iter(having(|status| status == RunStatus::Running)),
        "history": Vec::from_iter(history.iter().take(end).skip(query.skip)),
        "newer": (query.skip > 0).then(|| query.skip.saturating_sub(HISTORY_ROWS)),
        "older": (end < history.len()).then_some(end),
    });
    site.render("inbox.html", &values)
}

/// Returns the items that wait for a decision, and the runs whose items cannot be read. Of an item
/// that several runs have worked on, only the latest counts.
fn open_items<'a>(site: &Site, rows: &[&'a RunRow]) -> (Vec<ItemRow>, Vec<&'a RunRow>) {
    let head = checkout_commit(&site.project);
    let mut open = Vec::new();
    let mut unreadable = Vec::new();
    let mut seen = HashSet::new();
    for row in rows
        .iter()
        .filter(|row| row.may_have_items && row.reviewed_run.is_none())
        .take(REVIEWED_RUNS)
    {
        let folder = site.project.store.run(&row.id);
        let Ok(table) = site.cache.table(&site.project, &folder, head.as_ref()) else {
            unreadable.push(*row);
            continue;
        };
        let identity = |number: usize| {
            let item = &table.items[number - 1];
            (item.item.get("id").cloned(), item.title.clone())
        };
        let items = item_rows(&table).into_iter();
        open.extend(items.filter(|item| {
            (item.can_take || item.is_stuck) && !seen.contains(&identity(item.number))
        }));
        let tried = table.items.iter().filter(|item| !item.folders.is_empty());
        seen.extend(tried.map(|item| identity(item.number)));
    }
    (open, unreadable)
}
