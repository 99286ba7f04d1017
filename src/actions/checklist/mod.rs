//! The `checklist.*` actions, which read and mark the tasks of a Markdown checklist.

mod list;
mod mark;
mod next;
