//! Turns a tree of nodes into a `Workflow`, and reports every key or value that does not fit.
//!
//! Each file adds methods to `NodeReader` for one part of a workflow.

mod each;
mod fields;
mod kind;
mod reader;
mod requires;
mod returns;
mod routes;
mod state;
mod workflow;

pub use workflow::lower;
