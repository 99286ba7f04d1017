//! A model server on 127.0.0.1 that follows a script and records its requests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::api_formats::{self, Api, HttpResponse};

/// The answer to one request.
#[derive(Clone)]
pub enum Turn {
    Say(String),
    Tool(&'static str, Value),
    /// A call of a tool that takes free text. Only the Responses API has those.
    TextTool(&'static str, String),
    /// An error whose message says nothing, so that a driver cannot pass by reading it.
    Status(u16),
    /// An error with this status and message, which asks for a retry at once.
    Error(u16, &'static str),
    /// A subscription's usage limit, which resets in an hour.
    UsageLimit,
    /// A turn that depends on what the model was sent.
    FromRequest(fn(&Request) -> Turn),
}

impl Turn {
    pub fn say(text: &str) -> Self {
        Self::Say(text.into())
    }
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub body: Value,
}

impl Request {
    /// Returns every string in the body, unescaped.
    pub fn text(&self) -> String {
        fn strings(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(strings).collect(),
                Value::Object(fields) => fields.values().flat_map(strings).collect(),
                _ => Vec::new(),
            }
        }
        strings(&self.body).join("\n")
    }

    /// Returns the name of the model. Gemini puts it in the path, and the others in the body.
    pub fn model(&self) -> &str {
        self.body["model"]
            .as_str()
            .or_else(|| self.path.split_once("/models/")?.1.split(':').next())
            .unwrap()
    }
}

#[derive(Default)]
struct Conversation {
    script: VecDeque<Turn>,
    requests: Vec<Request>,
}

pub struct ModelServer {
    server: Arc<Server>,
    conversation: Arc<Mutex<Conversation>>,
}

impl ModelServer {
    pub fn start() -> Self {
        let this = Self {
            server: Server::http("127.0.0.1:0").unwrap().into(),
            conversation: Arc::default(),
        };
        let server = this.server.clone();
        let conversation = this.conversation.clone();
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let body = serde_json::from_reader(incoming.as_reader()).unwrap_or_default();
                let http = conversation.lock().unwrap().answer(Request {
                    path: incoming.url().into(),
                    body,
                });
                let mut response = Response::from_data(http.body).with_status_code(http.status);
                for (name, value) in http.headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                // The client may already have gone.
                let _ = incoming.respond(response);
            }
        });
        this
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Replaces the script. Each request takes one turn, and the last turn repeats.
    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        self.conversation.lock().unwrap().script = turns.into_iter().collect();
    }

    /// Returns the requests that took a turn, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.conversation.lock().unwrap().requests.clone()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Conversation {
    fn answer(&mut self, request: Request) -> HttpResponse {
        let route = request.path.split('?').next().unwrap_or_default();
        let api = match route {
            "/v1/messages" => Api::Messages,
            "/v1/responses" => Api::Responses,
            _ if route.ends_with(":streamGenerateContent") => Api::Gemini,
            _ => {
                return HttpResponse::json(
                    404,
                    &json!({"error": {"message": "the scripted server has no such route"}}),
                );
            }
        };
        // Claude Code's terminal and OpenCode ask for a title on the side, and offer no tool then.
        if route == "/v1/messages" && request.body["tools"][0].is_null() {
            return api_formats::render(api, &Turn::say("A title"), &request, usize::MAX);
        }
        let turn = if self.script.len() > 1 {
            self.script.pop_front()
        } else {
            self.script.front().cloned()
        };
        let turn = match turn.expect("a request came before any script") {
            Turn::FromRequest(choose) => choose(&request),
            turn => turn,
        };
        let http = api_formats::render(api, &turn, &request, self.requests.len());
        self.requests.push(request);
        http
    }
}
