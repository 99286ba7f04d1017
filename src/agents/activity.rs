//! Saying what an agent is doing, from a line of its output.

use super::acp;
use super::registry::{AgentCli, CliProtocol};
use crate::util::json::Json;
use crate::util::text;

const MAX_DESCRIPTION_CHARS: usize = 200;

/// Describes a line of a step's log in a few printable words, or returns `None` if the line says
/// nothing of interest. A line that is not an event of an agent CLI is its own description.
pub fn describe_activity(line: &str) -> Option<String> {
    let description = match serde_json::from_str::<Json>(line) {
        Ok(event) if event["type"].is_string() => {
            AgentCli::all().find_map(|cli| match cli.protocol {
                CliProtocol::Events { describe_event, .. } => describe_event(&event),
                CliProtocol::Acp(_) => None,
            })?
        }
        Ok(message) if message["jsonrpc"].is_string() => acp::describe_message(&message)?,
        // This is part of an event. The rest was cut off, or has not been written yet.
        _ if line.starts_with("{\"type\"") || line.starts_with("{\"jsonrpc\"") => return None,
        _ => line.to_owned(),
    };
    let description = text::one_line(&text::printable(&description));
    if description.is_empty() {
        return None;
    }
    Some(text::truncate(&description, MAX_DESCRIPTION_CHARS))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::describe_activity;

    #[test]
    fn the_events_of_each_cli_are_described_in_a_few_words() {
        let edit = json!({"type": "tool_use", "name": "Edit", "input": {"file_path": "a.rs"}});
        let make = json!({"type": "command_execution", "command": "make\ntest"});
        for (event, expected) in [
            (
                json!({"type": "assistant", "message": {"content": [edit]}}),
                Some("Edit a.rs"),
            ),
            (
                json!({"type": "item.started", "item": make}),
                Some("make test"),
            ),
            (
                json!({"type": "tool_use", "tool_name": "shell", "parameters": {"command": "ls"}}),
                Some("shell ls"),
            ),
            (json!({"type": "result"}), None),
        ] {
            assert_eq!(describe_activity(&event.to_string()).as_deref(), expected);
        }
    }

    #[test]
    fn a_partial_event_is_not_shown() {
        assert_eq!(describe_activity(r#"{"type":"assist"#), None);
    }

    #[test]
    fn plain_output_is_shown_without_its_escape_sequences() {
        let description = describe_activity("\x1b[2Jrunning 3 tests");
        assert_eq!(description.as_deref(), Some("running 3 tests"));
    }
}
