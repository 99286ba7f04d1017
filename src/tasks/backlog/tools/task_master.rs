//! Reads Task Master's `tasks.json`, with or without tags.

use super::task::{ToolStatus, ToolTask, body_from, priority_of, to_listing};
use crate::tasks::backlog::listing::BacklogListing;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};
use crate::util::text;

const DEFAULT_TAG: &str = "master";
const BODY_FIELDS: [(&str, &str); 3] = [
    ("description", ""),
    ("details", "Details:"),
    ("testStrategy", "How to test it:"),
];

/// Reads the tasks of `tag`. If that is empty, it reads those of `master`, or of the only tag.
pub fn read(file: &Json, tag: &str) -> Result<BacklogListing> {
    let tags = file.as_object().into_iter().flatten();
    let tags = tags.filter(|(_, content)| content["tasks"].is_array());
    let tags: Vec<&str> = tags.map(|(name, _)| name.as_str()).collect();
    let chosen = match (tag, &tags[..]) {
        ("", [only]) => only,
        ("", _) => DEFAULT_TAG,
        (named, _) => named,
    };
    let mut warnings = Vec::new();
    let content = if tags.is_empty() {
        file
    } else if tags.contains(&chosen) {
        &file[chosen]
    } else {
        return Err(
            Error::new(ErrorKind::NotFound, format!("there is no tag `{chosen}`"))
                .hint(format!("Give --section one of {}.", text::list(&tags, 10))),
        );
    };
    if tag.is_empty() && tags.len() > 1 {
        let tags = text::list(&tags, 10);
        warnings.push(format!(
            "only the tag `{chosen}` is read; --section takes one of {tags}"
        ));
    }
    let tasks = content["tasks"].as_array().into_iter().flatten();
    to_listing(tasks.map(read_task).collect(), warnings)
}

/// A task's subtasks are its steps, so the open ones join its text.
fn read_task(task: &Json) -> ToolTask {
    let status_of = |entry: &Json| ToolStatus::from_name(&json::to_text(&entry["status"]));
    let mut paragraphs = vec![body_from(task, &BODY_FIELDS)];
    for step in task["subtasks"].as_array().into_iter().flatten() {
        let title = json::to_text(&step["title"]);
        paragraphs.push(match status_of(step) {
            ToolStatus::Finished => format!("Step, already done: {title}"),
            _ => format!("Step: {title}\n{}", body_from(step, &BODY_FIELDS)),
        });
    }
    let id = json::to_text(&task["id"]);
    // `3.1` is a subtask of the task 3.
    let awaited = json::to_texts(&task["dependencies"]);
    let awaited = awaited.iter().filter_map(|other| other.split('.').next());
    ToolTask {
        after: awaited
            .filter(|other| *other != id)
            .map(str::to_owned)
            .collect(),
        id,
        title: json::to_text(&task["title"]),
        body: text::paragraphs(paragraphs.iter().map(String::as_str)),
        status: status_of(task),
        priority: priority_of(&json::to_text(&task["priority"])),
    }
}
