//! A `call` with `each`: one child run for each item of a list.
//!
//! How far a batch has come is in its children's journals alone, so it can resume at any point.

mod activity;
mod attempt;
mod child_run;
mod isolated_item;
mod named_agents;
mod parent_handle;
mod results;
mod runner;
mod schedule;

pub use runner::BatchRunner;
