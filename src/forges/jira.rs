//! Jira Cloud and Jira Data Center, through the REST API.
//!
//! Version 2 of the API is used because both products have it, and it gives text as plain strings.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::environment::variable;
use super::http::{HttpMethod, HttpResponse, required_text, unexpected_response};
use super::issue::{Issue, LabelNames, label_names};
use super::pull::Comment;
use super::registry::{Forge, ListCommandHelp};
use super::remote::with_scheme;
use super::rest::{QueryPairs, RestClient, RestService};
use super::tracker::Tracker;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};
use crate::util::text;

inventory::submit!(Forge {
    name: "jira",
    rank: 20,
    about: "Jira Cloud or Data Center, with JIRA_BASE_URL, JIRA_EMAIL and JIRA_TOKEN",
    list: ListCommandHelp {
        about: "Print the issues that a search finds",
        filter_option: "jql",
        filter_help: "The search [default: unfinished issues labelled loop-ready]",
        ready_filter: READY_JQL,
    },
    labels: LabelNames {
        ready: "loop-ready",
        manual: "loop-manual",
        blocked: "loop-blocked",
    },
    setup_step: Some("set JIRA_BASE_URL, JIRA_EMAIL and JIRA_TOKEN"),
    connect: || Ok(Box::new(Jira::from_environment()?)),
    code_host: None,
});

const READY_JQL: &str = "labels = loop-ready AND statusCategory != Done ORDER BY created ASC";
const LOGIN_HINT: &str = "Check JIRA_EMAIL and JIRA_TOKEN. A Data Center access token needs \
     JIRA_AUTH=bearer, and a token with scopes needs \
     JIRA_BASE_URL=https://api.atlassian.com/ex/jira/CLOUD_ID.";
/// The path under which Jira Cloud takes tokens that have scopes. Its pages are elsewhere.
const GATEWAY_PATH: &str = "/ex/jira/";
const ISSUE_FIELDS: &str = "summary,description,labels,status,issuelinks";
/// A search ends after this many pages in a row with no new issue, in case the server hands out new
/// page tokens for ever.
const MAX_STALE_PAGES: usize = 20;
/// The same limit, for when the server hands out a page token that it has given before.
const MAX_STALE_PAGES_WITH_OLD_TOKEN: usize = 1;

struct Jira {
    base_url: String,
    client: RestClient,
}

impl Tracker for Jira {
    fn parse_id(&self, text: &str) -> Result<String> {
        let is_key = text.split_once('-').is_some_and(|(project, number)| {
            text::is_identifier(project)
                && number.parse::<u64>().is_ok()
                && !number.starts_with('+')
        });
        if !is_key {
            let message = format!("`{text}` is not a Jira key");
            return Err(Error::new(ErrorKind::Usage, message).hint("Write it as ABC-123."));
        }
        Ok(text.to_uppercase())
    }

    fn escape(&self, text: &str) -> String {
        if text.contains(|c| "[]{}!*_^~+|\\?".contains(c)) || text.contains("://") {
            // The added spaces keep the text from closing the block.
            format!("{{noformat}}{}{{noformat}}", text.replace('{', "{ "))
        } else {
            text.to_owned()
        }
    }

    fn list(&self, jql: Option<&str>) -> Result<Vec<Issue>> {
        let jql = jql.unwrap_or(READY_JQL);
        let entries = match self.search_by_token(jql)? {
            Some(entries) => entries,
            None => self.get_all_by_offset("search", &search_query(jql), "issues")?,
        };
        // After a bad login, Jira may search as an anonymous user and find nothing.
        if entries.is_empty() && self.send(HttpMethod::Get, "myself", &[], None)?.status == 401 {
            return Err(login_refused());
        }
        let site = self.site_url()?;
        entries
            .iter()
            .map(|entry| read_issue(&site, entry))
            .collect()
    }

    fn get(&self, id: &str) -> Result<Issue> {
        let entry = self.read(&format!("issue/{id}"), &[("fields", ISSUE_FIELDS)])?;
        read_issue(&self.site_url()?, &entry)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let comments = self.get_all_by_offset(&format!("issue/{id}/comment"), &[], "comments")?;
        let read = |comment: &Json| Comment {
            id: json::to_text(&comment["id"]),
            author: user_name(&comment["author"]),
            body: plain_text(&comment["body"]),
            ..Comment::default()
        };
        Ok(comments.iter().map(read).collect())
    }

