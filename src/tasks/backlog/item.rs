//! One item of a backlog, and its id.

use serde::{Deserialize, Serialize};

use crate::util::ids::{CommitId, id_type};

id_type! {
    /// The id of a backlog item: a tracker's key, such as `42` or `APP-7`, or an id that is made
    /// from the item's text in a document.
    #[derive(Default)]
    ItemId
}

impl ItemId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }
}

/// One piece of work, as an adapter's `list` and `get` commands print it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BacklogItem {
    /// The id by which the `get`, `report` and `pr` commands are told which item is meant.
    #[cfg_attr(test, schemars(with = "String", extend("type" = ["string", "integer"])))]
    pub id: ItemId,
    /// One line that says what to do.
    pub title: String,
    /// The rest of the item's text.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    #[serde(default)]
    pub body: String,
    /// The item's URL.
    #[serde(default, rename = "ref")]
    pub url: String,
    /// Whether an unattended agent must leave the item alone.
    #[serde(default)]
    pub skip: bool,
    /// Why the item is skipped: `manual`, `blocked` or empty.
    #[serde(default)]
    pub skip_reason: String,
    /// Whether the item has the ready label and is not skipped. Only `get` prints this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready: Option<bool>,
    /// The ids of the items that must land before this one starts.
    #[cfg_attr(test, schemars(with = "Option<Vec<serde_json::Value>>"))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<ItemId>,
    /// Whether an earlier run could not finish the item. loopcraft sets this itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_blocked: bool,

    // loopcraft sets the remaining fields itself, so an adapter's schema does not have them.
    /// The name under which the history and the `Loop-Item` trailer know the item.
    #[cfg_attr(test, schemars(skip))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<ItemId>,
    /// The file or folder that the item is from.
    #[cfg_attr(test, schemars(skip))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The headings above the item in its document, with the outermost first.
    #[cfg_attr(test, schemars(skip))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<String>,
    /// Whether the item is skipped only because a prerequisite is missing.
    #[cfg_attr(test, schemars(skip))]
    #[serde(
        default,
        rename = "deferred",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_deferred: bool,
    /// Why the user rejected an earlier run's work on the item.
    #[cfg_attr(test, schemars(skip))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    /// The draft of an earlier run that holds a prerequisite.
    #[cfg_attr(test, schemars(skip))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stacked_on: Option<DraftBranch>,
}

/// The branch of a draft pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DraftBranch {
    pub branch: String,
    pub commit: CommitId,
}

impl BacklogItem {
    pub fn key(&self) -> &ItemId {
        self.key.as_ref().unwrap_or(&self.id)
    }

    pub fn leave_out(&mut self, reason: impl Into<String>) {
        self.skip = true;
        self.skip_reason = reason.into();
    }

    /// Leaves the item out because of a prerequisite, unless it is left out already.
    pub fn defer(&mut self, reason: impl Into<String>) {
        if !self.skip {
            self.leave_out(reason);
            self.is_deferred = true;
        }
    }
}
