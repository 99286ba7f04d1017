//! Reads the files in which other task tools keep their tasks. None of them is ever changed.

pub mod backlog_md;
pub mod beads;
pub mod ralph;
mod task;
pub mod task_master;
