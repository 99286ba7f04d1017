//! A `call` with `each`: one child run for each item of a list.
//!
//! How far a batch has come is in its children's journals alone, so it can resume at any point.

mod activity;
mod attempt;
mod child_run;
mod in_place;
mod isolated_item;
mod named_agents;
mod parallel;
mod parent_handle;
mod queue;
mod queue_run;
mod results;
mod runner;
mod schedule;
mod threads;

pub use in_place::InPlaceRunner;
pub use runner::run_batch;
