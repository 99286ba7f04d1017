//! Mock trackers: a GitHub on a Unix socket, and a Jira on 127.0.0.1.
//!
//! Each implements just enough of its API, and records what it is sent.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::harness::TestProject;

pub const TOKEN: &str = "s3cr3t-t0ken-value";
/// The size of every page, whatever size the client asks for.
const PAGE_SIZE: usize = 40;

/// The status, the headers and the body of a response.
pub type MockResponse = (u16, Vec<(&'static str, String)>, Value);

#[derive(Default)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub labels: Vec<String>,
    pub comments: Vec<String>,
    pub is_pull: bool,
    /// The numbers of the issues that block this one.
    pub blockers: Vec<usize>,
}

/// How the mock Jira splits a list into pages.
#[derive(Default, Clone, Copy, PartialEq)]
pub enum Paging {
    #[default]
    Tokens,
    /// The second page's token leads to the second page once more.
    RepeatsOnce,
    Stuck,
    StuckAndCannotCount,
    DataCenter,
}

/// The contents of a mock tracker, which a test may read and change.
#[derive(Default)]
pub struct TrackerState {
    /// The issues, which are numbered from 1.
    pub issues: Vec<Issue>,
    pub pulls: Vec<Value>,
    pub labels: Vec<String>,
    /// Responses that are sent, in order, before any real one.
    pub faults: VecDeque<MockResponse>,
    pub paging: Paging,
    /// The method, the URL and the Authorization header of each request.
    pub requests: Vec<String>,
    /// A callback that runs after each comment or pull request is stored, before it is
    /// acknowledged.
    pub after_write: Option<Box<dyn FnMut() + Send>>,
}

/// A running mock server. It stops when it is dropped.
pub struct MockTracker {
    state: Arc<Mutex<TrackerState>>,
    server: Arc<Server>,
}

struct MockRequest {
    method: String,
    path: String,
    query: BTreeMap<String, String>,
    body: Value,
}

impl MockTracker {
    pub fn github(project: &mut TestProject) -> Self {
        let socket = project.out("gh.sock");
        project.write(
            project.home().join(".config/gh/config.yml"),
            &format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display()),
        );
        let variables = [
            ("GH_TOKEN", TOKEN),
            ("GH_REPO", "o/r"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GH_TELEMETRY", "false"),
            ("DO_NOT_TRACK", "1"),
        ];
        project
            .env
            .extend(variables.map(|(name, value)| (name.into(), value.into())));
        Self::serve(Server::http_unix(&socket).unwrap(), github)
    }

    pub fn jira(project: &mut TestProject) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let variables = [
            ("JIRA_BASE_URL", format!("http://{}/", server.server_addr())),
            ("JIRA_EMAIL", "me@example.invalid".into()),
            ("JIRA_TOKEN", TOKEN.into()),
        ];
        project
            .env
            .extend(variables.map(|(name, value)| (name.into(), value)));
        Self::serve(server, jira)
    }

    fn serve(server: Server, answer: fn(&mut TrackerState, &MockRequest) -> MockResponse) -> Self {
        let tracker = Self {
            state: Arc::default(),
            server: Arc::new(server),
        };
        let state = Arc::clone(&tracker.state);
        let server = Arc::clone(&tracker.server);
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let decode = |text: &str| {
                    percent_encoding::percent_decode_str(&text.replace('+', " "))
                        .decode_utf8_lossy()
                        .into_owned()
                };
                let url = request.url().to_owned();
                let (path, query) = url.split_once('?').unwrap_or((&url, ""));
                let call = MockRequest {
                    method: request.method().to_string(),
                    path: decode(path),
                    query: query
                        .split('&')
                        .filter_map(|pair| pair.split_once('='))
                        .map(|(name, value)| (name.into(), decode(value)))
                        .collect(),
                    body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
                };
                let login = request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("Authorization"))
                    .map(|header| header.value.to_string());
                let mut state = state.lock().unwrap();
                state.requests.push(format!(
                    "{} {url} {}",
                    call.method,
                    login.unwrap_or_default()
                ));
                let (status, headers, body) = state
                    .faults
                    .pop_front()
                    .unwrap_or_else(|| answer(&mut state, &call));
                let mut response = Response::from_string(body.to_string()).with_status_code(status);
                for (name, value) in headers
                    .into_iter()
                    .chain([("Content-Type", "application/json".into())])
                {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                // The caller may have been killed.
                let _ = request.respond(response);
            }
        });
        tracker
    }

    pub fn state(&self) -> MutexGuard<'_, TrackerState> {
        self.state.lock().unwrap()
    }

    pub fn add(&self, title: &str, labels: &[&str]) -> &Self {
        self.state().issues.push(Issue {
            title: title.into(),
            labels: labels.iter().map(|label| label.to_string()).collect(),
            ..Issue::default()
        });
        self
    }
}

