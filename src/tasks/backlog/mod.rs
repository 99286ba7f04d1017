//! Backlog items, from a document or from an adapter's JSON. Their text is a stranger's.

mod document;
mod history;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use history::History;

use crate::util::json::{self, Json};
use crate::util::{limits, text};

/// One piece of work, as an adapter's `list` and `get` print it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BacklogItem {
    /// Names it to `get`, `report` and `pr`.
    #[cfg_attr(test, schemars(extend("type" = ["string", "integer"])))]
    pub id: String,
    /// What to do, in a line.
    pub title: String,
    /// The rest of its text.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    #[serde(default)]
    pub body: String,
    /// Its URL.
    #[serde(default, rename = "ref")]
    pub reference: String,
    /// It is not for an unattended agent.
    #[serde(default)]
    pub skip: bool,
    /// `manual`, `blocked` or empty.
    #[serde(default)]
    pub skip_reason: String,
    /// From `get` only: it has the ready label, and is not skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready: Option<bool>,
    /// Set by loopcraft: an earlier run could not finish it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_blocked: bool,
}

pub struct Listing {
    pub items: Vec<BacklogItem>,
    pub warnings: Vec<String>,
    /// How many the source itself shows as finished.
    pub finished: usize,
}

fn parse(printed: &str) -> Result<Json, String> {
    json::parse(printed).map_err(|error| {
        format!(
            "the backlog's command did not print JSON ({error}): {}",
            text::clip(&text::one_line(printed), 200)
        )
    })
}

impl BacklogItem {
    pub fn from_json(printed: &str) -> Result<Self, String> {
        Self::read(&parse(printed)?).ok_or_else(|| {
            "the backlog's command printed no item with an `id` and a `title`".into()
        })
    }

    fn read(value: &Json) -> Option<Self> {
        let field = |name| text::printable(&json::to_text(&value[name]));
        let line = |name| text::clip(&text::one_line(&field(name)), 1000);
        let (id, title, reason) = (line("id"), line("title"), line("skipReason"));
        let skip = value["skip"] == true
            || value["skip"] == "true"
            || (value["skip"].is_null() && !reason.is_empty());
        (!id.is_empty() && !title.is_empty()).then(|| Self {
            id,
            title,
            body: text::head_and_tail(field("body").trim(), limits::ITEM_BODY_BYTES, 0),
            reference: line("ref"),
            skip,
            skip_reason: if skip && reason.is_empty() {
                "manual".into()
            } else {
                reason
            },
            ready: value["ready"].as_bool(),
            was_blocked: false,
        })
    }
}

impl Listing {
    pub fn from_json(printed: &str) -> Result<Self, String> {
        let Json::Array(entries) = parse(printed)? else {
            return Err(format!(
                "the backlog's command printed no JSON array: {}",
                text::clip(&text::one_line(printed), 200)
            ));
        };
        let mut warnings = Vec::new();
        let read = |(entry, number): (&Json, usize)| {
            let item = BacklogItem::read(entry);
            warnings
                .extend(item.is_none().then(|| {
                    format!("entry {number} lacks an `id` or a `title`, and is left out")
                }));
            item
        };
        let items: Vec<BacklogItem> = entries.iter().zip(1..).filter_map(read).collect();
        if items.is_empty() && !entries.is_empty() {
            return Err(
                "no entry that the backlog's command printed has both an `id` and a `title`".into(),
            );
        }
        Ok(Self::new(items, warnings))
    }

    fn new(mut items: Vec<BacklogItem>, warnings: Vec<String>) -> Self {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.id.clone()));
        Self {
            items,
            warnings,
            finished: 0,
        }
    }
}

/// The item with this id; in a document, where nobody sees ids, also the only one whose title holds the words.
pub fn find(
    mut items: Vec<BacklogItem>,
    selector: &str,
    by_title: bool,
) -> Result<BacklogItem, String> {
    let words = selector.to_lowercase();
    let is_named = |item: &BacklogItem| item.id.trim_start_matches('#').to_lowercase() == words;
    let has_named = items.iter().any(is_named);
    items.retain(|item| {
        if has_named {
            is_named(item)
        } else {
            by_title && item.title.to_lowercase().contains(&words)
        }
    });
    match items.len() {
        0 => Err(format!("the backlog has no item `{selector}`")),
        1 => Ok(items.remove(0)),
        _ => Err(format!(
            "`{selector}` could be {}",
            text::list(items.iter().map(|item| &item.id), 5)
        )),
    }
}