    /// Whoever may edit the issue could have written the same words in its description.
    fn is_writer(&self, id: &str, author: &str) -> Result<bool> {
        // Cloud reads the first pair of names, and Data Center the second.
        let ask = |user: &str, permission: &str| {
            let query = [
                ("issueKey", id),
                (user, author),
                ("permissions", permission),
            ];
            self.read("user/permission/search", &query)
        };
        let users = ask("accountId", "EDIT_ISSUES").or_else(|_| ask("username", "EDIT_ISSUE"))?;
        let users = users
            .as_array()
            .ok_or_else(|| unexpected_response("list of users"))?;
        Ok(users.iter().any(|user| user_name(user) == author))
    }

    fn add_comment(&self, id: &str, text: &str) -> Result<()> {
        let path = format!("issue/{id}/comment");
        self.write(HttpMethod::Post, &path, &json!({"body": text}))?;
        Ok(())
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        self.change_labels(id, json!({"add": label}))
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        self.change_labels(id, json!({"remove": label}))
    }
}

impl Jira {
    fn from_environment() -> Result<Self> {
        let address = required_setting("JIRA_BASE_URL")?;
        let token = required_setting("JIRA_TOKEN")?;
        let is_bearer =
            variable("JIRA_AUTH").is_some_and(|kind| kind.eq_ignore_ascii_case("bearer"));
        let authorization = if is_bearer {
            format!("Bearer {token}")
        } else {
            let credentials = format!("{}:{token}", required_setting("JIRA_EMAIL")?);
            format!("Basic {}", BASE64_STANDARD.encode(credentials))
        };
        let base_url = with_scheme(&address);
        let client = RestClient::new(RestService {
            name: "Jira",
            api_url: format!("{base_url}/rest/api/2"),
            login: ("Authorization", authorization),
            login_hint: LOGIN_HINT,
            address_hint: "Check JIRA_BASE_URL and the network.",
        });
        Ok(Self { base_url, client })
    }

    /// Returns the address under which people see the issues.
    fn site_url(&self) -> Result<String> {
        if !self.base_url.contains(GATEWAY_PATH) {
            return Ok(self.base_url.clone());
        }
        required_text(
            &self.read("serverInfo", &[])?["baseUrl"],
            "address of the site",
        )
    }

    fn change_labels(&self, id: &str, change: Json) -> Result<()> {
        let body = json!({"update": {"labels": [change]}});
        self.write(HttpMethod::Put, &format!("issue/{id}"), &body)?;
        Ok(())
    }

    /// Runs Jira Cloud's search, in which each page gives a token for the next. Returns `None` if
    /// the server has no such search, as on Data Center.
    fn search_by_token(&self, jql: &str) -> Result<Option<Vec<Json>>> {
        let mut issues = Vec::new();
        let mut seen_keys = HashSet::new();
        let mut tokens: Vec<String> = Vec::new();
        let mut stale_pages = 0;
        loop {
            let mut query = search_query(jql);
            if let Some(token) = tokens.last() {
                query.push(("nextPageToken", token));
            }
            let response = self.send(HttpMethod::Get, "search/jql", &query, None)?;
            if tokens.is_empty() && matches!(response.status, 404 | 405) {
                return Ok(None);
            }
            let page = response.json("Jira", LOGIN_HINT)?;
            let Some(page_issues) = page["issues"].as_array() else {
                return Err(unexpected_response("list of issues"));
            };
            stale_pages += 1;
            for issue in page_issues {
                if seen_keys.insert(json::to_text(&issue["key"])) {
                    issues.push(issue.clone());
                    stale_pages = 0;
                }
            }

            let next_token = json::to_text(&page["nextPageToken"]);
            if page["isLast"] == true || (next_token.is_empty() && page["isLast"] != false) {
                return Ok(Some(issues));
            }
            let max_stale_pages = if tokens.contains(&next_token) {
                MAX_STALE_PAGES_WITH_OLD_TOKEN
            } else {
                MAX_STALE_PAGES
            };
            if next_token.is_empty() || stale_pages > max_stale_pages {
                self.ensure_all_found(jql, issues.len())?;
                return Ok(Some(issues));
            }
            tokens.push(next_token);
        }
    }

    /// Checks a search that never reached its last page. The issues that it found are taken as the
    /// whole list only if Jira's own count agrees.
    fn ensure_all_found(&self, jql: &str, found: usize) -> Result<()> {
        let body = json!({"jql": jql});
        let answer = self.write(HttpMethod::Post, "search/approximate-count", &body);
        let progress = match answer.ok().and_then(|answer| answer["count"].as_u64()) {
            Some(count) if count <= found as u64 => return Ok(()),
            Some(count) => format!("{found} of {count}"),
            None => found.to_string(),
        };
        let message = format!("Jira's search stopped giving new pages after {progress} issues");
        Err(Error::new(ErrorKind::Tracker, message).hint("Try again, or narrow the JQL."))
    }

