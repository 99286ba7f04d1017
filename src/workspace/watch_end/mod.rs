//! Finishes a watch: finds what the step changed, and applies the step's `WatchRule` to it.

mod ending;
mod finish;
mod forbidden;
mod git_state;
mod leftovers;
mod step_changes;
mod user_work;

pub(super) use ending::KeepUserChanges;
pub(super) use finish::finish_watch;
pub use step_changes::StepChanges;
