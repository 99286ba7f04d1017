//! The items that were read from a backlog, and finding the one that a user means.

use std::collections::HashSet;

use super::item::BacklogItem;
use crate::util::text;

/// Where a listing was read from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BacklogSource {
    Adapter,
    Document,
}

/// What a backlog held when it was read. Make one with `from_json` or `from_path`.
pub struct BacklogListing {
    /// The open items in the source's order. No two have the same id.
    pub items: Vec<BacklogItem>,
    pub warnings: Vec<String>,
    /// The number of items that the source itself shows as finished.
    pub finished_count: usize,
    source: BacklogSource,
}

impl BacklogListing {
    /// Makes a listing. Of several items with the same id, it keeps the first.
    pub(super) fn new(
        source: BacklogSource,
        mut items: Vec<BacklogItem>,
        warnings: Vec<String>,
    ) -> Self {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.id.clone()));
        Self {
            items,
            warnings,
            finished_count: 0,
            source,
        }
    }

    /// Returns the item whose id is `selector`, or says why there is not exactly one.
    ///
    /// Nobody sees the ids of a document's items, so there a part of the title selects too.
    pub fn find(&self, selector: &str) -> Result<BacklogItem, String> {
        let wanted = selector.to_lowercase();
        let has_id = |item: &BacklogItem| item.id.trim_start_matches('#').to_lowercase() == wanted;
        let mut items = self.items.clone();
        if self.source == BacklogSource::Document && !items.iter().any(has_id) {
            items.retain(|item| item.title.to_lowercase().contains(&wanted));
        } else {
            items.retain(has_id);
        }
        match items.len() {
            0 => Err(format!("the backlog has no item `{selector}`")),
            1 => Ok(items.remove(0)),
            _ => {
                let ids = text::list(items.iter().map(|item| item.id.as_str()), 5);
                Err(format!("`{selector}` could be {ids}"))
            }
        }
    }
}
