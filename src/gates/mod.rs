//! Knows what the work is measured by: the project's rubrics, its gates and its tests.

pub mod chain;
pub mod descriptions;
pub mod other_checkout;
mod outcome;
mod remembered;
pub mod results;
pub mod rubric;
pub mod test_changes;

pub use outcome::{GateOutcome, GateStatus};
pub use remembered::RememberedOutcomes;
