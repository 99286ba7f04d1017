//! One item of a backlog, and its id.

use serde::{Deserialize, Serialize};

use crate::util::ids::id_type;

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
    /// Whether an earlier run could not finish the item. loopcraft sets this itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_blocked: bool,
}
