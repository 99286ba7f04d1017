//! Reading the JSON that an adapter's `list` and `get` commands print.
//!
//! An adapter may be any script, so a field may have any JSON type. An error here is the reason
//! with which the step fails.

use super::item::{BacklogItem, ItemId};
use super::listing::{BacklogListing, BacklogSource};
use crate::util::json::{self, Json};
use crate::util::{limits, text};

/// The limit for each field of an item other than its body.
const MAX_FIELD_CHARS: usize = 1000;
const MAX_EXCERPT_CHARS: usize = 200;

impl BacklogItem {
    /// Reads the output of `get`.
    pub fn from_json(output: &str) -> Result<Self, String> {
        read_item(&parse_output(output)?).ok_or_else(|| {
            "the backlog's command printed no item with an `id` and a `title`".into()
        })
    }
}

impl BacklogListing {
    /// Reads the output of `list`. An entry that is not an item gives a warning, but it is an
    /// error if that is true of every entry.
    pub fn from_json(output: &str) -> Result<Self, String> {
        let Json::Array(entries) = parse_output(output)? else {
            let excerpt = excerpt(output);
            return Err(format!(
                "the backlog's command printed no JSON array: {excerpt}"
            ));
        };
        let mut items = Vec::new();
        let mut warnings = Vec::new();
        for (entry, number) in entries.iter().zip(1_usize..) {
            match read_item(entry) {
                Some(item) => items.push(item),
                None => warnings.push(format!(
                    "entry {number} lacks an `id` or a `title`, and is left out"
                )),
            }
        }
        if items.is_empty() && !entries.is_empty() {
            return Err(
                "no entry that the backlog's command printed has both an `id` and a `title`".into(),
            );
        }
        Ok(Self::new(BacklogSource::Adapter, items, warnings))
    }
}

fn parse_output(output: &str) -> Result<Json, String> {
    json::parse(output).map_err(|error| {
        let excerpt = excerpt(output);
        format!("the backlog's command did not print JSON ({error}): {excerpt}")
    })
}

fn excerpt(output: &str) -> String {
    text::truncate(&text::one_line(output), MAX_EXCERPT_CHARS)
}

/// Returns `None` if the entry lacks an id or a title.
fn read_item(entry: &Json) -> Option<BacklogItem> {
    let field = |name| text::printable(&json::to_text(&entry[name]));
    let short_field = |name| text::truncate(&text::one_line(&field(name)), MAX_FIELD_CHARS);
    let id = short_field("id");
    let title = short_field("title");
    if id.is_empty() || title.is_empty() {
        return None;
    }
    let mut skip_reason = short_field("skipReason");
    let skip = match &entry["skip"] {
        Json::Null => !skip_reason.is_empty(),
        value => *value == true || *value == "true",
    };
    if skip && skip_reason.is_empty() {
        skip_reason = "manual".into();
    }
    Some(BacklogItem {
        id: ItemId::new(id),
        title,
        body: text::head_and_tail(field("body").trim(), limits::ITEM_BODY_BYTES, 0),
        url: short_field("ref"),
        skip,
        skip_reason,
        ready: entry["ready"].as_bool(),
        after: json::to_texts(&entry["after"])
            .iter()
            .map(|id| ItemId::new(text::one_line(id)))
            .collect(),
        ..BacklogItem::default()
    })
}