impl Drop for MockTracker {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn ok(body: Value) -> MockResponse {
    (200, Vec::new(), body)
}

pub fn error(status: u16, message: &str) -> MockResponse {
    (status, Vec::new(), json!({"message": message}))
}

impl TrackerState {
    fn acknowledge_write(&mut self, body: Value) -> MockResponse {
        if let Some(callback) = &mut self.after_write {
            callback();
        }
        (201, Vec::new(), body)
    }
}

fn github(state: &mut TrackerState, call: &MockRequest) -> MockResponse {
    let parts: Vec<&str> = call
        .path
        .trim_start_matches("/repos/o/r/")
        .split('/')
        .collect();
    let at = parts
        .get(1)
        .and_then(|number| number.parse::<usize>().ok())
        .filter(|number| (1..=state.issues.len()).contains(number))
        .map(|number| number - 1);
    let named = |labels: &[String]| {
        labels
            .iter()
            .map(|name| json!({"name": name}))
            .collect::<Vec<_>>()
    };
    let shown = |at: usize, issue: &Issue| {
        json!({
            "number": at + 1,
            "title": issue.title,
            "body": issue.body,
            "state": "open",
            "labels": named(&issue.labels),
            "html_url": format!("https://github.com/o/r/issues/{}", at + 1),
            "pull_request": issue.is_pull.then(|| json!({})),
        })
    };
    let paged = |all: Vec<Value>| {
        let page: usize = call
            .query
            .get("page")
            .map_or(1, |page| page.parse().unwrap());
        let filter = call
            .query
            .get("labels")
            .map(|labels| format!("&labels={labels}"))
            .unwrap_or_default();
        let link = (page * PAGE_SIZE < all.len()).then(|| {
            (
                "Link",
                format!(
                    "<https://api.github.com{}?page={}{filter}>; rel=\"next\"",
                    call.path,
                    page + 1
                ),
            )
        });
        (
            200,
            Vec::from_iter(link),
            all.into_iter()
                .skip((page - 1) * PAGE_SIZE)
                .take(PAGE_SIZE)
                .collect(),
        )
    };
    match (call.method.as_str(), &parts[..], at) {
        ("GET", ["issues"], _) => {
            let is_wanted = |(_, issue): &(usize, &Issue)| {
                call.query
                    .get("labels")
                    .is_none_or(|label| issue.labels.contains(label))
            };
            paged(
                state
                    .issues
                    .iter()
                    .enumerate()
                    .filter(is_wanted)
                    .map(|(at, issue)| shown(at, issue))
                    .collect(),
            )
        }
        ("GET", ["issues", _], Some(at)) => ok(shown(at, &state.issues[at])),
        ("GET", ["issues", _, "comments"], Some(at)) => paged(
            state.issues[at]
                .comments
                .iter()
                .map(|body| json!({"body": body}))
                .collect(),
        ),
        ("POST", ["issues", _, "comments"], Some(at)) => {
            state.issues[at]
                .comments
                .push(call.body["body"].as_str().unwrap().into());
            state.acknowledge_write(json!({}))
        }
        ("POST", ["issues", _, "labels"], Some(at)) => {
            state.issues[at]
                .labels
                .push(call.body["labels"][0].as_str().unwrap().into());
            ok(json!([]))
        }
        ("DELETE", ["issues", _, "labels", label], Some(at)) => {
            state.issues[at].labels.retain(|own| own != label);
            ok(json!([]))
        }
        ("GET", ["pulls"], _) => {
            let listed = state.pulls.iter().zip(1..).filter(|(pull, _)| {
                call.query["head"] == format!("o:{}", pull["head"].as_str().unwrap())
            });
            paged(
                listed
                    .map(|(pull, number)| {
                        json!({
                            "head": {"ref": pull["head"]},
                            "html_url": format!("https://github.com/o/r/pull/{number}"),
                        })
                    })
                    .collect(),
            )
        }
        ("POST", ["pulls"], _) => {
            state.pulls.push(call.body.clone());
            state.acknowledge_write(
                json!({"html_url": format!("https://github.com/o/r/pull/{}", state.pulls.len())}),
            )
        }
        ("GET", ["labels"], _) => paged(named(&state.labels)),
        ("POST", ["labels"], _) => {
            state
                .labels
                .push(call.body["name"].as_str().unwrap().into());
            ok(json!({}))
        }
        _ => error(404, "Not Found"),
    }
}

fn jira(state: &mut TrackerState, call: &MockRequest) -> MockResponse {
    let parts: Vec<&str> = call
        .path
        .trim_start_matches("/rest/api/2/")
        .split('/')
        .collect();
    let total = state.issues.len();
    let at = parts
        .get(1)
        .and_then(|key| key.strip_prefix("ABC-")?.parse::<usize>().ok())
        .filter(|number| (1..=total).contains(number))
        .map(|number| number - 1);
    let link = |number: &usize| {
        json!({
            "type": {"name": "Blocks", "inward": "is blocked by", "outward": "blocks"},
            "inwardIssue": {"key": format!("ABC-{number}"), "fields": {"summary": "A blocker"}},
        })
    };
    let shown = |(at, issue): (usize, &Issue)| {
        json!({
                   "key": format!("ABC-{}", at + 1),
                   "fields": {"summary": issue.title, "description": issue.body, "labels": issue.labels,
        "issuelinks": Vec::from_iter(issue.blockers.iter().map(link))},
               })
    };
    let from = |name: &str| {
        call.query
            .get(name)
            .map_or(0, |start| start.parse::<usize>().unwrap())
    };
    let page = |state: &TrackerState, start: usize| {
        state
            .issues
            .iter()
            .enumerate()
            .skip(start)
            .take(PAGE_SIZE)
            .map(shown)
            .collect::<Vec<_>>()
    };
    match (call.method.as_str(), &parts[..], at) {
        ("GET", ["search"], _) if state.paging == Paging::DataCenter => {
            ok(json!({"total": total, "issues": page(state, from("startAt"))}))
        }
        ("GET", ["search"], _) => error(410, "Gone"),
        ("GET", ["search", "jql"], _) if state.paging != Paging::DataCenter => {
            let start = from("nextPageToken");
            let next = if start == PAGE_SIZE && state.paging != Paging::Tokens {
                start
            } else {
                start + PAGE_SIZE
            };
            if start == PAGE_SIZE && state.paging == Paging::RepeatsOnce {
                state.paging = Paging::Tokens;
            }
            ok(json!({
                "issues": page(state, start),
                "isLast": next >= total,
                "nextPageToken": (next < total).then(|| next.to_string()),
            }))
        }
        ("POST", ["search", "approximate-count"], _)
            if state.paging != Paging::StuckAndCannotCount =>
        {
            ok(json!({"count": total}))
        }
        ("GET", ["myself"], _) => ok(json!({})),
        ("GET", ["issue", _], Some(at)) => ok(shown((at, &state.issues[at]))),
        ("GET", ["issue", _, "comment"], Some(at)) => {
            let comments = &state.issues[at].comments;
            ok(json!({
                "total": comments.len(),
                "comments": comments.iter().enumerate().skip(from("startAt")).take(PAGE_SIZE).map(|(id, body)| json!({"id": id, "body": body})).collect::<Vec<_>>(),
            }))
        }
        ("POST", ["issue", _, "comment"], Some(at)) => {
            state.issues[at]
                .comments
                .push(call.body["body"].as_str().unwrap().into());
            state.acknowledge_write(json!({}))
        }
        ("PUT", ["issue", _], Some(at)) => {
            let change = &call.body["update"]["labels"][0];
            let labels = &mut state.issues[at].labels;
            labels.retain(|label| change["remove"] != *label);
            labels.extend(change["add"].as_str().map(str::to_owned));
            ok(json!({}))
        }
        _ => error(404, "Not Found"),
    }
}
