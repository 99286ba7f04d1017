//! Turning the error text of an agent CLI into an [`AgentFault`].

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::{Timestamp, ZonedDateTime};

use super::registry::AgentCli;
use super::reply::AgentFault;
use crate::process::{ProcessEnd, ProcessResult};
use crate::util::text;

const USAGE_LIMIT_PHRASES: &[&str] = &[
    "usage limit",
    "hit your limit",
    "quota",
    "resource_exhausted",
];
const LOGIN_PHRASES: &[&str] = &[
    "unauthorized",
    "not logged in",
    "/login",
    "api key",
    "api_key",
    "sign in again",
    "auth method",
];
const BAD_ARGUMENT_PHRASES: &[&str] = &[
    "unknown option",
    "unexpected argument",
    "unknown argument",
    "invalid value",
    "model_not_found",
];

/// Returns the error text for a CLI that ended without printing a result.
pub(super) fn no_result_message(cli: &AgentCli, process: &ProcessResult) -> String {
    let exit = match process.end {
        ProcessEnd::Exited(code) => format!(" (exit {code})"),
        _ => String::new(),
    };
    text::paragraphs([
        format!("{} ended without a result{exit}", cli.provider).as_str(),
        &text::head_and_tail(&process.output, 500, 1000),
    ])
}

pub(super) fn not_logged_in(cli: &AgentCli, message: &str) -> AgentFault {
    AgentFault::Setup {
        message: format!("{} is not logged in: {message}", cli.provider),
        fix: cli.login_hint.into(),
    }
}

pub(super) fn unknown_model(message: String) -> AgentFault {
    AgentFault::Setup {
        message,
        fix: "Check the model's name.".into(),
    }
}

/// Decides the kind of a fault that the CLI reported only as text. Unknown text is transient.
pub(super) fn classify(cli: &AgentCli, message: String) -> AgentFault {
    let lowercase = message.to_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    if has_any(USAGE_LIMIT_PHRASES) {
        let resets = reset_time(&message, &ZonedDateTime::now());
        AgentFault::UsageLimit { message, resets }
    } else if has_http_status(&lowercase, "401") || has_any(LOGIN_PHRASES) {
        not_logged_in(cli, &message)
    } else if has_any(BAD_ARGUMENT_PHRASES) || has_http_status(&lowercase, "404") {
        let name = cli.provider;
        let fix =
            format!("Check the model and the extra arguments, and that {name} is up to date.");
        AgentFault::Setup { message, fix }
    } else {
        AgentFault::Transient(message)
    }
}

/// Returns whether `status` is a word of its own, and not part of an id, a path or a version.
fn has_http_status(message: &str, status: &str) -> bool {
    message
        .split(|c: char| !c.is_alphanumeric() && !"-./".contains(c))
        .any(|word| word.trim_end_matches('.') == status)
}

/// Reads when a usage limit ends, from text such as "reset after 2h3m", "try again at 3:45 PM" or
/// "try again at Jan 2nd, 2027 3:45 PM".
fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let relative = message
        .split_once("reset after ")
        .or_else(|| message.split_once("retry in "));
    if let Some((_, rest)) = relative {
        let wait = rest.split_whitespace().next()?.trim_end_matches(['.', ',']);
        let wait = humantime::parse_duration(wait).ok()?;
        return now.timestamp().checked_add(wait).ok();
    }

    let (_, rest) = message.split_once("again at ")?;
    let local = parse_local_time(rest.split(['.', '\n']).next()?.trim(), now)?;
    let zoned = local.to_zoned_datetime(now.time_zone().clone()).ok()?;
    // The message leaves out the seconds, so the limit may last until the end of that minute.
    zoned.timestamp().checked_add(Duration::from_secs(60)).ok()
}

/// Reads a date with a time, or a time alone, which means the next time that the clock shows it.
fn parse_local_time(text: &str, now: &ZonedDateTime) -> Option<DateTime> {
    let mut text = text.to_owned();
    for ordinal_suffix in ["st,", "nd,", "rd,", "th,"] {
        text = text.replace(ordinal_suffix, ",");
    }
    if let Ok(date_and_time) = DateTime::strptime("%b %d, %Y %I:%M %p", &text) {
        return Some(date_and_time);
    }
    let time = Time::strptime("%I:%M %p", &text).ok()?;
    let this_minute = now.time().with().second(0).subsec_nanosecond(0);
    let date = if time >= this_minute.build().ok()? {
        now.date()
    } else {
        now.date().tomorrow().ok()?
    };
    Some(date.to_datetime(time))
}

#[cfg(test)]
mod tests {
    use super::reset_time;

    #[test]
    fn reset_times_are_read_in_local_time() {
        let now = "2026-12-25T22:00:00+00:00[UTC]".parse().unwrap();
        let read = |message| reset_time(message, &now).map(|time| time.to_string());
        assert_eq!(
            read("limit; try again at 1:30 AM.").as_deref(),
            Some("2026-12-26T01:31:00Z")
        );
        assert_eq!(
            read("Try again at Jan 2nd, 2027 3:45 PM.").as_deref(),
            Some("2027-01-02T15:46:00Z")
        );
        assert_eq!(
            read("Your quota will reset after 2h3m.").as_deref(),
            Some("2026-12-26T00:03:00Z")
        );
        assert_eq!(read("try again later"), None);
    }
}
