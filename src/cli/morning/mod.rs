//! The commands that address a run's items. `take`, `reject` and `redo` only find the item, and then
//! start the workflow of the same name.

mod diff;
mod items;
mod redo;
mod reject;
mod select;
mod take;
mod workflow;

pub use diff::DiffCommand;
pub use items::ItemsCommand;
pub use redo::RedoCommand;
pub use reject::RejectCommand;
pub use select::read_table;
pub use take::TakeCommand;
