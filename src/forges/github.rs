//! GitHub issues, through `gh api`: `gh` holds the login, and the REST lists have no cap, as its searches have.

use std::collections::HashSet;

use serde_json::json;

use super::http::{Method, Response, patiently};
use super::{Labels, Tracker, misshapen, variable};
use crate::tasks::backlog::BacklogItem;
use crate::util::error::{Error, Result};
use crate::util::json::{self, Json};

/// `gh` fills these in from the git remote, or from `GH_REPO`.
const REPO: &str = "repos/{owner}/{repo}";
const LOGIN: &str = "Log in with `gh auth login`, or set GH_TOKEN.";

pub struct GitHub;

fn send(method: Method, path: &str, body: &Json) -> Result<Response> {
    patiently(method, || {
        let verb = method.to_string();
        let input = ["--input", "-"].into_iter().filter(|_| !body.is_null());
        let command = duct::cmd(
            "gh",
            ["api", "--include", "--method", &verb, path]
                .into_iter()
                .chain(input),
        );
        let command = command
            .env("NO_COLOR", "1")
            .env_remove("GH_FORCE_TTY")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_DEBUG")
            .env_remove("DEBUG");
        let output = command
            .stdin_bytes(body.to_string())
            .stdout_capture()
            .stderr_capture()
            .unchecked()
            .run()
            .map_err(|error| {
                Error::untyped(format!("cannot run `gh`: {error}"))
                    .hint("Install the GitHub CLI, from https://cli.github.com.")
            })?;
        parse(&String::from_utf8_lossy(&output.stdout)).ok_or_else(|| {
            Error::untyped(format!(
                "`gh api` failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ))
            .hint("`gh auth status` and `git remote -v` show what it goes by.")
        })
    })
}

fn parse(printed: &str) -> Option<Response> {
    let mut lines = printed.split_inclusive('\n');
    let status = lines
        .next()?
        .strip_prefix("HTTP/")?
        .split_whitespace()
        .nth(1)?
        .parse()
        .ok()?;
    let headers = lines
        .by_ref()
        .map_while(|line| line.split_once(':'))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    Some(Response {
        status,
        headers,
        body: lines.collect(),
    })
}

fn call(method: Method, path: &str, body: Json) -> Result<Json> {
    send(method, &format!("{REPO}/{path}"), &body)?.json("GitHub", LOGIN)
}

/// Every page of a list.
fn all(path: &str) -> Result<Vec<Json>> {
    let (mut next, mut visited, mut entries) = (
        Some(format!("{REPO}/{path}per_page=100")),
        HashSet::new(),
        Vec::new(),
    );
    while let Some(page) = next {
        let response = send(Method::Get, &page, &Json::Null)?;
        let Json::Array(more) = response.json("GitHub", LOGIN)? else {
            return Err(misshapen("list"));
        };
        if !visited.insert(page) {
            return Err(Error::untyped(
                "GitHub's pages lead round in a circle, so the list may not be whole",
            )
            .hint("Try again later."));
        }
        entries.extend(more);
        let links = response
            .header("link")
            .unwrap_or_default()
            .split('<')
            .filter_map(|link| link.split_once('>'));
        next = links
            .into_iter()
            .find(|(_, relation)| relation.contains("rel=\"next\""))
            .map(|(url, _)| url.to_owned());
    }
    Ok(entries)
}

fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

/// `None` for a pull request, which the issues API lists too.
fn item(issue: &Json) -> Option<BacklogItem> {
    let text = |name| json::to_text(&issue[name]);
    let labels: Vec<&str> = issue["labels"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|label| label["name"].as_str().or(label.as_str()))
        .collect();
    let item = BacklogItem {
        id: text("number"),
        title: text("title"),
        body: text("body"),
        reference: text("html_url"),
        ..BacklogItem::default()
    };
    issue["pull_request"]
        .is_null()
        .then(|| GitHub::LABELS.apply(item, &labels, issue["state"] != "closed"))
}

impl Tracker for GitHub {
    const LABELS: Labels = Labels {
        ready: "loop:ready",
        manual: "loop:manual",
        blocked: "loop:blocked",
    };

    fn id(text: &str) -> Result<String> {
        let number = text.trim_start_matches('#').parse::<u64>();
        number.map(|number| number.to_string()).map_err(|_| {
            Error::untyped(format!("`{text}` is not the number of a GitHub issue"))
                .hint("Write it as 123 or #123.")
        })
    }

    /// In a code span nothing is a mention, a link, a reference or markup.
    fn literal(text: &str) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || " .,;:/-()'\"!?=+%".contains(c);
        if text.chars().all(is_plain)
            && !["//", "www.", "gh-"]
                .iter()
                .any(|link| text.to_lowercase().contains(link))
        {
            return text.to_owned();
        }
        let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
        format!("{fence} {text} {fence}")
    }

    fn list(&self, label: Option<&str>) -> Result<Vec<BacklogItem>> {
        let filter = label
            .map(|label| format!("labels={}&", encoded(label)))
            .unwrap_or_default();
        Ok(all(&format!(
            "issues?state=open&sort=created&direction=asc&{filter}"
        ))?
        .iter()
        .filter_map(item)
        .collect())
    }

    fn get(&self, id: &str) -> Result<BacklogItem> {
        item(&call(Method::Get, &format!("issues/{id}"), Json::Null)?)
            .ok_or_else(|| Error::untyped(format!("#{id} is a pull request, not an issue")))
    }

    fn comments(&self, id: &str) -> Result<Vec<String>> {
        Ok(all(&format!("issues/{id}/comments?"))?
            .iter()
            .map(|comment| json::to_text(&comment["body"]))
            .collect())
    }

    fn comment(&self, id: &str, text: &str) -> Result<()> {
        call(
            Method::Post,
            &format!("issues/{id}/comments"),
            json!({"body": text}),
        )
        .map(drop)
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        call(
            Method::Post,
            &format!("issues/{id}/labels"),
            json!({"labels": [label]}),
        )
        .map(drop)
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        call(
            Method::Delete,
            &format!("issues/{id}/labels/{}", encoded(label)),
            Json::Null,
        )
        .map(drop)
    }
}

impl GitHub {
    /// The URL of the branch's pull request, opened as a draft if it has none.
    pub fn pull_request(&self, id: &str, branch: &str, base: &str) -> Result<String> {
        let url = |pull: &Json| {
            pull["html_url"]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| misshapen("pull request"))
        };
        let pulls = all(&format!(
            "pulls?state=open&head={{owner}}:{}&",
            encoded(branch)
        ))?;
        if let Some(open) = pulls.iter().find(|pull| pull["head"]["ref"] == branch) {
            return url(open);
        }
        let (reference, verdict) = (variable("ITEM_REF"), Self::literal(&variable("VERDICT")));
        // Another tracker may number its items too, and `Closes` would then close a stranger.
        let is_it = |number: &String| {
            reference.is_empty()
                || self
                    .get(number)
                    .is_ok_and(|issue| issue.reference.eq_ignore_ascii_case(&reference))
        };
        let (title, opening) = match Self::id(id).ok().filter(is_it) {
            Some(number) => (format!("#{number}"), format!("Closes #{number}")),
            None => (
                id.replace(['#', '@'], ""),
                format!(
                    "For {}",
                    Self::literal(&format!("{id} {reference}")).trim_end()
                ),
            ),
        };
        let body = format!("{opening}\n\nloopcraft verified {verdict}.");
        url(&call(
            Method::Post,
            "pulls",
            json!({"title": format!("loopcraft: {title}"), "body": body, "head": branch, "base": base, "draft": true}),
        )?)
    }

    /// Makes those of the three labels that the repository lacks, and names them.
    pub fn create_labels(&self) -> Result<Vec<&'static str>> {
        let existing = all("labels?")?;
        let wanted = [
            (
                Self::LABELS.ready,
                "2da44e",
                "An unattended agent may take this",
            ),
            (Self::LABELS.manual, "bf8700", "This needs a person"),
            (
                Self::LABELS.blocked,
                "cf222e",
                "An agent tried, and could not finish it",
            ),
        ];
        let missing = wanted.into_iter().filter(|(name, ..)| {
            existing
                .iter()
                .all(|label| !json::to_text(&label["name"]).eq_ignore_ascii_case(name))
        });
        missing
            .map(|(name, color, description)| {
                call(
                    Method::Post,
                    "labels",
                    json!({"name": name, "color": color, "description": description}),
                )
                .map(|_| name)
            })
            .collect()
    }
}
