//! Notices when the work changes the tests that it is measured by.
//!
//! A [`ChangeClassifier`] reads the changed files and gives [`TestChanges`], which says how to put
//! the original tests back. A [`GateComparison`] then compares each test's result on the base, on
//! the work and in that replay. Where no results can be seen, the text of the files decides.

mod blocks;
mod changes;
mod commands;
mod comparison;
mod conventions;
mod declarations;
mod edit;
mod inline;
mod manifests;
mod rust_items;
mod same_bodies;
mod seen;
mod survey;
mod weakened;

pub use changes::TestChanges;
pub use comparison::GateComparison;
pub use conventions::TestPaths;
pub use declarations::is_source_code;
pub use survey::{ChangeClassifier, write_diff_of};
