//! Recognises a test that was renamed or moved, by its body.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::all_blocks;
use super::edit::TextEdit;

/// For the name of each old test in the changed files, the names of the tests that have its body.
#[derive(Default)]
pub(super) struct SameBodies(pub BTreeMap<String, BTreeSet<String>>);

impl SameBodies {
    pub fn find(edits: &[TextEdit]) -> Self {
        let mut new_names: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for block in edits
            .iter()
            .flat_map(|edit| all_blocks(edit.path, edit.new))
        {
            new_names.entry(block.content).or_default().push(block.name);
        }
        let mut found = Self::default();
        for block in edits
            .iter()
            .flat_map(|edit| all_blocks(edit.path, edit.old))
        {
            if let Some(names) = new_names.get(&block.content) {
                let known = found.0.entry(block.name.to_owned()).or_default();
                known.extend(names.iter().map(|name| name.to_string()));
            }
        }
        found
    }

    pub fn new_names(&self, old_name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.0
            .get(old_name)
            .into_iter()
            .flatten()
            .map(String::as_str)
    }
}
