//! An issue in a tracker, and how its labels make it a backlog item.

use crate::tasks::backlog::BacklogItem;
use crate::tasks::backlog::ItemId;

/// An issue, in the same form for every tracker.
pub struct Issue {
    pub id: String,
    pub title: String,
    pub body: String,
    pub url: String,
    pub labels: Vec<String>,
    pub is_open: bool,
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
        BacklogItem {
            id: ItemId::new(self.id),
            title: self.title,
            body: self.body,
            url: self.url,
            skip: skip_reason.is_some(),
            skip_reason: skip_reason.unwrap_or_default().to_owned(),
            ready: Some(is_ready),
            ..BacklogItem::default()
        }
    }

    fn has_label(&self, name: &str) -> bool {
        let mut labels = self.labels.iter();
        labels.any(|label| label.eq_ignore_ascii_case(name))
    }
}
