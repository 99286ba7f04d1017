//! Runs items on other machines. Temporal queues, leases and retries them, and a git remote carries
//! everything else.
//!
//! The run that the user started is the [`Coordinator`]. For each item it pushes an order to the
//! remote, starts a Temporal workflow, and keeps a mirror of the item's folder up to date.
//!
//! [`serve`] is a worker. For each task that Temporal gives it, it makes one attempt: it claims the
//! item on the remote, runs the ordinary engine, and pushes the item's progress.

mod attempt;
mod attempt_folder;
mod attempt_handle;
mod coordinator;
mod exchange;
mod messages;
mod mirror;
mod output;
mod serve;
mod server;
mod state_commit;
mod unpack;
mod worker;
mod workflow;

pub use coordinator::Coordinator;
pub use output::WorkerOutput;
pub use serve::serve;
