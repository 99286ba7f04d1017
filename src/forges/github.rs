//! GitHub issues and pull requests, through `gh api`.
//!
//! `gh` is used because it holds the user's login. Its `api` command is used because the REST lists
//! have no limit on their length, while the searches of `gh` do.

use std::collections::HashSet;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::http::{HttpMethod, HttpResponse, send_with_retries, unexpected_response};
use super::issue::{Issue, LabelNames};
use super::registry::{Forge, ListCommandHelp, PullRequest, Tracker};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};

inventory::submit!(Forge {
    name: "github",
    rank: 10,
    about: "GitHub issues, through `gh` and its login",
    list: ListCommandHelp {
        about: "Print the open issues, oldest first",
        filter_option: "label",
        filter_help: "Only those with this label",
        ready_filter: LABELS.ready,
    },
    labels: LABELS,
    setup_step: None,
    connect: || Ok(Box::new(GitHub)),
    open_pull_request: Some(open_pull_request),
    create_labels: Some(create_labels),
});

const LABELS: LabelNames = LabelNames {
    ready: "loop:ready",
    manual: "loop:manual",
    blocked: "loop:blocked",
};
/// `gh` fills in the placeholders from the git remote, or from `GH_REPO`.
const REPOSITORY_PATH: &str = "repos/{owner}/{repo}";
const LOGIN_HINT: &str = "Log in with `gh auth login`, or set GH_TOKEN.";

struct GitHub;

impl Tracker for GitHub {
    fn parse_id(&self, text: &str) -> Result<String> {
        let Ok(number) = text.trim_start_matches('#').parse::<u64>() else {
            let message = format!("`{text}` is not the number of a GitHub issue");
            return Err(Error::new(ErrorKind::Usage, message).hint("Write it as 123 or #123."));
        };
        Ok(number.to_string())
    }

    fn escape(&self, text: &str) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || " .,;:/-()'\"!?=+%".contains(c);
        let lowercase = text.to_lowercase();
        let has_link = ["//", "www.", "gh-"]
            .iter()
            .any(|start| lowercase.contains(start));
        if text.chars().all(is_plain) && !has_link {
            return text.to_owned();
        }
        // Inside a code span, nothing is a mention, a link, a reference or markup.
        let most_backticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(most_backticks + 1);
        format!("{fence} {text} {fence}")
    }

    fn list(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let mut query = vec!["state=open", "sort=created", "direction=asc"];
        let filter = label.map(|label| format!("labels={}", url_encode(label)));
        query.extend(filter.as_deref());
        let entries = get_all_pages("issues", &query)?;
        Ok(entries.iter().filter_map(read_issue).collect())
    }

    fn get(&self, id: &str) -> Result<Issue> {
        let entry = request(HttpMethod::Get, &format!("issues/{id}"), None)?;
        read_issue(&entry).ok_or_else(|| {
            let message = format!("#{id} is a pull request, not an issue");
            Error::new(ErrorKind::Tracker, message)
        })
    }

    fn comments(&self, id: &str) -> Result<Vec<String>> {
        let comments = get_all_pages(&format!("issues/{id}/comments"), &[])?;
        let text_of = |comment: &Json| json::to_text(&comment["body"]);
        Ok(comments.iter().map(text_of).collect())
    }

    fn add_comment(&self, id: &str, text: &str) -> Result<()> {
        post(&format!("issues/{id}/comments"), &json!({"body": text}))?;
        Ok(())
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        post(&format!("issues/{id}/labels"), &json!({"labels": [label]}))?;
        Ok(())
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        let path = format!("issues/{id}/labels/{}", url_encode(label));
        request(HttpMethod::Delete, &path, None)?;
        Ok(())
    }
}

/// Returns `None` for a pull request, which the issues API also lists.
fn read_issue(entry: &Json) -> Option<Issue> {
    if !entry["pull_request"].is_null() {
        return None;
    }
    let labels = entry["labels"].as_array().into_iter().flatten();
    Some(Issue {
        id: json::to_text(&entry["number"]),
        title: json::to_text(&entry["title"]),
        body: json::to_text(&entry["body"]),
        url: json::to_text(&entry["html_url"]),
        labels: labels
            .filter_map(|label| label["name"].as_str().or(label.as_str()))
            .map(str::to_owned)
            .collect(),
        is_open: entry["state"] != "closed",
        blockers: Vec::new(),
    })
}

fn open_pull_request(wanted: &PullRequest) -> Result<String> {
    let branch = wanted.branch.as_str();
    let head = format!("head={{owner}}:{}", url_encode(branch));
    let open = get_all_pages("pulls", &["state=open", &head])?;
    if let Some(existing) = open.iter().find(|pull| pull["head"]["ref"] == branch) {
        return pull_request_url(existing);
    }

    let (subject, first_line) = match own_issue_number(wanted) {
        Some(number) => (format!("#{number}"), format!("Closes #{number}")),
        None => {
            let url = wanted.item_url.as_deref().unwrap_or_default();
            let item = GitHub.escape(&format!("{} {url}", wanted.item_id));
            let subject = wanted.item_id.replace(['#', '@'], "");
            (subject, format!("For {}", item.trim_end()))
        }
    };
    let verdict = GitHub.escape(wanted.verdict.as_deref().unwrap_or_default());
    let draft = json!({
        "title": format!("loopcraft: {subject}"),
        "body": format!("{first_line}\n\nloopcraft verified {verdict}."),
        "head": branch,
        "base": wanted.base,
        "draft": true,
    });
    pull_request_url(&post("pulls", &draft)?)
}

