//! GitLab, on gitlab.com or self-hosted, through version 4 of its REST API.

use serde_json::json;

use super::code_host::{CodeHost, Draft};
use super::environment::token;
use super::http::{HttpMethod, log_excerpt, required_text};
use super::issue::{CODE_HOST_LABELS, Issue, create_missing_labels, label_names};
use super::pull::{Check, CheckState, Comment, Pull};
use super::registry::{CodeHostInfo, Forge, ListCommandHelp};
use super::remote::RemoteAddress;
use super::rest::{QueryPairs, RestClient, RestService};
use super::tracker::{Tracker, parse_number};
use crate::util::error::Result;
use crate::util::json::{self, Json};
use crate::util::markdown;
use crate::util::url::url_encode;

inventory::submit!(Forge {
    name: "gitlab",
    rank: 30,
    about: "GitLab issues, with GITLAB_TOKEN",
    list: ListCommandHelp::BY_LABEL,
    labels: CODE_HOST_LABELS,
    setup_step: Some("set GITLAB_TOKEN"),
    connect: || Ok(Box::new(GitLab::from_environment()?)),
    code_host: Some(CodeHostInfo {
        connect: || Ok(Box::new(GitLab::from_environment()?)),
        host_words: &["gitlab"],
        address_variable: "GITLAB_URL",
        probe_path: "api/v4/version",
    }),
});

const LOGIN_HINT: &str = "Set GITLAB_TOKEN to an access token with the scope `api`.";
/// The access level of a Developer, which is the lowest that may push.
const WRITE_ACCESS: u64 = 30;

struct GitLab {
    client: RestClient,
    /// The path of the project in the API.
    project: String,
}

impl GitLab {
    fn from_environment() -> Result<Self> {
        let (server, project) =
            RemoteAddress::server_and_repository("GITLAB_URL", "GITLAB_PROJECT")?;
        let client = RestClient::new(RestService {
            name: "GitLab",
            api_url: format!("{server}/api/v4"),
            login: ("PRIVATE-TOKEN", token(&["GITLAB_TOKEN"], LOGIN_HINT)?),
            login_hint: LOGIN_HINT,
            address_hint: "Check the network, and set GITLAB_URL if the server is not where the remote is.",
        });
        let project = format!("projects/{}", url_encode(&project));
        Ok(Self { client, project })
    }

    fn read(&self, path: &str) -> Result<Json> {
        self.client.read(&format!("{}/{path}", self.project), &[])
    }

    fn read_all(&self, path: &str, query: &QueryPairs) -> Result<Vec<Json>> {
        let query = [query, &[("per_page", "100")]].concat();
        self.client
            .read_all(&format!("{}/{path}", self.project), &query)
    }

    fn write(&self, method: HttpMethod, path: &str, body: Json) -> Result<Json> {
        self.client
            .write(method, &format!("{}/{path}", self.project), &body)
    }

    fn add_note(&self, path: &str, text: &str) -> Result<()> {
        let body = json!({"body": without_commands(text)});
        self.write(HttpMethod::Post, &format!("{path}/notes"), body)?;
        Ok(())
    }

    fn with_blockers(&self, entry: &Json) -> Result<Issue> {
        let mut issue = read_issue(entry)?;
        // This list has no pages.
        let links = self.read(&format!("issues/{}/links", issue.id))?;
        for other in links.as_array().into_iter().flatten() {
            if other["link_type"] == "is_blocked_by" {
                let mut blocker = read_issue(other)?;
                // The number of an issue in another project means nothing here.
                if other["project_id"] != entry["project_id"] {
                    blocker.id.clone_from(&blocker.url);
                }
                issue.blockers.push(blocker);
            }
        }
        Ok(issue)
    }

