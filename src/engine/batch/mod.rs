//! Child runs: the items of a `call` with `each`.

pub mod child_run;
pub mod executor;
pub mod isolated_item;
pub mod protocol;
pub mod results;
pub mod schedule;
