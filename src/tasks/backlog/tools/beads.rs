//! Reads the JSONL file of beads, which has an issue on each line.

use super::task::{ToolStatus, ToolTask, body_from, to_listing};
use crate::tasks::backlog::listing::BacklogListing;
use crate::util::error::Result;
use crate::util::json::{self, Json};

const DEFAULT_PRIORITY: i64 = 2;
/// The other types group issues, or are messages between agents.
const WORK_TYPES: [&str; 5] = ["", "task", "bug", "feature", "chore"];
const BODY_FIELDS: [(&str, &str); 4] = [
    ("description", ""),
    ("design", "Design:"),
    ("acceptance_criteria", "Acceptance criteria:"),
    ("notes", "Notes:"),
];

pub fn read(text: &str) -> Result<BacklogListing> {
    let mut issues: Vec<Json> = Vec::new();
    let mut warnings = Vec::new();
    for (line, number) in text
        .lines()
        .zip(1_usize..)
        .filter(|(line, _)| !line.trim().is_empty())
    {
        match json::parse(line) {
            Ok(issue) => issues.push(issue),
            Err(_) => warnings.push(format!("line {number} is not JSON, and is left out")),
        }
    }
    let tasks = issues.iter().map(|issue| read_issue(issue, &issues));
    to_listing(tasks.collect(), warnings)
}

fn read_issue(issue: &Json, all: &[Json]) -> ToolTask {
    let kind = json::to_text(&issue["issue_type"]);
    let status = match ToolStatus::from_name(&json::to_text(&issue["status"])) {
        ToolStatus::Open if !WORK_TYPES.contains(&kind.as_str()) => {
            ToolStatus::LeftOut(format!("its type is {kind}"))
        }
        status => status,
    };
    // What blocks an epic also blocks the issues in it.
    let mut after = linked_ids(issue, "blocks");
    if matches!(status, ToolStatus::Open) {
        for parent in linked_ids(issue, "parent-child") {
            let parents = all.iter().filter(|other| other["id"] == parent.as_str());
            after.extend(parents.flat_map(|parent| linked_ids(parent, "blocks")));
        }
    }
    let id = json::to_text(&issue["id"]);
    after.retain(|other| *other != id);
    ToolTask {
        id,
        title: json::to_text(&issue["title"]),
        body: body_from(issue, &BODY_FIELDS),
        status,
        after,
        priority: issue["priority"].as_i64().unwrap_or(DEFAULT_PRIORITY),
    }
}

fn linked_ids(issue: &Json, kind: &str) -> Vec<String> {
    let links = issue["dependencies"].as_array().into_iter().flatten();
    let links = links.filter(|link| link["type"] == kind);
    links
        .map(|link| json::to_text(&link["depends_on_id"]))
        .collect()
}
