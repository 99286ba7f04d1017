//! Gitea, and Forgejo, which has the same API.

use serde_json::json;

use super::code_host::{CodeHost, Draft};
use super::environment::token;
use super::http::{HttpMethod, log_excerpt, required_text, unexpected_response};
use super::issue::{CODE_HOST_LABELS, Issue, create_missing_labels, label_names};
use super::pull::{Check, CheckState, Comment, Pull};
use super::registry::{CodeHostInfo, Forge, ListCommandHelp};
use super::remote::RemoteAddress;
use super::rest::{QueryPairs, RestClient, RestService};
use super::tracker::{Tracker, parse_number};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};
use crate::util::markdown;
use crate::util::url::url_encode;

inventory::submit!(Forge {
    name: "gitea",
    rank: 40,
    about: "Gitea or Forgejo issues, with GITEA_TOKEN",
    list: ListCommandHelp::BY_LABEL,
    labels: CODE_HOST_LABELS,
    setup_step: Some("set GITEA_TOKEN"),
    connect: || Ok(Box::new(Gitea::from_environment()?)),
    code_host: Some(CodeHostInfo {
        connect: || Ok(Box::new(Gitea::from_environment()?)),
        host_words: &["gitea", "forgejo", "codeberg"],
        address_variable: "GITEA_URL",
        probe_path: "api/v1/version",
    }),
});

const LOGIN_HINT: &str = "Set GITEA_TOKEN to a token that may write issues and the repository, and \
     read the user. To tell who may write, its user must administer the repository.";

struct Gitea {
    client: RestClient,
    /// The path of the repository in the API.
    repository: String,
}

impl Gitea {
    fn from_environment() -> Result<Self> {
        let (server, repository) = RemoteAddress::server_and_repository("GITEA_URL", "GITEA_REPO")?;
        let token = token(&["GITEA_TOKEN", "FORGEJO_TOKEN"], LOGIN_HINT)?;
        let client = RestClient::new(RestService {
            name: "Gitea",
            api_url: format!("{server}/api/v1"),
            login: ("Authorization", format!("token {token}")),
            login_hint: LOGIN_HINT,
            address_hint: "Check the network, and set GITEA_URL if the server is not where the remote is.",
        });
        let repository = format!("repos/{repository}");
        Ok(Self { client, repository })
    }

    fn path(&self, inside: &str) -> String {
        format!("{}/{inside}", self.repository)
    }

    fn read(&self, path: &str) -> Result<Json> {
        self.client.read(&self.path(path), &[])
    }

    /// Reads a list that has no pages.
    fn read_list(&self, path: &str) -> Result<Vec<Json>> {
        match self.read(path)? {
            Json::Array(entries) => Ok(entries),
            _ => Err(unexpected_response("list")),
        }
    }

    fn read_all(&self, path: &str, query: &QueryPairs) -> Result<Vec<Json>> {
        self.client
            .read_all(&self.path(path), &[query, &[("limit", "50")]].concat())
    }

    fn post(&self, path: &str, body: Json) -> Result<Json> {
        self.client.write(HttpMethod::Post, &self.path(path), &body)
    }

    fn with_blockers(&self, entry: &Json) -> Result<Issue> {
        let mut issue = read_issue(entry)?;
        let path = format!("issues/{}/dependencies", issue.id);
        // A repository may have dependencies turned off.
        let first_page = self.client.read_if_present(&self.path(&path))?;
        if first_page.is_none_or(|page| page.get(0).is_none()) {
            return Ok(issue);
        }
        for other in self.read_all(&path, &[])? {
            let mut blocker = read_issue(&other)?;
            // The number of an issue in another repository means nothing here.
            if other["repository"]["id"] != entry["repository"]["id"] {
                blocker.id.clone_from(&blocker.url);
            }
            issue.blockers.push(blocker);
        }
        Ok(issue)
    }

