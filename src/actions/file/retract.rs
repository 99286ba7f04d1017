//! The `file.retract` action.

use super::contents::read_or_empty;
use crate::actions::prelude::*;
use crate::util::files;

action_arguments! {
    struct FileRetract {
        path: String,
        line: String,
    }
}

action_data! {
    struct FileRetractData {
        line: String,
    }
}

impl ActionDefinition for FileRetract {
    type Data = FileRetractData;

    const SIGNATURE: ActionSignature = signature::<Self>(
        "file.retract",
        "Removes the last line of a file that has this text, if there is one.",
    );

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let path = context.root.join(self.path);
        let contents = read_or_empty(&path)?;
        let mut lines: Vec<&[u8]> = contents.split_inclusive(|byte| *byte == b'\n').collect();
        let last_match = lines
            .iter()
            .rposition(|line| line.trim_ascii_end() == self.line.as_bytes());
        if let Some(position) = last_match {
            lines.remove(position);
            files::write_atomic(&path, lines.concat()).map_err(Halt::Error)?;
        }
        Ok(ActionResult::ok().with_data(FileRetractData { line: self.line }))
    }
}

register_action!(FileRetract);
