//! Backlogs: lists of items to work on, read from a Markdown document, from the files of another
//! task tool, or from an adapter's JSON.
//!
//! Anyone may have written an item's text, so it must not be trusted.

mod adapter_output;
mod document;
mod history;
mod item;
mod listing;
mod order;
mod source_file;
mod tools;

pub use history::{BacklogHistory, HistoryRecord};
pub use item::{BacklogItem, ItemId};
pub use listing::BacklogListing;
pub use order::{add_dependency, order_by_dependencies};
