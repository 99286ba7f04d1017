//! The actions that choose and run a project's checks.

mod gates;
mod rubric_select;
mod tests_original;

pub use rubric_select::select_rubrics;
