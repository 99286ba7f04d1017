//! Backlogs: lists of items to work on, read from a Markdown document or from an adapter's JSON.
//!
//! Anyone may have written an item's text, so it must not be trusted.

mod adapter_output;
mod document;
mod history;
mod item;
mod listing;

pub use history::{BacklogHistory, ItemOutcome};
pub use item::{BacklogItem, ItemId};
pub use listing::BacklogListing;
