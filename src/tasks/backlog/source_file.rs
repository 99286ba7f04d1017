//! Chooses the reader for the file or folder that a backlog is in.

use std::path::Path;

use super::listing::BacklogListing;
use super::tools::{backlog_md, beads, ralph, task_master};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, json};

impl BacklogListing {
    /// Reads the backlog at `path`. `section` is a heading of a document, or a tag of Task Master.
    pub fn from_path(path: &Path, section: &str) -> Result<Self> {
        if path.is_dir() {
            return backlog_md::read(path);
        }
        let text = files::read_text(path)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "jsonl" {
            return beads::read(&text);
        }
        if extension != "json" {
            return Self::from_document(&text, section);
        }
        let file = json::parse(&text)
            .map_err(|error| Error::new(ErrorKind::Usage, format!("it is not JSON: {error}")))?;
        match file["userStories"].as_array() {
            Some(stories) => ralph::read(stories),
            None => task_master::read(&file, section),
        }
    }
}
