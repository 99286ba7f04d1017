//! Small helpers for reading the JSON events that agent CLIs print.

use crate::util::json::{self, Json};

/// The arguments that say the most about a tool call, with the best one first.
const DESCRIPTIVE_ARGUMENTS: [&str; 6] = [
    "command",
    "file_path",
    "pattern",
    "path",
    "url",
    "description",
];

/// Returns the value if it is a string, and an empty string for any other value.
pub(super) fn string_or_empty(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Describes a tool call by the tool's name and one of its arguments, as in "Edit src/main.rs".
pub(super) fn describe_tool_call(name: &Json, arguments: &Json) -> String {
    let argument = DESCRIPTIVE_ARGUMENTS
        .into_iter()
        .find_map(|key| arguments[key].as_str());
    format!("{} {}", json::to_text(name), argument.unwrap_or_default())
}
