//! A client for the REST APIs that loopcraft calls itself.

use std::sync::Arc;
use std::time::Duration;

use ureq::RequestBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::{WithBody, WithoutBody};

use super::http::{HttpMethod, HttpResponse, send_with_retries, unexpected_response};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;
use crate::util::limits;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// The parameters of a URL, as names and values that are not yet encoded.
pub type QueryPairs<'a> = [(&'a str, &'a str)];

/// What a [`RestClient`] has to know of a service.
pub struct RestService {
    /// The name of the forge, for errors.
    pub name: &'static str,
    /// The URL that every path is under.
    pub api_url: String,
    /// The name and the value of the header that holds the login.
    pub login: (&'static str, String),
    pub login_hint: &'static str,
    /// What to check if the service cannot be reached.
    pub address_hint: &'static str,
}

/// Sends requests to one service. It follows no redirect, so the login goes nowhere else.
pub struct RestClient {
    service: RestService,
    client: ureq::Agent,
}

impl RestClient {
    pub fn new(service: RestService) -> Self {
        let client = http_client(REQUEST_TIMEOUT);
        Self { service, client }
    }

    pub fn read(&self, path: &str, query: &QueryPairs) -> Result<Json> {
        self.to_json(&self.send(HttpMethod::Get, path, query, None)?)
    }

    /// Returns `None` if the service has nothing at `path`.
    pub fn read_if_present(&self, path: &str) -> Result<Option<Json>> {
        let response = self.send(HttpMethod::Get, path, &[], None)?;
        (response.status != 404)
            .then(|| self.to_json(&response))
            .transpose()
    }

    pub fn write(&self, method: HttpMethod, path: &str, body: &Json) -> Result<Json> {
        self.to_json(&self.send(method, path, &[], Some(body))?)
    }

    /// Returns the entries of a list whose pages are numbered from 1. `query` sets their size.
    pub fn read_all(&self, path: &str, query: &QueryPairs) -> Result<Vec<Json>> {
        let mut entries = Vec::new();
        for page in 1_u64.. {
            let page = page.to_string();
            let query = [query, &[("page", &page)]].concat();
            let response = self.send(HttpMethod::Get, path, &query, None)?;
            let Json::Array(page_entries) = self.to_json(&response)? else {
                return Err(unexpected_response("list"));
            };
            if !entries.is_empty() && page_entries.first() == entries.first() {
                let name = self.service.name;
                let message =
                    format!("{name} gave the first page again, so the list may be incomplete");
                return Err(Error::new(ErrorKind::Tracker, message).hint("Try again later."));
            }
            let is_empty = page_entries.is_empty();
            entries.extend(page_entries);
            let total = response
                .header("x-total-count")
                .and_then(|total| total.parse().ok());
            let is_last = response.header("x-next-page") == Some("")
                || total.is_some_and(|total: usize| entries.len() >= total);
            if is_empty || is_last {
                break;
            }
        }
        Ok(entries)
    }

    pub fn to_json(&self, response: &HttpResponse) -> Result<Json> {
        response.json(self.service.name, self.service.login_hint)
    }

    pub fn send(
        &self,
        method: HttpMethod,
        path: &str,
        query: &QueryPairs,
        body: Option<&Json>,
    ) -> Result<HttpResponse> {
        let RestService { name, api_url, .. } = &self.service;
        let url = format!("{api_url}/{path}");
        send_with_retries(method, || {
            self.send_once(method, &url, query, body).map_err(|error| {
                let message = format!("cannot reach {name} at {api_url}: {error}");
                Error::new(ErrorKind::Tracker, message).hint(self.service.address_hint)
            })
        })
    }

    fn send_once(
        &self,
        method: HttpMethod,
        url: &str,
        query: &QueryPairs,
        body: Option<&Json>,
    ) -> Result<HttpResponse, ureq::Error> {
        let (header, login) = &self.service.login;
        let send_query = |request: RequestBuilder<WithoutBody>| {
            request
                .header(*header, login)
                .header("Accept", "application/json")
                .query_pairs(query.iter().copied())
                .call()
        };
        let send_body = |request: RequestBuilder<WithBody>| {
            request
                .header(*header, login)
                .content_type("application/json")
                .send(body.unwrap_or(&Json::Null).to_string())
        };
        let mut response = match method {
            HttpMethod::Get => send_query(self.client.get(url))?,
            HttpMethod::Delete => send_query(self.client.delete(url))?,
            HttpMethod::Post => send_body(self.client.post(url))?,
            HttpMethod::Put => send_body(self.client.put(url))?,
        };
        let headers = response
            .headers()
            .iter()
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
            .collect();
        let body = response
            .body_mut()
            .with_config()
            .limit(limits::BACKLOG_BYTES as u64)
            .lossy_utf8(true)
            .read_to_string()?;
        Ok(HttpResponse {
            status: response.status().as_u16(),
            headers,
            body,
        })
    }
}

/// Returns whether an API answers at `url`, with data or with a demand for a login.
pub fn is_served(url: &str, timeout: Duration) -> bool {
    http_client(timeout).get(url).call().is_ok_and(|response| {
        let is_json = response.body().mime_type() == Some("application/json");
        is_json && [200, 401, 403].contains(&response.status().as_u16())
    })
}

fn http_client(timeout: Duration) -> ureq::Agent {
    #[expect(
        deprecated,
        reason = "the other provider is a large C library, which every user would have to build"
    )]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(timeout))
        .build()
        .into()
}
