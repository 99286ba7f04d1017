//! What both trackers' answers have in common: rate limits, passing faults and errors.

use std::time::Duration;

use crate::util::duration::HumanDuration;
use crate::util::error::{Error, Result};
use crate::util::json::Json;
use crate::util::text;

const TRIES: u32 = 4;
/// A longer wait is reported instead.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Put,
    Delete,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }

    /// Only a read is repeated after a server's fault, since a write may have gone through.
    fn wait(&self, method: Method, tries: u32) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<u64>().ok();
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let told = number("retry-after")
            .or(reset
                .map(|reset| reset.saturating_sub(jiff::Timestamp::now().as_second() as u64) + 1));
        let growing = 1 << (tries - 1);
        let seconds = match self.status {
            403 | 429 if self.body.contains("rate limit") => told.unwrap_or(60 * growing),
            403 => told?,
            429 => told.unwrap_or(5 * growing),
            500 | 502..=504 if method == Method::Get => told.unwrap_or(growing),
            _ => return None,
        };
        Some(Duration::from_secs(seconds))
    }

    /// The body of a success. `login` says how to mend a refused one.
    pub fn json(&self, tracker: &str, login: &str) -> Result<Json> {
        let body = serde_json::from_str::<Json>(&self.body);
        if (200..300).contains(&self.status) {
            return if self.body.trim().is_empty() {
                Ok(Json::Null)
            } else {
                body.map_err(|_| super::misshapen("JSON"))
            };
        }
        let said = body.map_or_else(
            |_| self.body.clone(),
            |body| {
                ["message", "errorMessages", "errors"]
                    .iter()
                    .flat_map(|key| crate::util::json::to_texts(&body[key]))
                    .filter(|said| said != "{}")
                    .collect::<Vec<_>>()
                    .join("; ")
            },
        );
        let problem = Error::untyped(format!(
            "{tracker} answered {}: {}",
            self.status,
            text::clip(&text::one_line(&said), 300)
        ));
        Err(match (self.status, self.wait(Method::Get, 1)) {
            (403 | 429, Some(wait)) => problem.hint(format!(
                "That is a rate limit; try again in {}.",
                HumanDuration::rounded(wait)
            )),
            (401 | 403, _) => problem.hint(login),
            (404, _) => problem.hint("Check the id, and that this login may see it."),
            (300..=399, _) => problem
                .hint("That is a redirect, which is not followed with a login; check the address."),
            _ => problem,
        })
    }
}

pub fn patiently(method: Method, send: impl Fn() -> Result<Response>) -> Result<Response> {
    for tries in 1..TRIES {
        let response = send()?;
        match response
            .wait(method, tries)
            .filter(|wait| *wait <= LONGEST_WAIT)
        {
            Some(wait) => std::thread::sleep(wait),
            None => return Ok(response),
        }
    }
    send()
}