/// Returns the item's number if the item is an issue of this repository. Another tracker may also
/// number its items, and `Closes` with such a number would close an unrelated issue.
fn own_issue_number(wanted: &PullRequest) -> Option<String> {
    let number = GitHub.parse_id(&wanted.item_id).ok()?;
    let Some(item_url) = &wanted.item_url else {
        return Some(number);
    };
    let issue = GitHub.get(&number).ok()?;
    issue.url.eq_ignore_ascii_case(item_url).then_some(number)
}

fn pull_request_url(pull: &Json) -> Result<String> {
    match pull["html_url"].as_str() {
        Some(url) => Ok(url.to_owned()),
        None => Err(unexpected_response("pull request")),
    }
}

fn create_labels() -> Result<Vec<&'static str>> {
    let existing = get_all_pages("labels", &[])?;
    let mut created = Vec::new();
    for (name, color, description) in [
        (LABELS.ready, "2da44e", "An unattended agent may take this"),
        (LABELS.manual, "bf8700", "This needs a person"),
        (
            LABELS.blocked,
            "cf222e",
            "An agent tried, and could not finish it",
        ),
    ] {
        let has_name = |label: &Json| json::to_text(&label["name"]).eq_ignore_ascii_case(name);
        if !existing.iter().any(has_name) {
            let label = json!({"name": name, "color": color, "description": description});
            post("labels", &label)?;
            created.push(name);
        }
    }
    Ok(created)
}

/// Returns the entries on every page of a list. Each part of `query` is an encoded `NAME=VALUE`.
fn get_all_pages(path: &str, query: &[&str]) -> Result<Vec<Json>> {
    let query = [query, &["per_page=100"]].concat().join("&");
    let mut next_page = Some(format!("{REPOSITORY_PATH}/{path}?{query}"));
    let mut visited = HashSet::new();
    let mut entries = Vec::new();
    while let Some(page) = next_page {
        let response = send(HttpMethod::Get, &page, None)?;
        let Json::Array(page_entries) = response.json("GitHub", LOGIN_HINT)? else {
            return Err(unexpected_response("list"));
        };
        if !visited.insert(page) {
            let message = "GitHub gave the same page again, so the list may be incomplete";
            return Err(Error::new(ErrorKind::Tracker, message).hint("Try again later."));
        }
        entries.extend(page_entries);
        next_page = next_page_url(&response);
    }
    Ok(entries)
}

/// Reads a header of the form `Link: <URL>; rel="next", <URL>; rel="last"`.
fn next_page_url(response: &HttpResponse) -> Option<String> {
    let links = response.header("link")?.split('<');
    let (url, _) = links
        .filter_map(|link| link.split_once('>'))
        .find(|(_, relation)| relation.contains("rel=\"next\""))?;
    Some(url.to_owned())
}

fn url_encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn post(path: &str, body: &Json) -> Result<Json> {
    request(HttpMethod::Post, path, Some(body))
}

/// Sends a request to `path` inside the repository, and returns the body of the response.
fn request(method: HttpMethod, path: &str, body: Option<&Json>) -> Result<Json> {
    send(method, &format!("{REPOSITORY_PATH}/{path}"), body)?.json("GitHub", LOGIN_HINT)
}

fn send(method: HttpMethod, endpoint: &str, body: Option<&Json>) -> Result<HttpResponse> {
    send_with_retries(method, || run_gh_api(method, endpoint, body))
}

fn run_gh_api(method: HttpMethod, endpoint: &str, body: Option<&Json>) -> Result<HttpResponse> {
    let method = method.to_string();
    let mut arguments = vec!["api", "--include", "--method", &method, endpoint];
    if body.is_some() {
        arguments.extend(["--input", "-"]);
    }
    // The output is parsed, so it must have no colours and no debugging lines.
    let output = duct::cmd("gh", arguments)
        .env("NO_COLOR", "1")
        .env_remove("GH_FORCE_TTY")
        .env_remove("CLICOLOR_FORCE")
        .env_remove("GH_DEBUG")
        .env_remove("DEBUG")
        .stdin_bytes(body.unwrap_or(&Json::Null).to_string())
        .stdout_capture()
        .stderr_capture()
        .unchecked()
        .run()
        .map_err(|error| {
            Error::new(
                ErrorKind::MissingProgram,
                format!("cannot run `gh`: {error}"),
            )
            .hint("Install the GitHub CLI, from https://cli.github.com.")
        })?;
    parse_response(&String::from_utf8_lossy(&output.stdout)).ok_or_else(|| {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = format!("`gh api` failed: {}", stderr.trim());
        Error::new(ErrorKind::Tracker, message)
            .hint("`gh auth status` and `git remote -v` show which login and repository it uses.")
    })
}

/// Parses what `gh api --include` prints: a status line, the headers, a blank line and the body.
fn parse_response(printed: &str) -> Option<HttpResponse> {
    let mut lines = printed.split_inclusive('\n');
    let status_line = lines.next()?.strip_prefix("HTTP/")?;
    let status = status_line.split_whitespace().nth(1)?.parse().ok()?;
    let headers = lines
        .by_ref()
        .map_while(|line| line.split_once(':'))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    Some(HttpResponse {
        status,
        headers,
        body: lines.collect(),
    })
}
