//! One item of a backlog, and its id.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The id of a backlog item: a tracker's key, such as `42` or `APP-7`, or an id that is made from
/// the item's text in a document. It is stored as a plain JSON string, and can be read as a `&str`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ItemId(String);

impl ItemId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::ops::Deref for ItemId {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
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
