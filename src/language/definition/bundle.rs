//! The texts of a workflow and of all the files that it needs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::util::error::{Error, ErrorKind, Result};

/// Somewhere that workflow files can be loaded from.
///
/// A new run loads from the library. A resumed run loads from the bundle that it pinned.
pub trait WorkflowSource {
    /// Returns the key of the workflow that the workflow `from` calls as `reference`.
    fn resolve_workflow(&self, from: &str, reference: &str) -> Result<String>;

    /// Returns the key of the file that the workflow `from` includes as `path`.
    fn resolve_include(&self, from: &str, path: &str) -> Result<String>;

    /// Returns the text of the file with this key.
    fn read(&self, key: &str) -> Result<String>;
}

/// Everything that was read to load a workflow.
///
/// A run pins its bundle, so that it can load the same workflow again whatever happens to the
/// files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceBundle {
    /// The key of the workflow that loading started from.
    pub root: String,
    /// The text of each file, by key.
    pub files: BTreeMap<String, String>,
    /// For each workflow, the key that each of its calls and includes led to.
    pub links: BTreeMap<String, BTreeMap<String, String>>,
}

impl SourceBundle {
    /// Returns the key of the file that the workflow `from` calls or includes as `reference`.
    pub fn linked_key(&self, from: &str, reference: &str) -> Option<&String> {
        self.links.get(from)?.get(reference)
    }
}

impl WorkflowSource for SourceBundle {
    fn resolve_workflow(&self, from: &str, reference: &str) -> Result<String> {
        self.linked_key(from, reference)
            .cloned()
            .ok_or_else(|| Error::new(ErrorKind::Damaged, format!("`{reference}` was not pinned")))
    }

    fn resolve_include(&self, from: &str, path: &str) -> Result<String> {
        self.resolve_workflow(from, path)
    }

    fn read(&self, key: &str) -> Result<String> {
        self.files
            .get(key)
            .cloned()
            .ok_or_else(|| Error::new(ErrorKind::Damaged, format!("{key} was not pinned")))
    }
}
