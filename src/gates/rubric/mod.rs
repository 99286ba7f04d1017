//! Rubrics: Markdown files, in any language, with a numbered list of the criteria for the work.

mod collection;
mod comments;
mod criteria_list;
mod criterion;
mod file;
mod front_matter;

pub use collection::RubricSet;
pub use criterion::Criterion;
pub use file::Rubric;
