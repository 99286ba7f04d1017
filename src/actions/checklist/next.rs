//! The `checklist.next` action.

use serde::{Serialize, Serializer};

use crate::actions::fields::FieldType;
use crate::actions::prelude::*;
use crate::journal::RunEvent;
use crate::language::definition::ValueType;
use crate::steps::command::distinct_commands;
use crate::tasks::checklist::{Checklist, ChecklistTask, OpenTasks, TaskStatus};
use crate::util::files::TextFile;
use crate::util::json::{self, JsonMap};
use crate::util::text;

const MAX_WARNINGS: usize = 20;

action_arguments! {
    struct ChecklistNext {
        path: String,
        /// The headings to take tasks from. The default is all of them.
        sections: Option<Vec<String>>,
        skip_sections: Option<Vec<String>>,
        /// Whether to fill in the data field of this name.
        done_checks: Option<bool>,
    }
}

action_data! {
    struct ChecklistNextData {
        /// The first open task whose prerequisites are done.
        #[serde(serialize_with = "none_as_empty_map")]
        task: Option<ChecklistTask>,
        /// The number of open tasks that are not deferred.
        left: usize,
        /// The number of open tasks that depend on one which this run will not finish.
        deferred: usize,
        /// The number of blocked tasks.
        blocked: usize,
        /// The check commands of the tasks that are done, from every section.
        done_checks: Vec<String>,
        /// The title of the first open task that has no check.
        #[serde(with = "json::empty_as_none")]
        unchecked: Option<String>,
    }
}

impl FieldType for ChecklistTask {
    const VALUE_TYPE: ValueType = ValueType::Map;
    const KEYS: Option<&'static [&'static str]> =
        Some(&["id", "title", "check", "body", "sections", "line"]);
}

impl ActionDefinition for ChecklistNext {
    type Data = ChecklistNextData;

    const SIGNATURE: ActionSignature = ActionSignature {
        only_reads: true,
        ..signature::<Self>("checklist.next", "Gives a checklist's first open task.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let document = TextFile::read(&context.root.join(self.path)).map_err(Halt::Error)?;
        let checklist = Checklist::parse(&document.text);
        let sections = self.sections.unwrap_or_default();
        let skip_sections = self.skip_sections.unwrap_or_default();
        let tasks = checklist
            .tasks_in_sections(&sections, &skip_sections)
            .map_err(Halt::Error)?;
        let marked = |mark| {
            tasks
                .iter()
                .copied()
                .filter(move |task| task.status == mark)
        };
        let open = OpenTasks::sort(&checklist, &tasks);
        let left = open.reachable.len();
        if left == 0 {
            for (task, awaited) in open.deferred.iter().take(MAX_WARNINGS) {
                context.warn(format!(
                    "\"{}\" is deferred, since it depends on \"{}\", which is not done",
                    text::subject_line(&task.title),
                    text::subject_line(awaited),
                ))?;
            }
        }
        context.host.record(RunEvent::Counted {
            done: tasks.len() - left,
            of: tasks.len(),
        })?;

        let done_checks = if self.done_checks == Some(true) {
            checks_of_done_tasks(&checklist)
        } else {
            Vec::new()
        };
        let mut reachable = open.reachable.iter().copied();
        let next = reachable.clone().find(|task| checklist.may_start(task));
        let unchecked = reachable.find(|task| task.check.is_none());
        let data = ChecklistNextData {
            task: next.cloned(),
            left,
            deferred: open.deferred.len(),
            blocked: marked(TaskStatus::Blocked).count(),
            done_checks,
            unchecked: unchecked.map(|task| task.title.clone()),
        };
        let reason = next.map_or("no task is open", |task| &task.title);
        Ok(ActionResult::ok().with_reason(reason).with_data(data))
    }
}

register_action!(ChecklistNext);

fn checks_of_done_tasks(checklist: &Checklist) -> Vec<String> {
    let checks = checklist
        .tasks
        .iter()
        .filter(|task| task.status == TaskStatus::Done)
        .filter_map(|task| task.check.clone());
    distinct_commands(checks.collect())
}

fn none_as_empty_map<S: Serializer>(
    task: &Option<ChecklistTask>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match task {
        Some(task) => task.serialize(serializer),
        None => JsonMap::new().serialize(serializer),
    }
}
