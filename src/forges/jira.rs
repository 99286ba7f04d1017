//! Jira Cloud and Data Center, through version 2 of the REST API, which both have and which gives text as text.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use serde_json::json;
use ureq::tls::{RootCerts, TlsConfig};

use super::http::{Method, Response, patiently};
use super::{Labels, Tracker, misshapen};
use crate::tasks::backlog::BacklogItem;
use crate::util::error::{Error, Result};
use crate::util::json::{self, Json};

const LOGIN: &str =
    "Check JIRA_EMAIL and JIRA_TOKEN. A Data Center access token needs JIRA_AUTH=bearer.";
const FIELDS: &str = "summary,description,labels,status";
/// In case a server hands out new page tokens for ever.
const PAGES_WITHOUT_NEWS: usize = 20;

pub struct Jira {
    base: String,
    authorization: String,
    agent: ureq::Agent,
}

impl Jira {
    pub const READY: &str = "labels = loop-ready AND statusCategory != Done ORDER BY created ASC";

    pub fn from_environment() -> Result<Self> {
        let variable = |name| {
            let value = std::env::var(name)
                .map(|value| value.trim().to_owned())
                .ok()
                .filter(|value| !value.is_empty());
            value.ok_or_else(|| {
                Error::untyped(format!("{name} is not set"))
                    .hint("Set JIRA_BASE_URL, JIRA_EMAIL and JIRA_TOKEN.")
            })
        };
        let (base, token) = (variable("JIRA_BASE_URL")?, variable("JIRA_TOKEN")?);
        let authorization =
            if variable("JIRA_AUTH").is_ok_and(|kind| kind.eq_ignore_ascii_case("bearer")) {
                format!("Bearer {token}")
            } else {
                format!(
                    "Basic {}",
                    base64::prelude::BASE64_STANDARD
                        .encode(format!("{}:{token}", variable("JIRA_EMAIL")?))
                )
            };
        #[expect(
            deprecated,
            reason = "the other provider is a large C library, which every user would have to build"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0);
        let base = if base.contains("://") {
            base
        } else {
            format!("https://{base}")
        };
        Ok(Self {
            base: base.trim_end_matches('/').to_owned(),
            authorization,
            agent: config
                .timeout_global(Some(Duration::from_secs(120)))
                .build()
                .into(),
        })
    }

    fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: &Json,
    ) -> Result<Response> {
        let url = format!("{}/rest/api/2/{path}", self.base);
        let exchange = || -> Result<Response, ureq::Error> {
            let (login, pairs) = (&self.authorization, query.iter().copied());
            let mut response = match method {
                Method::Get | Method::Delete => if method == Method::Get {
                    self.agent.get(&url)
                } else {
                    self.agent.delete(&url)
                }
                .header("Authorization", login)
                .header("Accept", "application/json")
                .query_pairs(pairs)
                .call(),
                Method::Post | Method::Put => {
                    let request = if method == Method::Put {
                        self.agent.put(&url)
                    } else {
                        self.agent.post(&url)
                    };
                    request
                        .header("Authorization", login)
                        .content_type("application/json")
                        .send(body.to_string())
                }
            }?;
            let header = |(name, value): (&ureq::http::HeaderName, &ureq::http::HeaderValue)| {
                Some((name.to_string(), value.to_str().ok()?.to_owned()))
            };
            let headers = response.headers().iter().filter_map(header).collect();
            let body = response
                .body_mut()
                .with_config()
                .limit(crate::util::limits::BACKLOG_BYTES as u64)
                .lossy_utf8(true)
                .read_to_string()?;
            Ok(Response {
                status: response.status().as_u16(),
                headers,
                body,
            })
        };
        let unreachable = |error| {
            Error::untyped(format!("cannot reach Jira at {}: {error}", self.base))
                .hint("Check JIRA_BASE_URL and the network.")
        };
        let response = patiently(method, || exchange().map_err(unreachable))?;
        // Jira goes on as an anonymous user after a bad login, and that user's searches find nothing.
        match response.header("x-seraph-loginreason") {
            Some(reason) if reason.contains("FAILED") || reason.contains("DENIED") => {
                Err(Error::untyped("Jira refused the login").hint(LOGIN))
            }
            _ => Ok(response),
        }
    }

    fn call(&self, method: Method, path: &str, query: &[(&str, &str)], body: Json) -> Result<Json> {
        self.send(method, path, query, &body)?.json("Jira", LOGIN)
    }

    /// Cloud's search. `None` where there is no such search, as on Data Center.
    fn search_by_token(&self, query: &[(&str, &str)]) -> Result<Option<Vec<Json>>> {
        let (mut issues, mut keys, mut tokens) = (Vec::new(), HashSet::new(), Vec::<String>::new());
        let mut pages_without_news = 0;
        loop {
            let token = tokens.last().map(|token| ("nextPageToken", token.as_str()));
            let response = self.send(
                Method::Get,
                "search/jql",
                &[query, token.as_slice()].concat(),
                &Json::Null,
            )?;
            if tokens.is_empty() && matches!(response.status, 404 | 405) {
                return Ok(None);
            }
            let (page, before) = (response.json("Jira", LOGIN)?, issues.len());
            let found = page["issues"]
                .as_array()
                .ok_or_else(|| misshapen("list of issues"))?;
            issues.extend(
                found
                    .iter()
                    .filter(|issue| keys.insert(json::to_text(&issue["key"])))
                    .cloned(),
            );
            let next = json::to_text(&page["nextPageToken"]);
            if page["isLast"] == true || (next.is_empty() && page["isLast"] != false) {
                return Ok(Some(issues));
            }
            pages_without_news = if issues.len() > before {
                0
            } else {
                pages_without_news + 1
            };
            if next.is_empty()
                || pages_without_news
                    > if tokens.contains(&next) {
                        1
                    } else {
                        PAGES_WITHOUT_NEWS
                    }
            {
                return self
                    .refuse_partial(query[0].1, issues.len())
                    .map(|()| Some(issues));
            }
            tokens.push(next);
        }
    }

    /// For pages that never came to an end: what they held is the whole list only if Jira's own count agrees.
    fn refuse_partial(&self, jql: &str, found: usize) -> Result<()> {
        let count = self
            .call(
                Method::Post,
                "search/approximate-count",
                &[],
                json!({"jql": jql}),
            )
            .ok()
            .and_then(|answer| answer["count"].as_u64());
        if count.is_some_and(|count| count <= found as u64) {
            return Ok(());
        }
        let of = count
            .map(|count| format!(" of {count}"))
            .unwrap_or_default();
        Err(Error::untyped(format!(
            "Jira's pages went round in a circle after {found}{of} issues"
        ))
        .hint("Try again, or narrow the JQL."))
    }

    /// The server may give smaller pages than were asked for.
    fn by_offset(&self, path: &str, query: &[(&str, &str)], key: &str) -> Result<Vec<Json>> {
        let mut entries = Vec::new();
        loop {
            let start = entries.len().to_string();
            let page = self.call(
                Method::Get,
                path,
                &[query, &[("startAt", &start)]].concat(),
                Json::Null,
            )?;
            let found = page[key].as_array().ok_or_else(|| misshapen(key))?;
            if found
                .first()
                .is_some_and(|first| entries.first() == Some(first))
            {
                return Err(Error::untyped(
                    "Jira gave the first page again, so the list may not be whole",
                )
                .hint("Try again later."));
            }
            entries.extend_from_slice(found);
            if found.is_empty()
                || page["total"]
                    .as_u64()
                    .is_none_or(|total| entries.len() as u64 >= total)
            {
                return Ok(entries);
            }
        }
    }

    fn item(&self, issue: &Json) -> BacklogItem {
        let (id, fields) = (json::to_text(&issue["key"]), &issue["fields"]);
        let labels: Vec<&str> = fields["labels"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Json::as_str)
            .collect();
        let reference = format!("{}/browse/{id}", self.base);
        let item = BacklogItem {
            id,
            reference,
            title: json::to_text(&fields["summary"]),
            body: plain(&fields["description"]).trim_end().to_owned(),
            ..BacklogItem::default()
        };
        Self::LABELS.apply(
            item,
            &labels,
            fields["status"]["statusCategory"]["key"] != "done",
        )
    }

    fn change_label(&self, id: &str, change: Json) -> Result<()> {
        self.call(
            Method::Put,
            &format!("issue/{id}"),
            &[],
            json!({"update": {"labels": [change]}}),
        )
        .map(drop)
    }
}

