//! What earlier runs made of a backlog's items, since no source is edited to say so. One JSON object a line.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::BacklogItem;
use crate::util::error::{IoContext, Result};

pub struct History {
    file: PathBuf,
    source: String,
}

#[derive(Serialize, Deserialize)]
struct Line {
    source: String,
    id: String,
    done: bool,
    run: String,
}

impl History {
    pub fn of(file: PathBuf, source: String) -> Self {
        Self { file, source }
    }

    /// The latest line for each item. A torn line is written again when its run resumes.
    fn read(&self) -> Result<HashMap<String, Line>> {
        let bytes = if self.file.exists() {
            std::fs::read(&self.file).cannot("read", &self.file)?
        } else {
            Vec::new()
        };
        let lines = bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        Ok(lines
            .filter(|line| line.source == self.source)
            .map(|line| (line.id.clone(), line))
            .collect())
    }

    /// Those that were blocked come last, so that they do not take every night's places.
    pub fn unfinished(&self, mut items: Vec<BacklogItem>) -> Result<Vec<BacklogItem>> {
        let known = self.read()?;
        items.retain(|item| known.get(&item.id).is_none_or(|line| !line.done));
        items
            .iter_mut()
            .for_each(|item| item.was_blocked = known.contains_key(&item.id));
        items.sort_by_key(|item| item.was_blocked);
        Ok(items)
    }

    pub fn finished_by(&self, id: &str) -> Result<Option<String>> {
        Ok(self
            .read()?
            .remove(id)
            .filter(|line| line.done)
            .map(|line| line.run))
    }

    pub fn add(&self, id: &str, done: bool, run: &str) -> Result<()> {
        let line = Line {
            source: self.source.clone(),
            id: id.to_owned(),
            done,
            run: run.to_owned(),
        };
        let append = || {
            let mut file = File::options().create(true).append(true).open(&self.file)?;
            // It starts a line of its own, whatever a crash left before it.
            file.write_all(format!("\n{}", serde_json::to_string(&line)?).as_bytes())?;
            file.sync_data()
        };
        append().cannot("write", &self.file)
    }
}
