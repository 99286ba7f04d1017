//! The loop: ask the machine, journal the intent, perform, journal the result.

mod batch;
mod budget;
mod drive;
mod dry_run;
mod host;
mod item_process;
mod notify;
mod recorder;
mod reload;
mod resume;
mod runner;
mod say;
mod setup;
mod start;
mod worktree;

pub use batch::executor::{FleetOptions, ITEM_COMMAND, ItemExecutor};
pub use dry_run::{DryRun, dry_run};
pub use item_process::run_item_process;
pub use recorder::{Observer, RecordSource};
pub use resume::{ResumeRequest, WorkerChoice, recover_after_kill, resume};
pub use runner::EngineExit;
pub use say::say;
pub use setup::pin::{PinnedFiles, compile, program_of};
pub use setup::settings::{Overrides, RoleOverride};
pub use start::{Isolation, StartRequest, start};
pub use worktree::remove_if_saved;
#[cfg(feature = "temporal")]
pub use {
    batch::executor::{LocalExecutor, ParentHandle, StopRequest},
    batch::protocol::ItemSpec,
    worktree::{dissolve, of_item},
};