/// A text, or the words of one in Atlassian's document format.
fn plain(value: &Json) -> String {
    let inner = || {
        value["content"]
            .as_array()
            .into_iter()
            .flatten()
            .map(plain)
            .collect::<String>()
    };
    match value["type"].as_str() {
        None => json::to_text(value),
        Some("text") => json::to_text(&value["text"]),
        Some("paragraph" | "heading" | "codeBlock" | "hardBreak") => inner() + "\n",
        Some(_) => inner(),
    }
}

impl Tracker for Jira {
    const LABELS: Labels = Labels {
        ready: "loop-ready",
        manual: "loop-manual",
        blocked: "loop-blocked",
    };

    fn id(text: &str) -> Result<String> {
        let is_key = text.split_once('-').is_some_and(|(project, number)| {
            crate::util::text::is_identifier(project)
                && number.parse::<u64>().is_ok()
                && !number.starts_with('+')
        });
        is_key.then(|| text.to_uppercase()).ok_or_else(|| {
            Error::untyped(format!("`{text}` is not a Jira key")).hint("Write it as ABC-123.")
        })
    }

    fn literal(text: &str) -> String {
        if text.contains(|c| "[]{}!*_^~+|\\?".contains(c)) || text.contains("://") {
            format!("{{noformat}}{}{{noformat}}", text.replace('{', "{ "))
        } else {
            text.to_owned()
        }
    }

