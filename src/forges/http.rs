//! What the HTTP responses of all trackers have in common: rate limits, retries and errors.

use std::time::Duration;

use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json};
use crate::util::text;

const MAX_TRIES: u32 = 4;
/// If a tracker asks for a longer wait than this, the request fails and the error names the wait.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(300);
const MAX_ERROR_CHARS: usize = 300;
const LOG_BYTES: usize = 12_000;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub(super) enum HttpMethod {
    Get,
    Post,
    Put,
    Delete,
}

pub(super) struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl HttpResponse {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    /// Returns the body of a successful response, or else an error that names `tracker`.
    /// `login_hint` says how to fix a refused login.
    pub fn json(&self, tracker: &str, login_hint: &str) -> Result<Json> {
        if !(200..300).contains(&self.status) {
            return Err(self.error(tracker, login_hint));
        }
        if self.body.trim().is_empty() {
            return Ok(Json::Null);
        }
        serde_json::from_str(&self.body).map_err(|_| unexpected_response("JSON"))
    }

    fn error(&self, tracker: &str, login_hint: &str) -> Error {
        let explanation = text::truncate(&text::one_line(&self.explanation()), MAX_ERROR_CHARS);
        let message = format!("{tracker} answered {}: {explanation}", self.status);
        let error = Error::new(ErrorKind::Tracker, message);
        match (self.status, self.retry_wait(HttpMethod::Get, 1)) {
            (403 | 429, Some(wait)) => error.hint(format!(
                "That is a rate limit; try again in {}.",
                HumanDuration::rounded(wait)
            )),
            (401 | 403, _) => error.hint(login_hint),
            (404, _) => error.hint("Check the id, and that this login may see it."),
            (300..=399, _) => error
                .hint("That is a redirect, which is not followed with a login; check the address."),
            _ => error,
        }
    }

    /// Returns the tracker's own words for what went wrong.
    fn explanation(&self) -> String {
        let Ok(body) = serde_json::from_str::<Json>(&self.body) else {
            return self.body.clone();
        };
        let messages: Vec<String> = ["message", "errorMessages", "errors", "error"]
            .iter()
            .flat_map(|key| json::to_texts(&body[key]))
            .filter(|message| message != "{}")
            .collect();
        messages.join("; ")
    }

    /// Returns how long to wait before the next try, or `None` if the request must not be repeated.
    fn retry_wait(&self, method: HttpMethod, tries: u32) -> Option<Duration> {
        let requested = self.requested_wait_seconds();
        let backoff = 1 << (tries - 1);
        let seconds = match self.status {
            403 | 429 if self.body.contains("rate limit") => requested.unwrap_or(60 * backoff),
            403 => requested?,
            429 => requested.unwrap_or(5 * backoff),
            // Only a read is repeated after a server error, since a write may have gone through.
            500 | 502..=504 if method == HttpMethod::Get => requested.unwrap_or(backoff),
            _ => return None,
        };
        Some(Duration::from_secs(seconds))
    }

    /// Returns the wait that the headers ask for.
    fn requested_wait_seconds(&self) -> Option<u64> {
        let number = |name| self.header(name)?.parse::<u64>().ok();
        if let Some(seconds) = number("retry-after") {
            return Some(seconds);
        }
        if number("x-ratelimit-remaining") != Some(0) {
            return None;
        }
        let now = jiff::Timestamp::now().as_second() as u64;
        Some(number("x-ratelimit-reset")?.saturating_sub(now) + 1)
    }
}

/// Calls `send`, and calls it again after a wait if the response is a rate limit or a server error.
pub(super) fn send_with_retries(
    method: HttpMethod,
    send: impl Fn() -> Result<HttpResponse>,
) -> Result<HttpResponse> {
    for tries in 1..MAX_TRIES {
        let response = send()?;
        match response.retry_wait(method, tries) {
            Some(wait) if wait <= MAX_RETRY_WAIT => std::thread::sleep(wait),
            _ => return Ok(response),
        }
    }
    send()
}

/// Returns the error for a successful response that does not contain what was `expected`.
pub(super) fn unexpected_response(expected: &str) -> Error {
    let message = format!("the answer holds no {expected}");
    Error::new(ErrorKind::Tracker, message)
        .hint("Check the address; a login page or a proxy may have answered.")
}

/// Returns a field that every right answer has. So an answer of another shape is never read as an
/// entry with nothing in it.
pub(super) fn required_text(value: &Json, name: &str) -> Result<String> {
    match value {
        Json::String(_) | Json::Number(_) => Ok(json::to_text(value)),
        _ => Err(unexpected_response(name)),
    }
}

/// Returns the end of a job's log, as plain text.
pub(super) fn log_excerpt(log: &str) -> String {
    text::head_and_tail(&text::printable(log), 0, LOG_BYTES)
}