    /// Returns the entries under `key` on every page of a list whose pages are chosen by offset.
    fn get_all_by_offset(&self, path: &str, query: &QueryPairs, key: &str) -> Result<Vec<Json>> {
        let mut entries = Vec::new();
        loop {
            // The server may give smaller pages than were asked for, so the entries are counted.
            let offset = entries.len().to_string();
            let page = self.read(path, &[query, &[("startAt", &offset)]].concat())?;
            let Some(page_entries) = page[key].as_array() else {
                return Err(unexpected_response(key));
            };
            if page_entries.is_empty() {
                return Ok(entries);
            }
            if page_entries.first() == entries.first() {
                let message = "Jira gave the first page again, so the list may be incomplete";
                return Err(Error::new(ErrorKind::Tracker, message).hint("Try again later."));
            }
            entries.extend_from_slice(page_entries);
            let total = page["total"].as_u64();
            if total.is_none_or(|total| entries.len() as u64 >= total) {
                return Ok(entries);
            }
        }
    }

    fn read(&self, path: &str, query: &QueryPairs) -> Result<Json> {
        let response = self.send(HttpMethod::Get, path, query, None)?;
        response.json("Jira", LOGIN_HINT)
    }

    fn write(&self, method: HttpMethod, path: &str, body: &Json) -> Result<Json> {
        let response = self.send(method, path, &[], Some(body))?;
        response.json("Jira", LOGIN_HINT)
    }

    fn send(
        &self,
        method: HttpMethod,
        path: &str,
        query: &QueryPairs,
        body: Option<&Json>,
    ) -> Result<HttpResponse> {
        let response = self.client.send(method, path, query, body)?;
        // After a bad login, Jira goes on as an anonymous user, whose searches find nothing.
        match response.header("x-seraph-loginreason") {
            Some(reason) if reason.contains("FAILED") || reason.contains("DENIED") => {
                Err(login_refused())
            }
            _ => Ok(response),
        }
    }
}

fn read_issue(site: &str, entry: &Json) -> Result<Issue> {
    let id = required_text(&entry["key"], "issue")?;
    let fields = &entry["fields"];
    let links = fields["issuelinks"].as_array().into_iter().flatten();
    let blockers = links
        .filter_map(blocker_in)
        .map(|other| read_issue(site, other));
    Ok(Issue {
        url: format!("{site}/browse/{id}"),
        id,
        title: json::to_text(&fields["summary"]),
        body: plain_text(&fields["description"]).trim_end().to_owned(),
        labels: label_names(&fields["labels"]),
        is_open: fields["status"]["statusCategory"]["key"] != "done",
        blockers: blockers.collect::<Result<_>>()?,
    })
}

/// Cloud knows a user by an account id, and Data Center by a name.
fn user_name(user: &Json) -> String {
    json::to_text(user.get("accountId").unwrap_or(&user["name"]))
}

/// Returns the other issue of a link, if the link says that it must be finished first. A link has
/// that issue on one side, and its type has the words for each side.
fn blocker_in(link: &Json) -> Option<&Json> {
    let sides = [("inwardIssue", "inward"), ("outwardIssue", "outward")];
    let (side, words) = sides.into_iter().find(|(side, _)| link[side].is_object())?;
    let words = json::to_text(&link["type"][words]).to_lowercase();
    let is_blocker =
        ["is blocked by", "depends on", "has to be done after"].contains(&words.as_str());
    is_blocker.then(|| &link[side])
}

fn required_setting(name: &str) -> Result<String> {
    variable(name).ok_or_else(|| {
        Error::new(ErrorKind::Usage, format!("{name} is not set"))
            .hint("Set JIRA_BASE_URL, JIRA_EMAIL and JIRA_TOKEN.")
    })
}

fn search_query(jql: &str) -> Vec<(&str, &str)> {
    vec![
        ("jql", jql),
        ("fields", ISSUE_FIELDS),
        ("maxResults", "100"),
    ]
}

fn login_refused() -> Error {
    Error::new(ErrorKind::Tracker, "Jira refused the login").hint(LOGIN_HINT)
}

/// Returns the text of a field, which is either a string or in the Atlassian Document Format.
fn plain_text(value: &Json) -> String {
    let text_of_children = || -> String {
        let children = value["content"].as_array().into_iter().flatten();
        children.map(plain_text).collect()
    };
    match value["type"].as_str() {
        None => json::to_text(value),
        Some("text") => json::to_text(&value["text"]),
        Some("paragraph" | "heading" | "codeBlock" | "hardBreak") => text_of_children() + "\n",
        Some(_) => text_of_children(),
    }
}
