//! The `vault.*` actions, which read and write the project's memory.

mod editing;

mod ledger;
mod note;
mod search;
mod state;
