//! Lists of tasks: checklists in Markdown, and backlogs from a document or a tracker.

pub mod auto_loop;
pub mod backlog;
pub mod checklist;
