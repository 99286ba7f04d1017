//! A run's items, and what has become of each: in the run, and in the user's review of it.
//!
//! Start at [`ItemTable`].

mod git_facts;
mod model;
mod plan;
mod reviews;
mod steps;
mod table;
mod tries;

pub use model::{DiffSize, ItemState, RunItem, TreeChange, item_title};
pub use reviews::{REVIEWS_FILE, Review, is_review, record_review};
pub use table::ItemTable;
