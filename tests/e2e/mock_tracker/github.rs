//! The routes of the mock GitHub.

use serde_json::{Value, json};

use super::pulls::{CI_LOG, CiResult, PullComment, is_writer, split_author};
use super::{Issue, MockRequest, MockResponse, PAGE_SIZE, TrackerState, error, ok};

pub fn answer(state: &mut TrackerState, call: &MockRequest) -> MockResponse {
    let parts: Vec<&str> = call
        .path
        .trim_start_matches("/api/v3")
        .trim_start_matches("/repos/o/r/")
        .trim_start_matches("/repositories/1/")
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
            "issue_dependencies_summary": {"blocked_by": issue.blockers.len()},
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
        ("GET", ["issues", _, "dependencies", "blocked_by"], Some(at)) => {
            let blockers = state.issues[at].blockers.iter();
            paged(Vec::from_iter(
                blockers.map(|number| shown(number - 1, &state.issues[number - 1])),
            ))
        }
        ("GET", ["issues", _, "comments"], Some(at)) => {
            let comments = state.issues[at].comments.iter().zip(1..);
            paged(Vec::from_iter(comments.map(|(text, id)| {
                let (author, body) = split_author(text);
                json!({"id": id, "body": body, "user": {"login": author}})
            })))
        }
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
        ("GET", ["pulls"], _) => paged(Vec::from_iter(
            state.pull_numbers().map(|number| pull(state, number)),
        )),
        ("GET", ["pulls", number], _) => ok(pull(state, number.parse().unwrap())),
        ("POST", ["pulls"], _) => {
            state.pulls.push(call.body.clone());
            state.acknowledge_write(pull(state, state.pull_numbers().last().unwrap()))
        }
        ("POST", ["issues", number, "comments"], None) => {
            state.add_own_pull_comment(number.parse().unwrap(), "", &call.body["body"])
        }
        ("GET", ["commits", commit, "check-runs"], _) => ok(check_runs(state, commit)),
        ("GET", ["commits", _, "status"], _) => ok(json!({"state": "pending", "statuses": []})),
        ("GET", ["actions", "jobs", "9", "logs"], _) => ok(CI_LOG.into()),
        ("GET", ["collaborators", login, "permission"], _) => {
            ok(json!({"permission": if is_writer(login) { "write" } else { "read" }}))
        }
        ("POST", [.., "graphql"], _) => graphql(state, &call.body),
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

fn check_runs(state: &TrackerState, commit: &str) -> Value {
    let (status, conclusion) = match state.ci_result(commit) {
        CiResult::Running => ("in_progress", None),
        CiResult::Failed => ("completed", Some("failure")),
        CiResult::Passed => ("completed", Some("success")),
    };
    let run = json!({
        "id": 9,
        "name": "lint",
        "status": status,
        "conclusion": conclusion,
        "app": {"slug": "github-actions"},
    });
    json!({"total_count": 1, "check_runs": [run]})
}

fn pull(state: &TrackerState, number: usize) -> Value {
    let pull = state.pull(number);
    let head = pull["head"].as_str().unwrap();
    let (owner, branch) = head.split_once(':').unwrap_or(("o", head));
    let repository = json!({"full_name": format!("{owner}/r")});
    json!({
        "number": number,
        "html_url": format!("https://github.com/o/r/pull/{number}"),
        "title": pull["title"],
        "state": "open",
        "head": {"ref": branch, "sha": state.commit_of(branch), "repo": repository},
        "base": {"ref": pull["base"], "repo": {"full_name": "o/r"}},
    })
}

fn graphql(state: &mut TrackerState, request: &Value) -> MockResponse {
    let (query, variables) = (request["query"].as_str().unwrap(), &request["variables"]);
    if let Some(thread) = variables["thread"].as_str() {
        let first = state
            .pull_comments
            .iter()
            .find(|comment| comment.thread == thread);
        state.add_own_pull_comment(first.unwrap().pull, thread, &variables["body"]);
        return ok(json!({"data": {}}));
    }
    let number = variables["number"].as_u64().unwrap() as usize;
    let node = |(id, comment): &(usize, &PullComment)| {
        let login = comment.author.trim_end_matches("[bot]");
        let kind = if login == comment.author {
            "User"
        } else {
            "Bot"
        };
        json!({
            "id": format!("C_{id}"),
            "body": comment.body,
            "viewerDidAuthor": comment.author == "own",
            "author": {"__typename": kind, "login": login},
        })
    };
    let (threads, single): (Vec<_>, Vec<_>) = state
        .discussions(number)
        .into_iter()
        .partition(|comments| !comments[0].1.thread.is_empty());
    let thread = |comments: &Vec<(usize, &PullComment)>| {
        json!({
            "id": comments[0].1.thread,
            "isResolved": false,
            "path": "a",
            "line": 1,
            "comments": {"nodes": Vec::from_iter(comments.iter().map(node))},
        })
    };
    let (name, nodes) = if query.contains("reviewThreads(") {
        ("reviewThreads", Vec::from_iter(threads.iter().map(thread)))
    } else if query.contains("reviews(") {
        ("reviews", Vec::new())
    } else {
        (
            "comments",
            Vec::from_iter(single.iter().flatten().map(node)),
        )
    };
    // A page has two nodes, so that the tests go through the cursors.
    let start = variables["after"]
        .as_str()
        .map_or(0, |cursor| cursor.parse().unwrap());
    let page = json!({
        "pageInfo": {"hasNextPage": start + 2 < nodes.len(), "endCursor": (start + 2).to_string()},
        "nodes": Vec::from_iter(nodes.iter().skip(start).take(2)),
    });
    ok(json!({"data": {"repository": {"pullRequest": {name: page}}}}))
}
