//! The actions that choose and run a project's checks.

mod arguments;
mod gate_sequence;
mod gates;
mod gates_baseline;
mod new_tests;
mod rubric_select;
mod test_evidence;
mod tests_original;
mod tests_strict;

pub use rubric_select::select_rubrics;
