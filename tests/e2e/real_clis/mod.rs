//! Tests of the real agent CLIs against a scripted model.
//!
//! They show what the clients do, not what a real model or API would do.

mod api_formats;
pub mod cli;
pub mod server;

mod outages;
mod plugin;
mod processes;
mod sandbox;
mod session;
mod task;
mod terminal;
