//! What an agent is doing, from a line of its output.

use crate::util::json::{self, Json};
use crate::util::text;

/// The argument that says most of a tool call.
fn tool(name: &Json, input: &Json) -> String {
    let detail = [
        "command",
        "file_path",
        "pattern",
        "path",
        "url",
        "description",
    ]
    .into_iter()
    .find_map(|key| input[key].as_str());
    format!("{} {}", json::to_text(name), detail.unwrap_or_default())
}

/// A line that is no CLI's event stands for itself.
pub fn activity(line: &str) -> Option<String> {
    let words = match serde_json::from_str::<Json>(line)
        .ok()
        .filter(|event| event["type"].is_string())
    {
        // The start of an event may have been cut off, or its end not yet written.
        None if line.starts_with("{\"type\"") => return None,
        None => line.to_owned(),
        Some(event) => match (event["type"].as_str()?, &event["item"]) {
            ("assistant", _) => {
                let block = event["message"]["content"].as_array()?.last()?;
                if block["type"] == "tool_use" {
                    tool(&block["name"], &block["input"])
                } else {
                    block["text"].as_str()?.to_owned()
                }
            }
            ("tool_use", _) => tool(&event["tool_name"], &event["parameters"]),
            ("item.started", item) => item["command"].as_str()?.to_owned(),
            ("item.completed", item) if item["type"] == "file_change" => {
                format!("edit {}", item["changes"][0]["path"].as_str()?)
            }
            ("item.completed", item) => item["text"].as_str()?.to_owned(),
            _ => return None,
        },
    };
    Some(text::clip(&text::one_line(&text::printable(&words)), 200))
        .filter(|words| !words.is_empty())
}

#[cfg(test)]
mod tests {
    use super::activity;

    #[test]
    fn each_clis_events_are_told_in_a_few_words() {
        for (line, told) in [
            (
                r#"{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"a.rs"}}]}}"#,
                Some("Edit a.rs"),
            ),
            (
                r#"{"type":"item.started","item":{"type":"command_execution","command":"make\ntest"}}"#,
                Some("make test"),
            ),
            (
                r#"{"type":"tool_use","tool_name":"run_shell_command","parameters":{"command":"ls"}}"#,
                Some("run_shell_command ls"),
            ),
            (r#"{"type":"result"}"#, None),
            (r#"{"type":"assist"#, None),
            ("\x1b[2Jrunning 3 tests", Some("running 3 tests")),
        ] {
            assert_eq!(activity(line).as_deref(), told);
        }
    }
}
