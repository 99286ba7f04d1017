//! Checklists in Markdown, as people write them: finding their tasks, and marking a task.
//!
//! Start at [`Checklist`].

mod list;
mod scan;
mod syntax;
mod task;
mod task_text;

pub use list::Checklist;
pub use task::{ChecklistTask, TaskStatus};
