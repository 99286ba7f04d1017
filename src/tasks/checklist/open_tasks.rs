//! Tells the open tasks that a run can reach from those that wait for something else.

use std::collections::HashSet;

use super::list::Checklist;
use super::task::{ChecklistTask, TaskStatus};
use crate::machine::dependency_order;

/// The open tasks among those that a run may take, in the order of the document.
pub struct OpenTasks<'a> {
    /// Each of these depends only on tasks that are done or are among these.
    pub reachable: Vec<&'a ChecklistTask>,
    /// Each of these depends on a task that is blocked, left out, or deferred itself. That task's
    /// title is beside it.
    pub deferred: Vec<(&'a ChecklistTask, &'a str)>,
}

impl<'a> OpenTasks<'a> {
    pub fn sort(checklist: &'a Checklist, selected: &[&ChecklistTask]) -> Self {
        let selected: HashSet<&str> = selected.iter().map(|task| task.id.as_str()).collect();
        let is_open =
            |task: &ChecklistTask| task.status == TaskStatus::Open && selected.contains(&*task.id);
        let tasks = &checklist.tasks;
        // A task that the run cannot finish is made to wait for itself, so that no order has it.
        let awaited = tasks
            .iter()
            .enumerate()
            .map(|(place, task)| match task.status {
                TaskStatus::Done => Vec::new(),
                _ if is_open(task) && task.awaited_box.is_none() => task.after.clone(),
                _ => vec![place],
            });
        let can_be_done: HashSet<usize> =
            HashSet::from_iter(dependency_order(&Vec::from_iter(awaited)));

        let mut open = Self {
            reachable: Vec::new(),
            deferred: Vec::new(),
        };
        for task in tasks.iter().filter(|task| is_open(task)) {
            let awaited = task.after.iter().find(|place| !can_be_done.contains(place));
            match awaited
                .map(|place| &tasks[*place].title)
                .or(task.awaited_box.as_ref())
            {
                Some(title) => open.deferred.push((task, title)),
                None => open.reachable.push(task),
            }
        }
        open
    }
}
