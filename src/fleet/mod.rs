//! Items on other machines. Temporal queues them, leases them and retries them; git carries everything else.

mod coordinator;
mod exchange;
mod job;
mod memory;
mod state_commit;
mod temporal;
mod worker;

pub use coordinator::Coordinator;
pub use worker::serve;