    fn list(&self, jql: Option<&str>) -> Result<Vec<BacklogItem>> {
        let query = [
            ("jql", jql.unwrap_or(Self::READY)),
            ("fields", FIELDS),
            ("maxResults", "100"),
        ];
        let issues = self
            .search_by_token(&query)?
            .map_or_else(|| self.by_offset("search", &query, "issues"), Ok)?;
        if issues.is_empty() && self.send(Method::Get, "myself", &[], &Json::Null)?.status == 401 {
            return Err(Error::untyped("Jira refused the login").hint(LOGIN));
        }
        Ok(issues.iter().map(|issue| self.item(issue)).collect())
    }

    fn get(&self, id: &str) -> Result<BacklogItem> {
        Ok(self.item(&self.call(
            Method::Get,
            &format!("issue/{id}"),
            &[("fields", FIELDS)],
            Json::Null,
        )?))
    }

    fn comments(&self, id: &str) -> Result<Vec<String>> {
        Ok(self
            .by_offset(&format!("issue/{id}/comment"), &[], "comments")?
            .iter()
            .map(|comment| plain(&comment["body"]))
            .collect())
    }

    fn comment(&self, id: &str, text: &str) -> Result<()> {
        self.call(
            Method::Post,
            &format!("issue/{id}/comment"),
            &[],
            json!({"body": text}),
        )
        .map(drop)
    }

    fn add_label(&self, id: &str, label: &str) -> Result<()> {
        self.change_label(id, json!({"add": label}))
    }

    fn remove_label(&self, id: &str, label: &str) -> Result<()> {
        self.change_label(id, json!({"remove": label}))
    }
}
