//! The `items.*` actions, which order a list of items, and read and review the items of a run.

mod lookup;

mod get;
mod learn;
mod leave;
mod list;
mod order;
mod review;
