//! A run as one HTML page that needs nothing else: no script, no font and no network.
//!
//! `journal_reader.rs` turns one journal into the types of `model.rs`. `builder.rs` adds the files,
//! the diffs and the child runs that the journal names. `page.rs` renders the result.

mod builder;
mod chart;
mod journal_reader;
mod model;
mod page;

pub use journal_reader::read_latest;
pub use model::{ReportStep, RunHistory};
pub use page::{render, render_item};
