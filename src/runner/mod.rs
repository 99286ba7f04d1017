//! The loop: ask the machine, journal the intent, perform, journal the result.

mod binding;
mod budget;
mod drive;
mod host;
mod inputs;
mod items;
mod ledger;
mod lifecycle;
mod notify;
mod pin;
mod project;
mod recorder;
mod resume;
mod say;
mod session;
mod settings;
mod start;
mod worktree;

pub use binding::{SessionId, hooks_are_disabled};
pub use ledger::{Ledger, Status};
pub use pin::{Pin, compile};
pub use project::Project;
pub use recorder::Observer;
pub use resume::{Resume, Worker, resume, tidy_after_death};
pub use say::say;
pub use session::Stopped;
pub use settings::{Overrides, RoleOverride};
pub use start::{Isolation, Request, start};
pub use worktree::remove_if_saved;
