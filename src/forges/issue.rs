//! An issue in a tracker, and how its labels make it a backlog item.

use std::collections::HashSet;

use crate::tasks::backlog::{BacklogItem, ItemId};
use crate::util::error::Result;
use crate::util::json::{self, Json};

/// An issue, in the same form for every tracker.
#[derive(Clone)]
pub struct Issue {
    pub id: String,
    pub title: String,
    pub body: String,
    pub url: String,
    pub labels: Vec<String>,
    pub is_open: bool,
    /// The issues that the tracker says must be finished first.
    pub blockers: Vec<Issue>,
}

/// A tracker's names for the labels with which people hand issues to loopcraft and get them back.
pub struct LabelNames {
    /// An unattended agent may take the issue.
    pub ready: &'static str,
    /// The issue needs a person.
    pub manual: &'static str,
    /// An agent tried, and could not finish the issue.
    pub blocked: &'static str,
}

/// The labels on a forge that hosts code.
pub const CODE_HOST_LABELS: LabelNames = LabelNames {
    ready: "loop:ready",
    manual: "loop:manual",
    blocked: "loop:blocked",
};

/// Calls `create` with the name, the colour and the description of each label that `existing` lacks.
/// Returns their names.
pub fn create_missing_labels(
    existing: &[Json],
    create: impl Fn(&str, &str, &str) -> Result<Json>,
) -> Result<Vec<&'static str>> {
    let names = CODE_HOST_LABELS;
    let mut created = Vec::new();
    for (name, color, description) in [
        (names.ready, "2da44e", "An unattended agent may take this"),
        (names.manual, "bf8700", "This needs a person"),
        (
            names.blocked,
            "cf222e",
            "An agent tried, and could not finish it",
        ),
    ] {
        let has_name = |label: &Json| json::to_text(&label["name"]).eq_ignore_ascii_case(name);
        if !existing.iter().any(has_name) {
            create(name, color, description)?;
            created.push(name);
        }
    }
    Ok(created)
}

/// Reads a list of labels, each of which is a name or has one.
pub fn label_names(labels: &Json) -> Vec<String> {
    let labels = labels.as_array().into_iter().flatten();
    let names = labels.filter_map(|label| label["name"].as_str().or(label.as_str()));
    names.map(str::to_owned).collect()
}

impl LabelNames {
    /// Lists the three names for a message.
    pub fn list(&self) -> String {
        format!("{}, {} and {}", self.ready, self.manual, self.blocked)
    }
}

impl Issue {
    pub fn into_item(self, names: &LabelNames) -> BacklogItem {
        let skip_reason = if self.has_label(names.manual) {
            Some("manual")
        } else if self.has_label(names.blocked) {
            Some("blocked")
        } else {
            None
        };
        let is_ready = self.is_open && self.has_label(names.ready) && skip_reason.is_none();
        let open_blockers = self.blockers.iter().filter(|blocker| blocker.is_open);
        BacklogItem {
            id: ItemId::new(self.id),
            title: self.title,
            body: self.body,
            url: self.url,
            skip: skip_reason.is_some(),
            skip_reason: skip_reason.unwrap_or_default().to_owned(),
            ready: Some(is_ready),
            after: open_blockers
                .map(|blocker| ItemId::new(&blocker.id))
                .collect(),
            ..BacklogItem::default()
        }
    }

    fn has_label(&self, name: &str) -> bool {
        let mut labels = self.labels.iter();
        labels.any(|label| label.eq_ignore_ascii_case(name))
    }
}

/// Returns the items that `list` prints for these issues, each of them once.
///
/// An id that a list lacks counts as finished. So an open blocker that the filter has left out is
/// added, as an item to skip.
pub fn list_items(issues: Vec<Issue>, names: &LabelNames) -> Vec<BacklogItem> {
    let blockers = issues.iter().flat_map(|issue| &issue.blockers);
    let blockers = Vec::from_iter(blockers.filter(|blocker| blocker.is_open).cloned());
    let mut items = Vec::from_iter(issues.into_iter().map(|issue| issue.into_item(names)));
    for blocker in blockers {
        let mut item = blocker.into_item(names);
        item.leave_out("not ready");
        items.push(item);
    }
    let mut seen_ids = HashSet::new();
    items.retain(|item| seen_ids.insert(item.id.clone()));
    for item in &mut items {
        // Only `get` says whether an item is ready.
        item.ready = None;
    }
    items
}
