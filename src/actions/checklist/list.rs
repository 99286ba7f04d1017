//! The `checklist.list` action.

use std::path::Path;

use crate::actions::prelude::*;
use crate::tasks::checklist::{Checklist, ChecklistTask, TaskStatus};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::files::TextFile;
use crate::util::text;

const MAX_WARNINGS: usize = 20;
const HOW_TO_WRITE_TASKS: &str = "Write each as `- [ ] What to do | verify: COMMAND`. Plain bullets \
     and the JSON of other tools are read by `loopcraft run backlog --file FILE`.";

action_arguments! {
    struct ChecklistList {
        path: Option<String>,
        /// The checklist itself, which is used if there is no `path`.
        text: Option<String>,
        /// The headings to take tasks from. The default is all of them.
        sections: Option<Vec<String>>,
        skip_sections: Option<Vec<String>>,
    }
}

action_data! {
    struct ChecklistListData {
        /// The open tasks.
        tasks: Vec<ChecklistTask>,
    }
}

impl ActionDefinition for ChecklistList {
    type Data = ChecklistListData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        only_reads: true,
        ..signature::<Self>("checklist.list", "Lists a checklist's open tasks.")
    };

    /// The action fails if the file cannot be read, holds no task, or lacks a section.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let source = match &self.path {
            Some(path) => read_in_project(context.root, path).map_err(ActionFailure::fail_with)?,
            None => self.text.unwrap_or_default(),
        };
        let checklist = Checklist::parse(&source);
        let sections = self.sections.unwrap_or_default();
        let skip_sections = self.skip_sections.unwrap_or_default();
        let tasks: Vec<ChecklistTask> = checklist
            .tasks_in_sections(&sections, &skip_sections)
            .map_err(ActionFailure::fail_with)?
            .into_iter()
            .filter(|task| task.status == TaskStatus::Open)
            .cloned()
            .collect();

        let source_name = self.path.as_deref().unwrap_or("the text");
        for warning in checklist.warnings.iter().take(MAX_WARNINGS) {
            context.warn(format!("{source_name}: {warning}"))?;
        }
        if checklist.tasks.is_empty() && self.path.is_some() {
            let reason = format!("{source_name} holds no task. {HOW_TO_WRITE_TASKS}");
            return Ok(ActionResult::fail(reason));
        }
        Ok(ActionResult::ok()
            .with_reason(text::count(tasks.len(), "open task"))
            .with_data(ChecklistListData { tasks }))
    }
}

register_action!(ChecklistList);

/// Reads a file, but not through a link. Only a file that is itself in the project can be
/// protected, and told apart from the work.
fn read_in_project(root: &Path, path: &str) -> Result<String> {
    let file = root.join(path);
    if let Ok(real) = file.canonicalize()
        && (real != file || !real.starts_with(root))
    {
        let message = format!("{path} is a link, or is not inside the project");
        return Err(Error::new(ErrorKind::Usage, message)
            .hint("Name the file itself, from the project's root."));
    }
    Ok(TextFile::read(&file)?.text)
}
