//! Knows what the work is measured by: the project's rubrics and its tests.

mod gate_text;
pub mod other_checkout;
mod python_path;
pub mod results;
pub mod rubric;
pub mod test_changes;
mod tracked;
