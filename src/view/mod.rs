//! Everything that a person sees: terminal output, pictures of workflows, and the report.
//!
//! What is shown of a run comes from its journal, through the `run` module. Steps never print.

pub mod call_bound;
pub mod dry_run;
pub mod findings;
mod formatting;
pub mod graph;
pub mod html;
pub mod items;
mod live;
pub mod logs;
mod markup;
mod output;
mod progress;
pub mod report;
pub mod status_line;
pub mod summary;
mod terminal;
pub mod turn_report;
mod verdict_table;
pub mod watch;

pub use formatting::{local_time, relative_path, table};
pub use output::{
    OutputFormat, eprint, has_printed_json, print, print_error, print_json, sanitize,
};
