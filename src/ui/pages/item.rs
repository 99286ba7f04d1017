//! The page on which one item is reviewed.

use serde::Deserialize;
use serde_json::json;

use super::diff;
use super::evidence::Evidence;
use super::item_row::item_rows;
use crate::run::items::{ItemState, RunItem, TreeChange};
use crate::run::timeline::is_follow_up;
use crate::ui::activity::{StepList, latest_history, open_steps};
use crate::ui::commands::item_version;
use crate::ui::run_cache::checkout_commit;
use crate::ui::site::Site;
use crate::util::error::Result;
use crate::util::json::{self, Json};
use crate::util::text;

/// The attempts to compare, from 1. A 0 stands for the start, and for the latest work.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ItemQuery {
    from: usize,
    to: usize,
}

pub fn render(site: &Site, id: &str, number: &str, query: &ItemQuery) -> Result<String> {
    let folder = site.run_folder(id)?;
    let table = site.cache.table(
        &site.project,
        &folder,
        checkout_commit(&site.project).as_ref(),
    )?;
    let item = table.find(number)?;
    let mut evidence = Evidence::default();
    let mut open = Vec::new();
    let mut timelines = Vec::new();
    for child in &item.folders {
        let history = latest_history(child)?;
        if let Some(attempt) = item.attempts.last().filter(|_| !is_follow_up(&child.id())) {
            evidence = Evidence::of(&history, &attempt.tree);
        }
        if item.result == ItemState::Running && history.ending.is_none() {
            open = open_steps(child, &history);
        }
        timelines.push(StepList::new(history, child, &folder));
    }
    // A running item's diff would change under the reader.
    let change = chosen_change(item, query)?.filter(|_| item.result != ItemState::Running);
    let files = change
        .as_ref()
        .map(|change| diff::changed_files(site, &folder, change));
    let rows = item_rows(&table);
    let unfinished_review = site.cache.rows(&site.project).into_iter().find(|row| {
        row.status.is_some_and(|status| !status.is_finished())
            && row.reviewed_run.as_deref() == Some(id)
            && row.reviewed_items.contains(&item.number.to_string())
    });
    let values = json!({
        "run": {"id": id, "name": table.start.name, "branch": table.start.worktree.is_some()},
        "rows": rows,
        "row": rows[item.number - 1],
        "item": item,
        "task": task_text(item),
        "version": item_version(item),
        "brings": table.with_prerequisites(&[item.number]),
        "unfinished_review": unfinished_review,
        "evidence": evidence,
        "open": open,
        "timelines": timelines,
        "compared": {"from": query.from, "to": query.to},
        "change": change,
        "is_lost": matches!(files, Some(Err(_))),
        "files": files.and_then(Result::ok).unwrap_or_default(),
    });
    site.render("item.html", &values)
}

fn chosen_change(item: &RunItem, query: &ItemQuery) -> Result<Option<TreeChange>> {
    let attempt = |number: usize| (number > 0).then(|| item.attempt(number)).transpose();
    let from = attempt(query.from)?;
    // The committed work may have been rebased, and would then differ by other items' changes too.
    let latest = from.and(item.attempts.last()).or(item.work.as_ref());
    Ok(attempt(query.to)?.or(latest).map(|to| TreeChange {
        base: from.map_or(&to.base, |from| &from.tree).clone(),
        tree: to.tree.clone(),
    }))
}

/// Returns what the item asks for, beyond its title.
fn task_text(item: &RunItem) -> String {
    if !item.item.is_null() {
        return json::to_text(&item.item["body"]).trim().to_owned();
    }
    let first_input = item
        .inputs
        .values()
        .find_map(Json::as_str)
        .unwrap_or_default();
    text::paragraphs(
        [first_input]
            .into_iter()
            .filter(|task| task.trim() != item.title),
    )
}
