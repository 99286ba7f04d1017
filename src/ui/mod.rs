//! `loopcraft ui`: a project's runs as web pages on 127.0.0.1.
//!
//! `server.rs` has the routes, and `access.rs` guards them. Each file in `pages/` gathers the values
//! for the template of the same name. Pages only read. `commands.rs` is the one way to act, and it
//! starts the ordinary commands.

mod access;
mod activity;
mod commands;
mod highlight;
mod pages;
mod run_cache;
mod server;
mod site;

pub use server::UiServer;
