//! GitHub's pull requests, with their checks and their reviews.

use std::collections::HashSet;

use serde_json::json;

use super::api::{GitHubApi, same_page_again};
use crate::forges::code_host::{CodeHost, Draft};
use crate::forges::http::{log_excerpt, required_text, unexpected_response};
use crate::forges::issue::create_missing_labels;
use crate::forges::pull::{Check, CheckState, Comment, Pull};
use crate::forges::tracker::Tracker;
use crate::util::error::Result;
use crate::util::json::{self, Json};
use crate::util::text;

const COMMENT_FIELDS: &str = "id body viewerDidAuthor author { __typename login }";
const REPLY_MUTATION: &str = "mutation($thread: ID!, $body: String!) { \
    addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) \
    { comment { id } } }";

impl CodeHost for GitHubApi {
    fn create_labels(&self) -> Result<Vec<&'static str>> {
        create_missing_labels(
            &self.read_all("labels", &[], None)?,
            |name, color, description| {
                self.post(
                    "labels",
                    &json!({"name": name, "color": color, "description": description}),
                )
            },
        )
    }

    fn open_pulls(&self) -> Result<Vec<Pull>> {
        let entries = self.read_all("pulls", &["state=open", "direction=asc"], None)?;
        entries.iter().map(|entry| self.read_pull(entry)).collect()
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        self.read_pull(&self.read(&format!("pulls/{id}"))?)
    }

    fn create_draft(&self, draft: &Draft) -> Result<String> {
        let fork_owner = self
            .repository
            .fork
            .as_ref()
            .and_then(|fork| fork.split('/').next());
        let head = match fork_owner {
            Some(owner) => format!("{owner}:{}", draft.branch),
            None => draft.branch.clone(),
        };
        let body = json!({"title": draft.title, "body": draft.body, "head": head, "base": draft.base, "draft": true});
        required_text(&self.post("pulls", &body)?["html_url"], "pull request")
    }

    fn checks(&self, pull: &Pull) -> Result<Vec<Check>> {
        let commit = format!("commits/{}", pull.head);
        let runs = self.read_all(&format!("{commit}/check-runs"), &[], Some("check_runs"))?;
        let statuses = self.read_all(&format!("{commit}/status"), &[], Some("statuses"))?;
        let runs = runs.iter().map(|run| self.read_check_run(run));
        runs.chain(statuses.iter().map(read_status)).collect()
    }

    fn pull_comments(&self, id: &str) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for node in self.read_connection(id, "comments", COMMENT_FIELDS)? {
            comments.push(read_comment(&node)?);
        }
        for review in self.read_connection(id, "reviews", &format!("state {COMMENT_FIELDS}"))? {
            // The words of an approval ask for nothing.
            if review["state"] == "COMMENTED" || review["state"] == "CHANGES_REQUESTED" {
                comments.push(read_comment(&review)?);
            }
        }
        let fields = format!(
            "id isResolved path line originalLine comments(last: 100) {{ nodes {{ state {COMMENT_FIELDS} }} }}"
        );
        for thread in self.read_connection(id, "reviewThreads", &fields)? {
            let line = thread["line"].as_u64().or(thread["originalLine"].as_u64());
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            let nodes = thread["comments"]["nodes"].as_array().into_iter().flatten();
            for node in
                nodes.filter(|node| thread["isResolved"] != true && node["state"] != "PENDING")
            {
                comments.push(Comment {
                    thread: required_text(&thread["id"], "thread")?,
                    place: json::to_text(&thread["path"]) + &line,
                    ..read_comment(node)?
                });
            }
        }
        Ok(comments)
    }

    fn add_pull_comment(&self, id: &str, thread: Option<&str>, text: &str) -> Result<()> {
        let Some(thread) = thread else {
            return self.add_comment(id, text);
        };
        self.graphql(REPLY_MUTATION, json!({"thread": thread, "body": text}))?;
        Ok(())
    }
}

