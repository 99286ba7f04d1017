//! GitHub's issues.

use serde_json::json;

use super::api::GitHubApi;
use crate::forges::http::{HttpMethod, required_text};
use crate::forges::issue::{Issue, label_names};
use crate::forges::pull::Comment;
use crate::forges::tracker::{Tracker, parse_number};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};
use crate::util::markdown;
use crate::util::url::url_encode;

impl Tracker for GitHubApi {
    fn parse_id(&self, text: &str) -> Result<String> {
        parse_number(text, "GitHub")
    }

    fn escape(&self, text: &str) -> String {
        markdown::escape(text)
    }

    fn list(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let mut query = vec!["state=open", "sort=created", "direction=asc"];
        let filter = label.map(|label| format!("labels={}", url_encode(label)));
        query.extend(filter.as_deref());
        let entries = self.read_all("issues", &query, None)?;
        // The issues API also lists pull requests.
        let issues = entries
            .iter()
            .filter(|entry| entry["pull_request"].is_null());
        issues.map(|entry| self.with_blockers(entry)).collect()
    }

    fn get(&self, id: &str) -> Result<Issue> {
        let entry = self.read(&format!("issues/{id}"))?;
        if !entry["pull_request"].is_null() {
            let message = format!("#{id} is a pull request, not an issue");
            return Err(Error::new(ErrorKind::Tracker, message));
        }
        self.with_blockers(&entry)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let comments = self.read_all(&format!("issues/{id}/comments"), &[], None)?;
        let read = |comment: &Json| Comment {
            id: json::to_text(&comment["id"]),
            author: json::to_text(&comment["user"]["login"]),
            body: json::to_text(&comment["body"]),
            ..Comment::default()
        };
        Ok(comments.iter().map(read).collect())
    }

    /// A comment's `author_association` is no permission, so GitHub is asked.
    fn is_writer(&self, _: &str, author: &str) -> Result<bool> {
        if author.ends_with("[bot]") {
            return Ok(false);
        }
        let answer =
            self.read_if_present(&format!("collaborators/{}/permission", url_encode(author)))?;
        Ok(answer.is_some_and(|answer| {
            answer["permission"] == "admin" || answer["permission"] == "write"
        }))
    }

    fn add_comment(&self, id: &str, text: &str) -> Result<()> {
        self.post(&format!("issues/{id}/comments"), &json!({"body": text}))?;
        Ok(())
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        self.post(&format!("issues/{id}/labels"), &json!({"labels": [label]}))?;
        Ok(())
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        let path = format!("issues/{id}/labels/{}", url_encode(label));
        self.request(HttpMethod::Delete, &path, None)?;
        Ok(())
    }
}

impl GitHubApi {
    fn with_blockers(&self, entry: &Json) -> Result<Issue> {
        let mut issue = read_issue(entry)?;
        if entry["issue_dependencies_summary"]["blocked_by"]
            .as_u64()
            .unwrap_or(0)
            == 0
        {
            return Ok(issue);
        }
        let path = format!("issues/{}/dependencies/blocked_by", issue.id);
        for other in self.read_all(&path, &[], None)? {
            let mut blocker = read_issue(&other)?;
            // The number of an issue in another repository means nothing here.
            if other["repository_url"] != entry["repository_url"] {
                blocker.id.clone_from(&blocker.url);
            }
            issue.blockers.push(blocker);
        }
        Ok(issue)
    }
}

fn read_issue(entry: &Json) -> Result<Issue> {
    Ok(Issue {
        id: required_text(&entry["number"], "issue")?,
        title: json::to_text(&entry["title"]),
        body: json::to_text(&entry["body"]),
        url: json::to_text(&entry["html_url"]),
        labels: label_names(&entry["labels"]),
        is_open: entry["state"] != "closed",
        blockers: Vec::new(),
    })
}
