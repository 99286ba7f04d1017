//! The `file.read` action.

use crate::actions::prelude::*;
use crate::util::json::{self, Json, JsonMap};
use crate::util::{files, limits};

action_arguments! {
    struct FileRead {
        path: String,
        /// Whether a missing file is `ok`.
        optional: Option<bool>,
        /// How many lines from the end of the file to give, in place of all of it.
        last_lines: Option<usize>,
    }
}

action_data! {
    struct FileReadData {
        text: String,
        /// The parsed text if it is a JSON object, and otherwise an empty map.
        json: JsonMap,
    }
}

impl ActionDefinition for FileRead {
    type Data = FileReadData;

    const SIGNATURE: ActionSignature = ActionSignature {
        can_fail: true,
        only_reads: true,
        ..signature::<Self>("file.read", "Reads a file.")
    };

    fn perform(self, context: &mut StepContext) -> OrFail<ActionResult<Self::Data>> {
        let file = context.root.join(&self.path);
        if !file.exists() {
            return Ok(if self.optional == Some(true) {
                ActionResult::ok()
            } else {
                ActionResult::fail(format!("there is no file {}", self.path))
            });
        }
        let mut text = files::read_text(&file).map_err(Halt::Error)?;
        if let Some(count) = self.last_lines {
            let lines: Vec<&str> = text.split_inclusive('\n').collect();
            text = lines[lines.len().saturating_sub(count)..].concat();
        }
        let parsed = json::parse(&text).ok();
        let json = match parsed.filter(|value| json::depth(value) <= limits::NESTING_DEPTH) {
            Some(Json::Object(map)) => map,
            _ => JsonMap::new(),
        };
        Ok(ActionResult::ok().with_data(FileReadData { text, json }))
    }
}

register_action!(FileRead);
