//! Tests of the real agent CLIs against a scripted model.
//!
//! They show what the clients do, not what a real model or API would do.

mod api_formats;
pub mod cli;
pub mod server;

mod acp;
mod giving_up;
mod outages;
mod own_settings;
mod plugin;
mod processes;
mod sandbox;
mod session;
mod task;
mod terminal;
