//! Lets a worker give up although its CLI forces its answer to fit a schema.
//!
//! The schema that such a CLI gets has one more field, for the reason. The reply is then turned into
//! the `BLOCKED:` line that any other agent would have written.

use serde_json::json;

use super::markers::BLOCKED_MARKER;
use super::reply::AgentReply;
use super::request::AgentRequest;
use crate::util::json::Json;

const REASON_FIELD: &str = "blocked_because";
const DESCRIPTION: &str = include_str!("../../workflows/prompts/engine/giving-up.md");

/// Returns the schema for a CLI that enforces one. A judge cannot give up.
pub(super) fn enforced_schema(request: &AgentRequest) -> Option<Json> {
    let mut schema = request.schema?.clone();
    if has_reason_field(request) {
        schema["properties"][REASON_FIELD] =
            json!({"type": ["string", "null"], "description": DESCRIPTION.trim()});
        schema["required"].as_array_mut()?.push(REASON_FIELD.into());
    }
    Some(schema)
}

fn has_reason_field(request: &AgentRequest) -> bool {
    let is_free = |schema: &Json| schema["properties"].get(REASON_FIELD).is_none();
    !request.is_judge && request.schema.is_some_and(is_free)
}

/// Removes the field from the answer. If it holds a reason, the reply says only that.
pub(super) fn take_reason_field(request: &AgentRequest, reply: &mut AgentReply) {
    let answer = reply
        .structured
        .clone()
        .or_else(|| serde_json::from_str(&reply.text).ok());
    let Some(Json::Object(mut fields)) = answer.filter(|_| has_reason_field(request)) else {
        return;
    };
    let Some(reason) = fields.shift_remove(REASON_FIELD) else {
        return;
    };
    match reason
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
    {
        Some(reason) => {
            reply.text = format!("{BLOCKED_MARKER} {reason}");
            reply.structured = None;
        }
        None => reply.structured = Some(fields.into()),
    }
}
