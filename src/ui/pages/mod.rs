//! The pages. Each file gathers the values for one template, and changes nothing.

pub mod diff;
mod evidence;
pub mod file;
pub mod inbox;
pub mod item;
mod item_row;
pub mod run;
pub mod vault;
