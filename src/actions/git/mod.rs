//! The `git.*` actions.
//!
//! `git.rebase` turns an item's commits into the work, which can then be checked. Only `git.land`
//! moves a branch that exists. No action forces a push or makes a merge commit.

mod commits;
mod remote;
mod replay;

mod apply;
mod branch;
mod fetch;
mod join;
mod land;
mod merge;
mod push;
mod rebase;
mod stack;
