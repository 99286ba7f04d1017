//! The `checklist.mark` action.

use crate::actions::fields::{FieldType, FromArgument, parse_choice};
use crate::actions::prelude::*;
use crate::language::definition::ValueType;
use crate::tasks::checklist::{Checklist, TaskStatus};
use crate::util::error::Result;
use crate::util::files::TextFile;
use crate::util::json::Json;
use crate::util::secrets;

action_arguments! {
    struct ChecklistMark {
        path: String,
        /// The task's id, as `checklist.list` and `checklist.next` give it.
        id: String,
        r#as: TaskStatus,
        /// A comment to write on the task's line.
        reason: Option<String>,
    }
}

impl FieldType for TaskStatus {
    const VALUE_TYPE: ValueType = ValueType::String;
}

impl FromArgument for TaskStatus {
    fn from_argument(name: &str, value: &Json) -> Result<Self> {
        parse_choice(name, value, "open, done or blocked")
    }
}

impl ActionDefinition for ChecklistMark {
    type Data = ();

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        ..signature::<Self>("checklist.mark", "Marks a task as open, done or blocked.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let file = context.root.join(&self.path);
        let mut document = TextFile::read(&file).map_err(Halt::Error)?;
        let comment = secrets::mask(&self.reason.unwrap_or_default());
        let checklist = Checklist::parse(&document.text);
        let Some(marked) = checklist.with_task_marked(&self.id, self.r#as, &comment) else {
            let reason = format!("the task is no longer in {}", self.path);
            return Ok(ActionResult::fail(reason));
        };
        document.text = marked;
        document.write(&file)?;
        Ok(ActionResult::ok())
    }
}

register_action!(ChecklistMark);