    /// Returns a check for each failed job of a pipeline, with its log.
    fn failed_jobs(&self, pipeline: &Json) -> Result<Vec<Check>> {
        // A pipeline of a fork is in that project.
        let project = match pipeline["project_id"].as_u64() {
            Some(id) => format!("projects/{id}"),
            None => self.project.clone(),
        };
        let id = url_encode(&required_text(&pipeline["id"], "pipeline")?);
        let query = [("scope[]", "failed"), ("per_page", "100")];
        let mut checks = Vec::new();
        for job in self
            .client
            .read_all(&format!("{project}/pipelines/{id}/jobs"), &query)?
        {
            if job["allow_failure"] == true {
                continue;
            }
            let path = format!(
                "{project}/jobs/{}/trace",
                url_encode(&json::to_text(&job["id"]))
            );
            let trace = self.client.send(HttpMethod::Get, &path, &[], None).ok();
            let log = trace
                .filter(|trace| trace.status == 200)
                .map(|trace| trace.body);
            checks.push(Check {
                name: required_text(&job["name"], "job")?,
                state: CheckState::Failed,
                log: log_excerpt(&log.unwrap_or_else(|| json::to_text(&job["failure_reason"]))),
            });
        }
        Ok(checks)
    }
}

impl Tracker for GitLab {
    fn parse_id(&self, text: &str) -> Result<String> {
        parse_number(text, "GitLab")
    }

    fn escape(&self, text: &str) -> String {
        markdown::escape(text)
    }

    fn list(&self, label: Option<&str>) -> Result<Vec<Issue>> {
        let mut query = vec![
            ("state", "opened"),
            ("order_by", "created_at"),
            ("sort", "asc"),
        ];
        query.extend(label.map(|label| ("labels", label)));
        let entries = self.read_all("issues", &query)?;
        entries
            .iter()
            .map(|entry| self.with_blockers(entry))
            .collect()
    }

    fn get(&self, id: &str) -> Result<Issue> {
        self.with_blockers(&self.read(&format!("issues/{id}"))?)
    }

    fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        let notes = self.read_all(&format!("issues/{id}/notes"), &[("sort", "asc")])?;
        notes
            .iter()
            .filter(|note| note["system"] != true)
            .map(read_note)
            .collect()
    }

    fn is_writer(&self, _: &str, author: &str) -> Result<bool> {
        let members = self.read_all("members/all", &[("query", author)])?;
        Ok(members.iter().any(|member| {
            member["username"] == author && member["access_level"].as_u64() >= Some(WRITE_ACCESS)
        }))
    }

    fn add_comment(&self, id: &str, text: &str) -> Result<()> {
        self.add_note(&format!("issues/{id}"), text)
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        self.write(
            HttpMethod::Put,
            &format!("issues/{id}"),
            json!({"add_labels": label}),
        )?;
        Ok(())
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        self.write(
            HttpMethod::Put,
            &format!("issues/{id}"),
            json!({"remove_labels": label}),
        )?;
        Ok(())
    }
}

