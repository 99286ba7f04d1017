//! The loop: ask the machine, journal the intent, perform the step, journal the result.
//!
//! [`start`], [`resume`] and [`run_item_process`] each gather an `Engine` and pass it to
//! `run_until_stopped`, which prepares the work tree and lets a `Runner` drive the machine.

mod active_run;
mod batch;
mod budget;
mod cleanup;
mod consent;
mod deferred_commit;
mod dry_run;
mod environment;
mod executor;
mod host;
mod interrupted_step;
mod item_ending;
mod item_process;
mod kept_files;
mod lifetime;
mod live_inputs;
mod notify;
mod perform;
mod recorder;
mod recovery;
mod reload;
mod rename;
mod resume;
mod resume_options;
mod run_files;
mod runner;
mod sandbox;
mod say;
mod setup;
mod start;
mod work_tree;
mod worktree_setup;

#[cfg(feature = "temporal")]
pub use budget::stopped_on_request;
pub use cleanup::remove_if_saved;
pub use dry_run::{DryRun, dry_run};
pub use executor::{ITEM_COMMAND, ItemExecutor};
#[cfg(feature = "temporal")]
pub use executor::{ItemSpec, LocalExecutor, ParentHandle, StopRequest};
pub use item_process::run_item_process;
pub use lifetime::EngineExit;
pub use recorder::{Observer, RecordSource};
pub use recovery::recover_after_kill;
pub use resume::{ResumeRequest, WorkerChoice, resume};
pub use sandbox::{confine_to, require_sandbox};
pub use say::{say, say_to_item};
pub use setup::{
    FleetOptions, Overrides, PinnedFiles, RoleOverride, budget_of, compile, program_of,
};
pub use start::{Isolation, StartRequest, start};
