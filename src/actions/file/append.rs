//! The `file.append` action.

use std::path::Path;

use serde_json::json;

use super::contents::read_or_empty;
use crate::actions::prelude::*;
use crate::util::error::Result;
use crate::util::{files, secrets, text};

action_arguments! {
    struct FileAppend {
        path: String,
        line: String,
    }
}

action_data! {
    struct FileAppendData {
        /// The line as it was written: on one line, and with secrets masked.
        line: String,
    }
}

impl ActionDefinition for FileAppend {
    type Data = FileAppendData;

    const SIGNATURE: ActionSignature = signature::<Self>(
        "file.append",
        "Adds a line to a file, once even across a crash.",
    );

    /// The step first writes the line and its offset to an intent file, so that it can tell after a
    /// crash whether the line was added.
    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let path = context.root.join(self.path);
        let intent_file = context.step_file("append");
        let mut contents = read_or_empty(&path)?;
        if let Some(line) = line_already_added(&intent_file, &contents)? {
            return Ok(ActionResult::ok().with_data(FileAppendData { line }));
        }

        let line = text::printable(&secrets::mask(&self.line))
            .trim_end()
            .replace('\n', " ");
        let line_ending: &[u8] = if contents.ends_with(b"\r\n") {
            b"\r\n"
        } else {
            b"\n"
        };
        if contents.last().is_some_and(|last| *last != b'\n') {
            contents.extend(line_ending);
        }
        files::write(&intent_file, json!([contents.len(), line]).to_string())?;
        contents.extend(line.as_bytes());
        contents.extend(line_ending);
        files::write_atomic(&path, contents).map_err(Halt::Error)?;
        Ok(ActionResult::ok().with_data(FileAppendData { line }))
    }
}

register_action!(FileAppend);

/// Returns the line in the intent file, if `contents` has it at the offset that was noted.
fn line_already_added(intent_file: &Path, contents: &[u8]) -> Result<Option<String>> {
    let Some(intent) = files::read_text_if_present(intent_file)? else {
        return Ok(None);
    };
    let Ok((offset, line)) = serde_json::from_str::<(usize, String)>(&intent) else {
        return Ok(None);
    };
    let is_added = contents
        .get(offset..)
        .is_some_and(|rest| rest.starts_with(line.as_bytes()));
    Ok(is_added.then_some(line))
}
