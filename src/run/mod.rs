//! What is known of a run, read from its journal. Every view reads this module, so no two views
//! can disagree.

mod detached_runs;
mod gate_history;
pub mod items;
mod lifecycle;
mod project;
mod session_binding;
mod snapshot;
mod spend;
pub mod step_data;
pub mod timeline;
mod vault_edits;

pub use detached_runs::Listener;
pub use lifecycle::RunStatus;
pub use project::Project;
pub use session_binding::hooks_are_disabled;
pub use snapshot::RunSnapshot;
pub use spend::{Spend, budget_flag, budget_used_up};
pub use vault_edits::{RepeatedEdits, repeat_vault_edits};