impl GitHubApi {
    fn read_pull(&self, entry: &Json) -> Result<Pull> {
        let pushed_to = self
            .repository
            .fork
            .as_deref()
            .or(entry["base"]["repo"]["full_name"].as_str());
        let from = entry["head"]["repo"]["full_name"].as_str();
        Ok(Pull {
            id: required_text(&entry["number"], "pull request")?,
            url: required_text(&entry["html_url"], "pull request")?,
            title: json::to_text(&entry["title"]),
            branch: required_text(&entry["head"]["ref"], "branch")?,
            base: required_text(&entry["base"]["ref"], "base")?,
            head: required_text(&entry["head"]["sha"], "commit")?,
            open: entry["state"] == "open",
            foreign: !from
                .zip(pushed_to)
                .is_some_and(|(from, own)| from.eq_ignore_ascii_case(own)),
        })
    }

    fn read_check_run(&self, run: &Json) -> Result<Check> {
        let state = match run["conclusion"].as_str() {
            _ if run["status"] != "completed" => CheckState::Pending,
            Some("success" | "neutral" | "skipped") => CheckState::Passed,
            // No change of the code fixes a check that waits for a person, or that was cancelled.
            Some("action_required" | "cancelled" | "stale") | None => CheckState::Pending,
            Some(_) => CheckState::Failed,
        };
        let mut log = String::new();
        if state == CheckState::Failed {
            let is_job = run["app"]["slug"] == "github-actions";
            let job = run["id"].as_u64().filter(|_| is_job);
            log = job
                .and_then(|job| self.job_log(&job.to_string()))
                .unwrap_or_else(|| {
                    let parts = ["title", "summary", "text"]
                        .map(|part| json::to_text(&run["output"][part]));
                    text::paragraphs(parts.iter().map(String::as_str))
                });
        }
        Ok(Check {
            name: required_text(&run["name"], "check")?,
            state,
            log: log_excerpt(&log),
        })
    }

    /// Returns all the nodes of a list that a pull request has, each with these fields.
    fn read_connection(&self, id: &str, name: &str, fields: &str) -> Result<Vec<Json>> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!, $after: String) {{ \
             repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ \
             {name}(first: 100, after: $after) {{ pageInfo {{ hasNextPage endCursor }} \
             nodes {{ {fields} }} }} }} }} }}"
        );
        let (owner, repository) = self.repository.path.split_once('/').unwrap_or_default();
        let mut variables =
            json!({"owner": owner, "name": repository, "number": id.parse::<u64>().ok()});
        let mut cursors = HashSet::new();
        let mut nodes = Vec::new();
        loop {
            let data = self.graphql(&query, variables.clone())?;
            let page = &data["repository"]["pullRequest"][name];
            nodes.extend_from_slice(
                page["nodes"]
                    .as_array()
                    .ok_or_else(|| unexpected_response(name))?,
            );
            if page["pageInfo"]["hasNextPage"] != true {
                return Ok(nodes);
            }
            variables["after"] = page["pageInfo"]["endCursor"].clone();
            if !cursors.insert(variables["after"].to_string()) {
                return Err(same_page_again());
            }
        }
    }
}

fn read_status(status: &Json) -> Result<Check> {
    Ok(Check::of_status(
        required_text(&status["context"], "status")?,
        &status["state"],
        status,
    ))
}

fn read_comment(node: &Json) -> Result<Comment> {
    // A user could have the name of an app, so an app gets the ending that it has elsewhere.
    let ending = if node["author"]["__typename"] == "Bot" {
        "[bot]"
    } else {
        ""
    };
    Ok(Comment {
        id: required_text(&node["id"], "comment")?,
        author: json::to_text(&node["author"]["login"]) + ending,
        body: json::to_text(&node["body"]),
        own: node["viewerDidAuthor"] == true,
        ..Comment::default()
    })
}
