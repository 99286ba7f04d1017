//! Renders a scripted turn as an HTTP response in each model API's own format.

use serde_json::{Value, json};

use super::server::{Request, Turn};

const TOKENS_IN: u64 = 100;
const TOKENS_OUT: u64 = 20;
/// The number of tokens that every successful response reports.
pub const TOKENS: u64 = TOKENS_IN + TOKENS_OUT;

#[derive(Clone, Copy)]
pub enum Api {
    Messages,
    Responses,
    Gemini,
}

pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl HttpResponse {
    pub fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: vec![("content-type", "application/json".into())],
            body: body.to_string(),
        }
    }

    fn stream(events: &[Value]) -> Self {
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let headers = vec![("content-type", "text/event-stream".into())];
        Self {
            status: 200,
            headers,
            body: events.iter().map(frame).collect(),
        }
    }
}

/// Renders `turn` for this API. `serial` makes the ids unique within one server.
pub fn render(api: Api, turn: &Turn, request: &Request, serial: usize) -> HttpResponse {
    match (turn, api) {
        (Turn::Status(status), _) => failure(*status, "scripted failure"),
        (Turn::Error(status, message), _) => {
            let mut http = failure(*status, message);
            http.headers
                .extend([("retry-after", "1".into()), ("retry-after-ms", "50".into())]);
            http
        }
        (Turn::UsageLimit, _) => usage_limit(api),
        (_, Api::Messages) => messages(turn, request.model(), serial),
        (_, Api::Responses) => responses(turn, serial),
        (_, Api::Gemini) => gemini(turn),
    }
}

fn failure(status: u16, message: &str) -> HttpResponse {
    let kind = if status == 401 {
        "authentication_error"
    } else {
        "api_error"
    };
    HttpResponse::json(
        status,
        &json!({
            "type": "error",
            "error": {"type": kind, "code": status, "message": message},
        }),
    )
}

fn usage_limit(api: Api) -> HttpResponse {
    let resets = jiff::Timestamp::now().as_second() + 3600;
    let error = |error: Value| HttpResponse::json(429, &json!({"type": "error", "error": error}));
    match api {
        Api::Messages => {
            let mut http =
                error(json!({"type": "rate_limit_error", "message": "scripted failure"}));
            http.headers.extend([
                ("anthropic-ratelimit-unified-status", "rejected".into()),
                ("anthropic-ratelimit-unified-reset", resets.to_string()),
                (
                    "anthropic-ratelimit-unified-representative-claim",
                    "five_hour".into(),
                ),
            ]);
            http
        }
        Api::Responses => error(json!({"type": "usage_limit_reached", "resets_at": resets})),
        Api::Gemini => unimplemented!("a usage limit for Gemini"),
    }
}

fn messages(turn: &Turn, model: &str, serial: usize) -> HttpResponse {
    let (block, delta, stop) = match turn {
        Turn::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Turn::Tool(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        _ => panic!("the Messages API has no such turn"),
    };
    let message = json!({
        "id": format!("msg_{serial}"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": 0},
    });
    HttpResponse::stream(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop},
            "usage": {"output_tokens": TOKENS_OUT},
        }),
        json!({"type": "message_stop"}),
    ])
}

fn responses(turn: &Turn, serial: usize) -> HttpResponse {
    let id = format!("resp_{serial}");
    let call = format!("call_{serial}");
    let item = match turn {
        Turn::Say(text) => {
            json!({
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": text}],
            })
        }
        Turn::Tool(name, input) => {
            json!({
                "type": "function_call",
                "call_id": call,
                "name": name,
                "arguments": input.to_string(),
            })
        }
        Turn::TextTool(name, input) => {
            json!({"type": "custom_tool_call", "call_id": call, "name": name, "input": input})
        }
        _ => panic!("the Responses API has no such turn"),
    };
    let usage =
        json!({"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS});
    HttpResponse::stream(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

fn gemini(turn: &Turn) -> HttpResponse {
    let part = match turn {
        Turn::Say(text) => json!({"text": text}),
        Turn::Tool(name, input) => json!({"functionCall": {"name": name, "args": input}}),
        _ => panic!("the Gemini API has no such turn"),
    };
    HttpResponse::stream(&[json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": TOKENS_IN,
            "candidatesTokenCount": TOKENS_OUT,
            "totalTokenCount": TOKENS,
        },
    })])
}
