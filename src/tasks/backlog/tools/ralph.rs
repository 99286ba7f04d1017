//! Reads the user stories of ralph's `prd.json`.

use super::task::{ToolStatus, ToolTask, body_from, to_listing};
use crate::tasks::backlog::listing::BacklogListing;
use crate::util::error::Result;
use crate::util::json::{self, Json};

const BODY_FIELDS: [(&str, &str); 3] = [
    ("description", ""),
    ("acceptanceCriteria", "Acceptance criteria:"),
    ("notes", "Notes:"),
];

pub fn read(stories: &[Json]) -> Result<BacklogListing> {
    to_listing(stories.iter().map(read_story).collect(), Vec::new())
}

fn read_story(story: &Json) -> ToolTask {
    let awaited =
        ["dependsOn", "dependencies", "depends_on"].map(|name| json::to_texts(&story[name]));
    ToolTask {
        id: json::to_text(&story["id"]),
        title: json::to_text(&story["title"]),
        body: body_from(story, &BODY_FIELDS),
        status: if story["passes"] == true {
            ToolStatus::Finished
        } else {
            ToolStatus::Open
        },
        after: awaited.concat(),
        priority: story["priority"].as_i64().unwrap_or(i64::MAX),
    }
}
