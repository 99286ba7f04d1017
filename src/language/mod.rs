//! The workflow language, from the text of a file to a checked program.

pub mod check;
mod config;
pub mod definition;
pub mod template;

pub use config::{config_from_json, parse_config};
