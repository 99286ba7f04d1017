//! What is known of a run, read from its journal. Every view reads this module, so no two views
//! can disagree.

mod detached_runs;
mod gate_history;
mod lifecycle;
mod project;
mod session_binding;
mod snapshot;
mod spend;
pub mod timeline;

pub use detached_runs::Listener;
pub use lifecycle::RunStatus;
pub use project::Project;
pub use session_binding::hooks_are_disabled;
pub use snapshot::RunSnapshot;
pub use spend::{budget_flag, budget_used_up};
