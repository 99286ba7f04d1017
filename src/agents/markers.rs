//! Finding the lines of a reply that start with a marker, such as `BLOCKED:`.

use crate::util::json::Json;

/// Starts the line with which a live session asks the user a question.
pub const QUESTION_MARKER: &str = "QUESTION:";
/// Starts the line with which a live session says that its step needed no change.
pub const UNCHANGED_MARKER: &str = "UNCHANGED:";
/// Starts the line with which a live session ends its step after a message of the user's.
pub const FINISHED_MARKER: &str = "FINISHED:";
/// Starts the line with which an agent gives up.
pub(super) const BLOCKED_MARKER: &str = "BLOCKED:";

/// Returns the reason that the agent gave after `BLOCKED:`, or `None` if it did not give up.
pub fn blocked_reason(reply: &str, prompt: &str) -> Option<String> {
    text_after_marker(BLOCKED_MARKER, reply, prompt)
}

/// Returns all of the reply after `marker`, from the first line that starts with it.
///
/// The marker may be in bold. A line that only repeats a line of the prompt is skipped, since the
/// agent is quoting it.
pub fn text_after_marker(marker: &str, reply: &str, prompt: &str) -> Option<String> {
    let is_quoted = |line: &str| prompt.lines().any(|original| original.trim() == line);
    let mut lines = reply.lines().map(str::trim);
    let line =
        lines.find(|line| line.trim_start_matches("**").starts_with(marker) && !is_quoted(line))?;
    let (_, rest) = line.split_once(':')?;
    let first_line = rest.trim_start_matches("**");
    let whole: Vec<&str> = std::iter::once(first_line).chain(lines).collect();
    Some(match whole.join("\n").trim() {
        "" => "no reason given".to_owned(),
        text => text.to_owned(),
    })
}

/// Returns the reason of an agent that wrote `BLOCKED:` at the start of a field of its JSON answer.
pub fn blocked_reason_in_fields(answer: &Json) -> Option<String> {
    let mut texts = answer.as_object()?.values().filter_map(Json::as_str);
    texts.find_map(|text| Some(text.trim().strip_prefix(BLOCKED_MARKER)?.trim().to_owned()))
}