    /// Returns the log of the job of Gitea Actions that has the page `url`, if the server gives it.
    fn job_log(&self, url: &str) -> Option<String> {
        let query = [("status", "failure"), ("limit", "50")];
        let jobs = self.client.read(&self.path("actions/jobs"), &query).ok()?;
        let has_page = |job: &&Json| json::to_text(&job["html_url"]).ends_with(url);
        let id = jobs["jobs"].as_array()?.iter().find(has_page)?["id"].as_u64()?;
        let path = self.path(&format!("actions/jobs/{id}/logs"));
        let response = self.client.send(HttpMethod::Get, &path, &[], None).ok()?;
        (response.status == 200).then(|| log_excerpt(&response.body))
    }

    /// Returns the comments on lines. Those on one line are a thread, which is resolved as a whole.
    fn line_comments(&self, id: &str, reviews: &[Json]) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        let mut resolved = Vec::new();
        for review in reviews
            .iter()
            .filter(|review| review["comments_count"] != 0)
        {
            let review = url_encode(&json::to_text(&review["id"]));
            for entry in self.read_list(&format!("pulls/{id}/reviews/{review}/comments"))? {
                let [new, old] =
                    ["position", "original_position"].map(|side| entry[side].as_u64().unwrap_or(0));
                let path = json::to_text(&entry["path"]);
                let thread = format!("{new}:{old}:{path}");
                if !entry["resolver"].is_null() {
                    resolved.push(thread.clone());
                }
                comments.push(Comment {
                    thread,
                    place: format!("{path}:{}", new.max(old)),
                    ..read_comment(&entry)?
                });
            }
        }
        comments.retain(|comment| !resolved.contains(&comment.thread));
        Ok(comments)
    }
}

impl Tracker for Gitea {
    fn parse_id(&self, text: &str) -> Result<String> {
        parse_number(text, "Gitea")
    }

    fn escape(&self, text: &str) -> String {
        markdown::escape(text)
    }

    fn list(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let mut query = vec![("state", "open"), ("type", "issues")];
        query.extend(label.map(|label| ("labels", label)));
        let mut entries = self.read_all("issues", &query)?;
        // Gitea ignores a filter on a label that does not exist, and then lists every issue.
        let has_label = |entry: &Json, label: &str| {
            entry["number"].is_null()
                || label_names(&entry["labels"])
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(label))
        };
        entries.retain(|entry| label.is_none_or(|label| has_label(entry, label)));
        entries.sort_by_key(|entry| entry["number"].as_u64());
        entries
            .iter()
            .map(|entry| self.with_blockers(entry))
            .collect()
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
        self.read_list(&format!("issues/{id}/comments"))?
            .iter()
            .map(read_comment)
            .collect()
    }

    fn is_writer(&self, _: &str, author: &str) -> Result<bool> {
        let path = self.path(&format!("collaborators/{}/permission", url_encode(author)));
        let answer = self.client.read_if_present(&path)?.unwrap_or_default();
        Ok(matches!(
            answer["permission"].as_str(),
            Some("write" | "admin" | "owner")
        ))
    }

    fn add_comment(&self, id: &str, text: &str) -> Result<()> {
        self.post(&format!("issues/{id}/comments"), json!({"body": text}))?;
        Ok(())
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        let labels = self.post(&format!("issues/{id}/labels"), json!({"labels": [label]}))?;
        // Gitea passes over a label that does not exist.
        if !label_names(&labels).iter().any(|own| own == label) {
            return Err(
                Error::new(ErrorKind::Tracker, format!("Gitea has no label {label}"))
                    .hint("Create it with `loopcraft adapter gitea labels`."),
            );
        }
        Ok(())
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        for own in self.read_list(&format!("issues/{id}/labels"))? {
            if let Some(number) = own["id"].as_u64().filter(|_| own["name"] == label) {
                let path = self.path(&format!("issues/{id}/labels/{number}"));
                self.client
                    .to_json(&self.client.send(HttpMethod::Delete, &path, &[], None)?)?;
            }
        }
        Ok(())
    }
}

