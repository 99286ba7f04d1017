//! The routes of the mock GitLab, with the paths and fields of its REST API's documentation.

use serde_json::{Value, json};

use super::pulls::{CI_LOG, CiResult, is_writer, split_author};
use super::{MockRequest, MockResponse, PAGE_SIZE, TrackerState, error, ok};

pub fn answer(state: &mut TrackerState, call: &MockRequest) -> MockResponse {
    if call.path == "/api/v4/user" {
        return ok(json!({"username": "own"}));
    }
    let Some(path) = call.path.strip_prefix("/api/v4/projects/o/sub/r/") else {
        return error(404, "404 Project Not Found");
    };
    let parts = Vec::from_iter(path.split('/'));
    let number: usize = parts.get(1).and_then(|part| part.parse().ok()).unwrap_or(0);
    let text = |name: &str| call.body[name].as_str().map(str::to_owned);
    match (call.method.as_str(), &parts[..]) {
        ("GET", ["issues"]) => {
            let is_wanted = |number: &usize| {
                let labels = &state.issues[number - 1].labels;
                call.query
                    .get("labels")
                    .is_none_or(|label| labels.contains(label))
            };
            paged(
                call,
                (1..=state.issues.len())
                    .filter(is_wanted)
                    .map(|number| issue(state, number)),
            )
        }
        (_, ["issues", ..]) if number > state.issues.len() => error(404, "404 Not found"),
        ("GET", ["issues", _]) => ok(issue(state, number)),
        ("GET", ["issues", _, "links"]) => {
            let link = |number: &usize| {
                let mut link = issue(state, *number);
                link["link_type"] = "is_blocked_by".into();
                link
            };
            ok(state.issues[number - 1].blockers.iter().map(link).collect())
        }
        ("GET", ["issues", _, "notes"]) => {
            let comments = state.issues[number - 1].comments.iter().enumerate();
            paged(
                call,
                comments.map(|(id, text)| note(id, split_author(text))),
            )
        }
        ("POST", ["issues", _, "notes"]) => {
            state.issues[number - 1].comments.extend(text("body"));
            state.acknowledge_write(json!({}))
        }
        ("PUT", ["issues", _]) => {
            let labels = &mut state.issues[number - 1].labels;
            labels.retain(|label| call.body["remove_labels"] != *label);
            labels.extend(text("add_labels"));
            ok(issue(state, number))
        }
        ("GET", ["labels"]) => paged(call, state.labels.iter().map(|name| json!({"name": name}))),
        ("POST", ["labels"]) => {
            state.labels.extend(text("name"));
            ok(json!({}))
        }
        ("GET", ["members", "all"]) => {
            let login = &call.query["query"];
            let level = if is_writer(login) { 30 } else { 20 };
            // The search also finds names that only contain the text.
            let similar = json!({"username": format!("{login}2"), "access_level": 50});
            paged(
                call,
                [similar, json!({"username": login, "access_level": level})],
            )
        }
        ("GET", ["merge_requests"]) => paged(
            call,
            state
                .pull_numbers()
                .map(|number| merge_request(state, number)),
        ),
        ("GET", ["merge_requests", _]) => ok(merge_request(state, number)),
        ("POST", ["merge_requests"]) => {
            let [title, body, head, base] =
                ["title", "description", "source_branch", "target_branch"].map(text);
            state
                .pulls
                .push(json!({"title": title, "body": body, "head": head, "base": base}));
            state.acknowledge_write(merge_request(state, state.pull_numbers().last().unwrap()))
        }
        ("GET", ["merge_requests", _, "discussions"]) => paged(call, discussions(state, number)),
        ("POST", ["merge_requests", _, "notes"]) => {
            state.add_own_pull_comment(number, "", &call.body["body"])
        }
        ("POST", ["merge_requests", _, "discussions", thread, "notes"]) => {
            state.add_own_pull_comment(number, thread, &call.body["body"])
        }
        ("GET", ["pipelines", "8", "jobs"]) => {
            let optional = json!({"id": 10, "name": "optional", "allow_failure": true});
            paged(
                call,
                [
                    json!({"id": 9, "name": "lint", "allow_failure": false}),
                    optional,
                ],
            )
        }
        ("GET", ["jobs", "9", "trace"]) => ok(CI_LOG.into()),
        _ => error(404, "404 Not Found"),
    }
}

fn paged(call: &MockRequest, all: impl IntoIterator<Item = Value>) -> MockResponse {
    let page: usize = call
        .query
        .get("page")
        .map_or(1, |page| page.parse().unwrap());
    let mut rest = all.into_iter().skip((page - 1) * PAGE_SIZE);
    let entries = rest.by_ref().take(PAGE_SIZE).collect();
    let next = rest.next().map(|_| (page + 1).to_string());
    (
        200,
        vec![("X-Next-Page", next.unwrap_or_default())],
        entries,
    )
}

fn issue(state: &TrackerState, number: usize) -> Value {
    let issue = &state.issues[number - 1];
    json!({
        "id": number + 9000,
        "iid": number,
        "project_id": 3,
        "title": issue.title,
        "description": issue.body,
        "state": "opened",
        "labels": issue.labels,
        "web_url": format!("https://gitlab.invalid/o/sub/r/-/issues/{number}"),
    })
}

fn note(id: usize, (author, body): (&str, &str)) -> Value {
    json!({"id": id + 1, "body": body, "author": {"username": author}, "system": false})
}

fn merge_request(state: &TrackerState, number: usize) -> Value {
    let pull = state.pull(number);
    let commit = state.commit_of(pull["head"].as_str().unwrap());
    let status = match state.ci_result(&commit) {
        CiResult::Running => "running",
        CiResult::Failed => "failed",
        CiResult::Passed => "success",
    };
    json!({
        "iid": number,
        "web_url": format!("https://gitlab.invalid/o/sub/r/-/merge_requests/{number}"),
        "title": pull["title"],
        "state": "opened",
        "source_branch": pull["head"],
        "target_branch": pull["base"],
        "source_project_id": 3,
        "target_project_id": 3,
        "sha": commit,
        "head_pipeline": {"id": 8, "sha": commit, "ref": pull["head"], "status": status},
    })
}

fn discussions(state: &TrackerState, number: usize) -> Vec<Value> {
    let mut discussions = Vec::new();
    for comments in state.discussions(number) {
        let (first_id, first) = comments[0];
        let mut notes = Vec::from_iter(
            comments
                .iter()
                .map(|(id, it)| note(*id, (&it.author, &it.body))),
        );
        let mut id = format!("single{first_id}");
        if !first.thread.is_empty() {
            id.clone_from(&first.thread);
            for note in &mut notes {
                note["position"] = json!({"new_path": "a", "new_line": 1});
            }
        }
        discussions.push(json!({"id": id, "notes": notes}));
    }
    discussions
}
