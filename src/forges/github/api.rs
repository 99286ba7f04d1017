//! Sends requests to GitHub through `gh api`.
//!
//! `gh` is used because it holds the user's login. Its `api` command is used because the REST lists
//! have no limit on their length, while the searches of `gh` do.

use std::collections::HashSet;

use serde_json::json;

use super::repository::Repository;
use crate::forges::http::{HttpMethod, HttpResponse, send_with_retries, unexpected_response};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};

const LOGIN_HINT: &str = "Log in with `gh auth login`, or set GH_TOKEN.";

/// The API of one repository. Each `path` is inside that repository.
pub struct GitHubApi {
    pub repository: Repository,
}

impl GitHubApi {
    pub fn read(&self, path: &str) -> Result<Json> {
        self.request(HttpMethod::Get, path, None)
    }

    /// Returns `None` if GitHub has nothing at `path`.
    pub fn read_if_present(&self, path: &str) -> Result<Option<Json>> {
        let response = self.send(HttpMethod::Get, &self.endpoint(path), None)?;
        (response.status != 404)
            .then(|| response.json("GitHub", LOGIN_HINT))
            .transpose()
    }

    pub fn post(&self, path: &str, body: &Json) -> Result<Json> {
        self.request(HttpMethod::Post, path, Some(body))
    }

    pub fn request(&self, method: HttpMethod, path: &str, body: Option<&Json>) -> Result<Json> {
        self.send(method, &self.endpoint(path), body)?
            .json("GitHub", LOGIN_HINT)
    }

    /// Returns the entries on every page of a list. Each part of `query` is an encoded `NAME=VALUE`.
    /// With a `key`, each page is an object that has its entries under that.
    pub fn read_all(&self, path: &str, query: &[&str], key: Option<&str>) -> Result<Vec<Json>> {
        let query = [query, &["per_page=100"]].concat().join("&");
        let mut next_page = Some(self.endpoint(&format!("{path}?{query}")));
        let mut visited = HashSet::new();
        let mut entries = Vec::new();
        while let Some(page) = next_page {
            let response = self.send(HttpMethod::Get, &page, None)?;
            let body = response.json("GitHub", LOGIN_HINT)?;
            let Json::Array(page_entries) = key.map_or(&body, |key| &body[key]) else {
                return Err(unexpected_response("list"));
            };
            if !visited.insert(page) {
                return Err(same_page_again());
            }
            entries.extend_from_slice(page_entries);
            next_page = next_page_url(&response);
        }
        Ok(entries)
    }

    /// Returns the `data` of a GraphQL answer.
    pub fn graphql(&self, query: &str, variables: Json) -> Result<Json> {
        let body = json!({"query": query, "variables": variables});
        let mut answer = self
            .send(HttpMethod::Post, "graphql", Some(&body))?
            .json("GitHub", LOGIN_HINT)?;
        if let Some(error) = answer["errors"].get(0) {
            let message = format!("GitHub answered: {}", json::to_text(&error["message"]));
            return Err(Error::new(ErrorKind::Tracker, message).hint(LOGIN_HINT));
        }
        answer
            .get_mut("data")
            .map(Json::take)
            .ok_or_else(|| unexpected_response("data"))
    }

    /// Returns a job's log, or `None` if GitHub does not give it.
    pub fn job_log(&self, job: &str) -> Option<String> {
        let endpoint = self.endpoint(&format!("actions/jobs/{job}/logs"));
        // A new `gh` prints colour codes only with this flag, and an old one refuses the flag.
        [&["--allow-escape-sequences"][..], &[]]
            .iter()
            .find_map(|flags| {
                let response = self.run_gh(HttpMethod::Get, &endpoint, None, flags).ok()?;
                (response.status == 200).then_some(response.body)
            })
    }

    fn endpoint(&self, path: &str) -> String {
        format!("repos/{}/{path}", self.repository.path)
    }

    fn send(
        &self,
        method: HttpMethod,
        endpoint: &str,
        body: Option<&Json>,
    ) -> Result<HttpResponse> {
        let send_to =
            |endpoint: &str| send_with_retries(method, || self.run_gh(method, endpoint, body, &[]));
        let response = send_to(endpoint)?;
        // `gh` cannot send a body again, so it does not follow a renamed repository. Only the path
        // of the new address is taken, so that the request stays on this host.
        let moved_to = response
            .header("location")
            .filter(|_| response.status == 307);
        match moved_to.and_then(|url| url.split_once("/repositories/")) {
            Some((_, rest)) => send_to(&format!("repositories/{rest}")),
            None => Ok(response),
        }
    }

    fn run_gh(
        &self,
        method: HttpMethod,
        endpoint: &str,
        body: Option<&Json>,
        flags: &[&str],
    ) -> Result<HttpResponse> {
        let method = method.to_string();
        let mut arguments = [&["api", "--include", "--method", &method, endpoint], flags].concat();
        if let Some(host) = &self.repository.host {
            arguments.extend(["--hostname", host]);
        }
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
            Error::new(ErrorKind::Tracker, message).hint(
                "`gh auth status` and `git remote -v` show which login and repository it uses.",
            )
        })
    }
}

pub fn same_page_again() -> Error {
    let message = "GitHub gave the same page again, so the list may be incomplete";
    Error::new(ErrorKind::Tracker, message).hint("Try again later.")
}

/// Reads a header of the form `Link: <URL>; rel="next", <URL>; rel="last"`.
fn next_page_url(response: &HttpResponse) -> Option<String> {
    let links = response.header("link")?.split('<');
    let (url, _) = links
        .filter_map(|link| link.split_once('>'))
        .find(|(_, relation)| relation.contains("rel=\"next\""))?;
    Some(url.to_owned())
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