impl CodeHost for Gitea {
    fn create_labels(&self) -> Result<Vec<&'static str>> {
        create_missing_labels(
            &self.read_all("labels", &[])?,
            |name, color, description| {
                self.post(
                    "labels",
                    json!({"name": name, "color": format!("#{color}"), "description": description}),
                )
            },
        )
    }

    fn open_pulls(&self) -> Result<Vec<Pull>> {
        let entries = self.read_all("pulls", &[("state", "open"), ("sort", "oldest")])?;
        entries.iter().map(read_pull).collect()
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        read_pull(&self.read(&format!("pulls/{id}"))?)
    }

    fn create_draft(&self, draft: &Draft) -> Result<String> {
        let title = format!("WIP: {}", draft.title);
        let body =
            json!({"title": title, "body": draft.body, "head": draft.branch, "base": draft.base});
        required_text(&self.post("pulls", body)?["html_url"], "pull request")
    }

    fn checks(&self, pull: &Pull) -> Result<Vec<Check>> {
        let path = format!("commits/{}/statuses", url_encode(&pull.head));
        let mut statuses = self.read_all(&path, &[])?;
        // A check adds a status at each change, so only its newest counts.
        statuses.sort_by_key(|status| std::cmp::Reverse(status["id"].as_u64()));
        let mut checks: Vec<Check> = Vec::new();
        for status in &statuses {
            let name = required_text(&status["context"], "status")?;
            if checks.iter().any(|check| check.name == name) {
                continue;
            }
            let mut check = Check::of_status(name, &status["status"], status);
            let url = json::to_text(&status["target_url"]);
            if check.state == CheckState::Failed && url.contains("/actions/runs/") {
                check.log = self.job_log(&url).unwrap_or(check.log);
            }
            checks.push(check);
        }
        Ok(checks)
    }

    fn pull_comments(&self, id: &str) -> Result<Vec<Comment>> {
        let mut comments = self.comments(id)?;
        let mut reviews = self.read_all(&format!("pulls/{id}/reviews"), &[])?;
        reviews.retain(|review| review["state"] != "PENDING");
        for review in &reviews {
            // The words of an approval ask for nothing.
            if review["state"] != "APPROVED" && review["dismissed"] != true {
                let comment = read_comment(review)?;
                let id = format!("review-{}", comment.id);
                comments.push(Comment { id, ..comment });
            }
        }
        comments.extend(self.line_comments(id, &reviews)?);
        let login = required_text(&self.client.read("user", &[])?["login"], "user")?;
        for comment in &mut comments {
            comment.own = comment.author == login;
        }
        Ok(comments)
    }

    /// The API has no reply, but a new comment on the same line joins that line's thread.
    fn add_pull_comment(&self, id: &str, thread: Option<&str>, text: &str) -> Result<()> {
        let [new, old, path] = Vec::from_iter(thread.unwrap_or_default().splitn(3, ':'))[..] else {
            return self.add_comment(id, text);
        };
        let line = |number: &str| number.parse::<u64>().unwrap_or(0);
        let comment = json!({"path": path, "body": text, "new_position": line(new), "old_position": line(old)});
        self.post(
            &format!("pulls/{id}/reviews"),
            json!({"event": "COMMENT", "comments": [comment]}),
        )?;
        Ok(())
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

fn read_comment(entry: &Json) -> Result<Comment> {
    Ok(Comment {
        id: required_text(&entry["id"], "comment")?,
        author: json::to_text(&entry["user"]["login"]),
        body: json::to_text(&entry["body"]),
        ..Comment::default()
    })
}

fn read_pull(entry: &Json) -> Result<Pull> {
    let from = &entry["head"]["repo_id"];
    Ok(Pull {
        id: required_text(&entry["number"], "pull request")?,
        url: required_text(&entry["html_url"], "pull request")?,
        title: json::to_text(&entry["title"]),
        branch: required_text(&entry["head"]["ref"], "branch")?,
        base: required_text(&entry["base"]["ref"], "base")?,
        head: json::to_text(&entry["head"]["sha"]),
        open: entry["state"] == "open",
        foreign: from.is_null() || *from != entry["base"]["repo_id"],
    })
}
