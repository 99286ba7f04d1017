//! What is known of a run, read from its journal. Every view reads this module, so no two can disagree.

pub mod lifecycle;
pub mod project;
pub mod session_binding;
pub mod snapshot;
pub mod spend;

pub use project::Project;
pub use session_binding::hooks_are_disabled;
pub use snapshot::{RunSnapshot, RunStatus};
pub use spend::flag_to_raise;
