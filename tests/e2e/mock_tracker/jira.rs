//! The routes of the mock Jira.

use serde_json::json;

use super::{Issue, MockRequest, MockResponse, PAGE_SIZE, Paging, TrackerState, error, ok};

pub fn answer(state: &mut TrackerState, call: &MockRequest) -> MockResponse {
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
        let fields = json!({
            "summary": issue.title,
            "description": issue.body,
            "labels": issue.labels,
            "issuelinks": Vec::from_iter(issue.blockers.iter().map(link)),
        });
        json!({"key": format!("ABC-{}", at + 1), "fields": fields})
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
