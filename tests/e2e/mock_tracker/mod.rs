//! Mock trackers: a GitHub on a Unix socket, and a GitLab and a Jira on 127.0.0.1.
//!
//! Each implements just enough of its API, and records what it is sent.

mod github;
mod gitlab;
mod jira;
mod pulls;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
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
    /// The pull requests, each with `title`, `body`, `head` and `base`. They are numbered from 501.
    pub pulls: Vec<Value>,
    pub pull_comments: Vec<pulls::PullComment>,
    /// Whether every check is still running.
    pub is_ci_running: bool,
    /// The bare repository that has the branches of the pull requests.
    pub remote: PathBuf,
    /// The Host header of each request.
    pub hosts: Vec<String>,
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

pub struct MockRequest {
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
        Self::serve(project, Server::http_unix(&socket).unwrap(), github::answer)
    }

    /// Does the same as [`Self::github`], with a recent `gh` in place of the system's.
    pub fn github_with_new_gh(project: &mut TestProject) -> Self {
        std::os::unix::fs::symlink(forge_program("gh"), project.bin().join("gh")).unwrap();
        Self::github(project)
    }

    pub fn gitlab(project: &mut TestProject) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let variables = [
            ("GITLAB_URL", format!("http://{}", server.server_addr())),
            ("GITLAB_PROJECT", "o/sub/r".into()),
            ("GITLAB_TOKEN", TOKEN.into()),
        ];
        project
            .env
            .extend(variables.map(|(name, value)| (name.into(), value)));
        Self::serve(project, server, gitlab::answer)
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
        Self::serve(project, server, jira::answer)
    }

    fn serve(
        project: &TestProject,
        server: Server,
        answer: fn(&mut TrackerState, &MockRequest) -> MockResponse,
    ) -> Self {
        let tracker = Self {
            state: Arc::default(),
            server: Arc::new(server),
        };
        tracker.state().remote = project.out("remote.git");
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
                let header = |name: &'static str| {
                    let found = request
                        .headers()
                        .iter()
                        .find(|header| header.field.equiv(name));
                    found.map(|header| header.value.to_string())
                };
                let login = header("Authorization").or(header("PRIVATE-TOKEN"));
                let mut state = state.lock().unwrap();
                state.hosts.extend(header("Host"));
                state.requests.push(format!(
                    "{} {url} {}",
                    call.method,
                    login.unwrap_or_default()
                ));
                let (status, headers, body) = state
                    .faults
                    .pop_front()
                    .unwrap_or_else(|| answer(&mut state, &call));
                let (text, media_type) = match body {
                    Value::String(text) => (text, "text/plain"),
                    other => (other.to_string(), "application/json"),
                };
                let mut response = Response::from_string(text).with_status_code(status);
                for (name, value) in headers
                    .into_iter()
                    .chain([("Content-Type", media_type.into())])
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

/// Returns the path of a program that `.ci/run` installs for the tests of forges.
pub fn forge_program(name: &str) -> PathBuf {
    let folder = std::env::var_os("LOOPCRAFT_TEST_FORGES").expect("LOOPCRAFT_TEST_FORGES is set");
    PathBuf::from(folder).join("bin").join(name)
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
