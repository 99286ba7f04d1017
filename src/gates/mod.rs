//! Knows what the work is measured by: the project's rubrics and its tests.

pub mod results;
pub mod rubric;
pub mod test_changes;
