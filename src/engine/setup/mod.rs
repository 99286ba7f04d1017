//! What is decided before a run takes a step: its inputs, its pinned files and its settings.

mod changed_checks;
mod context;
mod inputs;
mod overrides;
mod pin;
mod roles;
mod settings;

pub use changed_checks::changed_checks;
pub use context::{local_time, now, run_context};
pub use inputs::complete_inputs;
pub use overrides::{FleetOptions, Overrides, RoleOverride};
pub use pin::{ParsedPin, PinnedFiles, compile, program_of};
pub use settings::{AgentsNeeded, RunSettings, budget_of, session_cannot_run_in_parallel};
