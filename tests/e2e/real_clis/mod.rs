//! The real agent CLIs against a scripted model. This shows what the clients do, not what a real model or API would.

pub mod cli;
pub mod server;
mod wire;

mod outages;
mod plugin;
mod processes;
mod session;
mod task;