impl CodeHost for GitLab {
    fn create_labels(&self) -> Result<Vec<&'static str>> {
        create_missing_labels(
            &self.read_all("labels", &[])?,
            |name, color, description| {
                let label =
                    json!({"name": name, "color": format!("#{color}"), "description": description});
                self.write(HttpMethod::Post, "labels", label)
            },
        )
    }

    fn open_pulls(&self) -> Result<Vec<Pull>> {
        let entries = self.read_all("merge_requests", &[("state", "opened"), ("sort", "asc")])?;
        entries.iter().map(read_merge_request).collect()
    }

    fn pull(&self, id: &str) -> Result<Pull> {
        read_merge_request(&self.read(&format!("merge_requests/{id}"))?)
    }

    fn create_draft(&self, draft: &Draft) -> Result<String> {
        let body = json!({
            "title": format!("Draft: {}", draft.title),
            "description": without_commands(&draft.body),
            "source_branch": draft.branch,
            "target_branch": draft.base,
        });
        let created = self.write(HttpMethod::Post, "merge_requests", body)?;
        required_text(&created["web_url"], "merge request")
    }

    fn checks(&self, pull: &Pull) -> Result<Vec<Check>> {
        let request = self.read(&format!("merge_requests/{}", pull.id))?;
        let pipeline = &request["head_pipeline"];
        if pipeline.is_null() {
            return Ok(Vec::new());
        }
        // After a push, the pipeline of the commit before is given for a moment. A pipeline of the
        // merged result has a commit of its own.
        let is_current = pipeline["sha"] == pull.head.as_str()
            || json::to_text(&pipeline["ref"]).ends_with("/merge");
        let state = match pipeline["status"].as_str().filter(|_| is_current) {
            Some("success" | "skipped") => CheckState::Passed,
            Some("failed") => CheckState::Failed,
            _ => CheckState::Pending,
        };
        let mut checks = match state {
            CheckState::Failed => self.failed_jobs(pipeline)?,
            _ => Vec::new(),
        };
        if checks.is_empty() {
            checks.push(Check {
                name: "pipeline".into(),
                state,
                log: json::to_text(&pipeline["yaml_errors"]),
            });
        }
        Ok(checks)
    }

    fn pull_comments(&self, id: &str) -> Result<Vec<Comment>> {
        let login = required_text(&self.client.read("user", &[])?["username"], "user")?;
        let mut comments = Vec::new();
        for discussion in self.read_all(&format!("merge_requests/{id}/discussions"), &[])? {
            let notes = discussion["notes"].as_array().into_iter().flatten();
            for note in notes.filter(|note| note["system"] != true && note["resolved"] != true) {
                let position = &note["position"];
                let line = position["new_line"].as_u64().map(|line| format!(":{line}"));
                let comment = read_note(note)?;
                comments.push(Comment {
                    own: comment.author == login,
                    thread: required_text(&discussion["id"], "discussion")?,
                    place: json::to_text(&position["new_path"]) + &line.unwrap_or_default(),
                    ..comment
                });
            }
        }
        Ok(comments)
    }

    fn add_pull_comment(&self, id: &str, thread: Option<&str>, text: &str) -> Result<()> {
        let thread = thread.map(|thread| format!("/discussions/{}", url_encode(thread)));
        self.add_note(
            &format!("merge_requests/{id}{}", thread.unwrap_or_default()),
            text,
        )
    }
}

/// GitLab carries out a line such as `/merge` in any text, also in one from a template.
fn without_commands(text: &str) -> String {
    let escape = |line: &str| match line.trim_start().strip_prefix('/') {
        Some(rest) => format!("\\/{rest}"),
        None => line.to_owned(),
    };
    Vec::from_iter(text.replace('\r', "").lines().map(escape)).join("\n")
}

fn read_issue(entry: &Json) -> Result<Issue> {
    Ok(Issue {
        id: required_text(&entry["iid"], "issue")?,
        title: json::to_text(&entry["title"]),
        body: json::to_text(&entry["description"]),
        url: json::to_text(&entry["web_url"]),
        labels: label_names(&entry["labels"]),
        is_open: entry["state"] != "closed",
        blockers: Vec::new(),
    })
}

fn read_note(note: &Json) -> Result<Comment> {
    Ok(Comment {
        id: required_text(&note["id"], "note")?,
        author: json::to_text(&note["author"]["username"]),
        body: json::to_text(&note["body"]),
        ..Comment::default()
    })
}

fn read_merge_request(entry: &Json) -> Result<Pull> {
    Ok(Pull {
        id: required_text(&entry["iid"], "merge request")?,
        url: required_text(&entry["web_url"], "merge request")?,
        title: json::to_text(&entry["title"]),
        branch: required_text(&entry["source_branch"], "branch")?,
        base: required_text(&entry["target_branch"], "base")?,
        head: json::to_text(&entry["sha"]),
        open: entry["state"] == "opened",
        foreign: entry["source_project_id"].is_null()
            || entry["source_project_id"] != entry["target_project_id"],
    })
}
