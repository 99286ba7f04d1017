//! The `file.*` actions. Their paths start at the project's root.

mod contents;

mod append;
mod read;
mod remove;
mod retract;
mod write;
