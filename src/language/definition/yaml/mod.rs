//! Reads YAML into a tree of nodes. No other module knows which YAML crate is used.

mod errors;
mod read;

pub use read::parse;
