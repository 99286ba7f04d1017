//! Checklists in Markdown, as people write them: finding their tasks, and marking a task.
//!
//! Start at [`Checklist`].

mod dependencies;
mod list;
mod open_tasks;
mod scan;
mod syntax;
mod task;
mod task_text;

pub use list::Checklist;
pub use open_tasks::OpenTasks;
pub use task::{ChecklistTask, TaskStatus};
