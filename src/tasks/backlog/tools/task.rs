//! What the readers of other tools' files share.

use crate::tasks::backlog::item::{BacklogItem, ItemId};
use crate::tasks::backlog::listing::{BacklogListing, BacklogSource};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};
use crate::util::{limits, text};

/// What a task's status means for an unattended run.
pub enum ToolStatus {
    Open,
    Finished,
    /// The task is not finished, and is not for an agent either, for this reason.
    LeftOut(String),
}

impl ToolStatus {
    /// Reads the words that these tools use. A status that is not known is left to a person.
    pub fn from_name(name: &str) -> Self {
        match text::slug(name).as_str() {
            "" | "open" | "pending" | "to-do" | "todo" | "ready" => Self::Open,
            "done" | "closed" | "completed" | "cancelled" | "canceled" | "tombstone" => {
                Self::Finished
            }
            _ => Self::LeftOut(format!("its status is {}", text::subject_line(name))),
        }
    }
}

/// One task, as a tool's file has it.
pub struct ToolTask {
    pub id: String,
    pub title: String,
    pub body: String,
    pub status: ToolStatus,
    pub after: Vec<String>,
    /// A task with a lower number is taken first.
    pub priority: i64,
}

/// Returns the fields of `entry` that are not empty, as paragraphs. Each is a field's name, with
/// the heading that it gets.
pub fn body_from(entry: &Json, fields: &[(&str, &str)]) -> String {
    let paragraphs = fields.iter().map(|(name, heading)| {
        let content = match &entry[name] {
            Json::Array(lines) => lines
                .iter()
                .map(|line| format!("- {}\n", json::to_text(line)))
                .collect(),
            value => json::to_text(value),
        };
        match content.trim() {
            "" => String::new(),
            content => format!("{heading}\n{content}").trim().to_owned(),
        }
    });
    text::paragraphs(Vec::from_iter(paragraphs).iter().map(String::as_str))
}

/// Returns the number for a priority that is given as a word.
pub fn priority_of(word: &str) -> i64 {
    match word.to_lowercase().as_str() {
        "critical" => 0,
        "high" => 1,
        "low" => 3,
        _ => 2,
    }
}

/// Makes the listing. It is an error if no task has both an id and a title.
pub fn to_listing(mut tasks: Vec<ToolTask>, mut warnings: Vec<String>) -> Result<BacklogListing> {
    let count = tasks.len();
    tasks.retain(|task| !task.id.trim().is_empty() && !task.title.trim().is_empty());
    if tasks.is_empty() {
        let message = text::paragraphs([
            "it holds no task with an id and a title",
            &warnings.join("\n"),
        ]);
        return Err(Error::new(ErrorKind::Usage, message).hint(
            "A backlog is a Markdown document, ralph's prd.json, Task Master's tasks.json, beads' \
             JSONL file, or Backlog.md's folder.",
        ));
    }
    if tasks.len() < count {
        let left_out = text::count(count - tasks.len(), "task");
        warnings.push(format!("left out for lack of an id or a title: {left_out}"));
    }
    tasks.sort_by_key(|task| task.priority);
    let total = tasks.len();
    let items: Vec<BacklogItem> = tasks.into_iter().filter_map(to_item).collect();
    let finished_count = total - items.len();
    let mut listing = BacklogListing::new(BacklogSource::Document, items, warnings);
    listing.finished_count = finished_count;
    Ok(listing)
}

fn to_item(task: ToolTask) -> Option<BacklogItem> {
    let line = |words: &str| text::truncate(&text::one_line(&text::printable(words)), 1000);
    let id = line(&task.id);
    let title = line(&task.title);
    let mut item = BacklogItem {
        // These tools start their ids again with each new plan, so an id alone does not do.
        key: Some(ItemId::new(format!(
            "{id}-{:08x}",
            crc32fast::hash(title.as_bytes())
        ))),
        id: ItemId::new(id),
        title,
        body: text::head_and_tail(&text::printable(&task.body), limits::ITEM_BODY_BYTES, 0),
        after: task.after.iter().map(|id| ItemId::new(line(id))).collect(),
        ..BacklogItem::default()
    };
    match task.status {
        ToolStatus::Open => {}
        ToolStatus::Finished => return None,
        ToolStatus::LeftOut(reason) => item.leave_out(reason),
    }
    Some(item)
}
