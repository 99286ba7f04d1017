//! Reads the folder of Backlog.md, which has a Markdown file with front matter for each task.

use std::collections::HashMap;
use std::path::Path;

use super::task::{ToolStatus, ToolTask, priority_of, to_listing};
use crate::tasks::backlog::listing::BacklogListing;
use crate::util::error::Result;
use crate::util::files;
use crate::util::json::{self, Json};
use crate::util::markdown::split_front_matter;

/// `folder` is the tool's own folder, or the `tasks` folder in it.
pub fn read(folder: &Path) -> Result<BacklogListing> {
    let inner = folder.join("tasks");
    let folder = if inner.is_dir() { &inner } else { folder };
    let mut tasks = Vec::new();
    let mut parents = Vec::new();
    let mut warnings = Vec::new();
    for file in files::list_folder(folder) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if !name.ends_with(".md") || name.eq_ignore_ascii_case("readme.md") {
            continue;
        }
        let text = files::read_text(&file)?;
        let Some((fields, body)) = split_fields(&text) else {
            warnings.push(format!(
                "{name} has no front matter that can be read, and is left out"
            ));
            continue;
        };
        let task = read_task(&fields, body);
        if !matches!(task.status, ToolStatus::Finished) {
            parents.push(same_id(&json::to_text(&fields["parent_task_id"])));
        }
        tasks.push(task);
    }
    // A project may change the prefix of its ids, and the references to them keep the old one.
    let number_of = |id: &str| id.rsplit('-').next().unwrap_or_default().to_owned();
    let ids: HashMap<String, String> = tasks
        .iter()
        .map(|task| (number_of(&task.id), task.id.clone()))
        .collect();
    for task in &mut tasks {
        for awaited in &mut task.after {
            *awaited = ids.get(&number_of(awaited)).unwrap_or(awaited).clone();
        }
        if matches!(task.status, ToolStatus::Open) && parents.contains(&task.id) {
            task.status = ToolStatus::LeftOut("its subtasks are the items".into());
        }
    }
    // The names of the files would put task 10 before task 2.
    tasks.sort_by_key(|task| task.id.len());
    to_listing(tasks, warnings)
}

fn split_fields(text: &str) -> Option<(Json, &str)> {
    let parts = split_front_matter(text)?;
    // People write `assignee: @name`, which is not YAML, and the tool accepts it.
    let is_person = |line: &&str| line.starts_with("assignee:") || line.starts_with("reporter:");
    let lines = parts.front_matter.lines();
    let lines = lines.map(|line| {
        if is_person(&line) {
            line.replace('@', "")
        } else {
            line.to_owned()
        }
    });
    let fields: Json = serde_saphyr::from_str(&Vec::from_iter(lines).join("\n")).ok()?;
    Some((fields, parts.body))
}

fn read_task(fields: &Json, body: &str) -> ToolTask {
    let is_marker = |line: &&str| line.starts_with("<!--") && line.ends_with("-->");
    let lines: Vec<&str> = body.lines().filter(|line| !is_marker(line)).collect();
    ToolTask {
        id: same_id(&json::to_text(&fields["id"])),
        title: json::to_text(&fields["title"]),
        body: lines.join("\n").trim().to_owned(),
        status: ToolStatus::from_name(&json::to_text(&fields["status"])),
        after: json::to_texts(&fields["dependencies"])
            .iter()
            .map(|id| same_id(id))
            .collect(),
        priority: priority_of(&json::to_text(&fields["priority"])),
    }
}

/// The tool takes `TASK-7`, `task-007` and `7` for the same id.
fn same_id(id: &str) -> String {
    let id = id.trim().to_lowercase();
    let (prefix, number) = id.rsplit_once('-').unwrap_or(("task", &id));
    let parts = number.split('.').map(|part| match part.parse::<u64>() {
        Ok(number) => number.to_string(),
        Err(_) => part.to_owned(),
    });
    match number {
        "" => String::new(),
        _ => format!("{prefix}-{}", Vec::from_iter(parts).join(".")),
    }
}
