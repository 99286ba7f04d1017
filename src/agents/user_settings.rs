//! Reads the user's own settings of an agent CLI, so that loopcraft can say where it goes beyond them.

use std::path::Path;

use crate::util::json::{self, Json};
use crate::util::{files, text};

/// Returns the content of a JSON file, or null if it cannot be read.
pub(super) fn read_json(file: &Path) -> Json {
    let text = files::read_text(file).unwrap_or_default();
    json::parse(&text).unwrap_or_default()
}

/// Returns a warning if the project has any of these settings, which an isolated judge does not read.
pub(super) fn unread_by_judge(name: &str, project: &Path, settings: &[&str]) -> Option<String> {
    let present: Vec<&&str> = settings
        .iter()
        .filter(|it| project.join(it).exists())
        .collect();
    (!present.is_empty()).then(|| {
        format!(
            "as a judge, {name} does not read {}, so any limits that you set there do not hold for it",
            text::list(present, 8)
        )
    })
}
