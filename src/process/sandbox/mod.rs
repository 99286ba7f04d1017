//! The sandbox, which limits what a process can write, see and reach.
//!
//! A [`Confinement`] says what one process may do. The supervisor turns it into the command line
//! of bubblewrap on Linux, and of `sandbox-exec` on macOS.

mod access;
mod bubblewrap;
mod caches;
mod confinement;
mod credentials;
mod probe;
mod refusal;
mod seatbelt;
mod wrap;

pub use confinement::Confinement;
pub use probe::prove_sandbox_works;
pub use refusal::describe_refused_write;
pub(super) use wrap::{setup_failure, wrap};
