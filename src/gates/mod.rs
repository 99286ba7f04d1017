//! Knows what the work is measured by: the project's rubrics, its gates and its tests.

pub mod chain;
pub mod descriptions;
mod gate_text;
pub mod other_checkout;
mod outcome;
mod python_path;
mod remembered;
pub mod results;
pub mod rubric;
pub mod test_changes;
mod tracked;

pub use outcome::{GateOutcome, GateStatus};
pub use remembered::RememberedOutcomes;
