//! The loop: ask the machine, journal the intent, perform, journal the result.

mod apart;
mod binding;
mod budget;
mod child;
mod crew;
mod drive;
mod dry_run;
mod errand;
mod host;
mod inputs;
mod items;
mod ledger;
mod lifecycle;
mod link;
mod notify;
mod pin;
mod project;
mod purse;
mod recorder;
mod reload;
mod resume;
mod say;
mod session;
mod settings;
mod start;
mod tally;
mod worktree;

pub use binding::{SessionId, hooks_are_disabled};
pub use budget::flag_to_raise;
pub use crew::{Crew, Fleet, ITEM_COMMAND};
pub use dry_run::{Forecast, forecast};
pub use errand::run_errand;
pub use ledger::{Ledger, Status};
pub use pin::{Pin, compile, program_of};
pub use project::Project;
pub use recorder::{Observer, Origin};
pub use resume::{Resume, Worker, resume, tidy_after_death};
pub use say::say;
pub use session::Stopped;
pub use settings::{Overrides, RoleOverride};
pub use start::{Isolation, Request, start};
pub use worktree::remove_if_saved;
#[cfg(feature = "temporal")]
pub use {
    crew::{Desk, ThisMachine, Wish},
    link::Order,
    worktree::{dissolve, of_item},
};
