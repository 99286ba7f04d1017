//! Reads KDL v2 into the same tree of nodes that YAML gives.

mod errors;
mod guard;
mod read;
mod wrapper;

pub use read::parse;
