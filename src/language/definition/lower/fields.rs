//! Takes the keys of a map one by one, so that whatever is left over is known to be a mistake.

use crate::language::definition::node::{MapEntries, Node, SpannedString};
use crate::util::text;

/// Some of our keys, each with the names that other tools have for it.
const SYNONYMS: [(&str, &[&str]); 5] = [
    ("states", &["steps", "stages", "jobs", "nodes"]),
    ("name", &["id"]),
    ("max", &["retries", "max_attempts", "attempts"]),
    ("if", &["when", "condition"]),
    ("requires", &["needs", "depends_on"]),
];

/// The entries of a map that have not been read yet.
///
/// Call [`MapFields::take`] for every key that the map may have, and then pass the rest to
/// `NodeReader::report_unknown_keys`.
pub(super) struct MapFields {
    remaining: MapEntries,
    /// The keys that have been asked for. Hints list them in this order.
    known_keys: Vec<&'static str>,
}

impl MapFields {
    pub fn new(entries: MapEntries) -> Self {
        Self {
            remaining: entries,
            known_keys: Vec::new(),
        }
    }

    /// Removes `key` and returns its value. A key that has no value counts as absent.
    pub fn take(&mut self, key: &'static str) -> Option<Node> {
        self.known_keys.push(key);
        let index = self.remaining_keys().position(|name| name.value == key)?;
        let (_, node) = self.remaining.remove(index);
        (!node.is_null()).then_some(node)
    }

    pub fn remaining_keys(&self) -> impl Iterator<Item = &SpannedString> {
        self.remaining.iter().map(|(name, _)| name)
    }

    /// Returns whether one of the remaining keys is a misspelling or a synonym of `key`.
    pub fn has_misnamed(&self, key: &str) -> bool {
        self.remaining_keys()
            .any(|name| intended_key(&name.value, &[key]).is_some())
    }

    /// Returns a hint that names the key that was probably meant, or else lists the known keys.
    pub fn unknown_key_hint(&self, key: &str) -> String {
        let intended = intended_key(key, &self.known_keys).unwrap_or(key);
        text::suggest(intended, self.known_keys.iter().copied())
    }
}

/// Returns the known key that `written` is a synonym or a misspelling of.
fn intended_key<'a>(written: &str, known_keys: &[&'a str]) -> Option<&'a str> {
    SYNONYMS
        .iter()
        .find(|(ours, theirs)| theirs.contains(&written) && known_keys.contains(ours))
        .map(|(ours, _)| *ours)
        .or_else(|| text::closest_match(written, known_keys.iter().copied()))
}
