//! Turning the error text of an agent CLI into an [`AgentFault`].

use jiff::ZonedDateTime;

use super::registry::AgentCli;
use super::reply::AgentFault;
use super::reset_time::reset_time;
use crate::process::{ProcessEnd, ProcessResult};
use crate::util::text;

/// How the messages about a fault name an agent, and tell its user to log in.
#[derive(Clone, Copy)]
pub(super) struct AgentName<'a> {
    pub name: &'a str,
    pub login_hint: &'a str,
}

impl AgentCli {
    pub fn name(&self) -> AgentName<'static> {
        AgentName {
            name: self.provider.name(),
            login_hint: self.login_hint,
        }
    }
}

/// No wait ends these, although some of their messages also speak of a limit.
const NO_CREDIT_PHRASES: &[&str] = &["out of credits", "spend cap", "credit balance"];
const UNSUPPORTED_MODEL_PHRASES: &[&str] = &["model is not supported"];
const USAGE_LIMIT_PHRASES: &[&str] = &[
    "usage limit",
    "hit your limit",
    "limit reached",
    "session limit",
    "weekly limit",
    "quota",
    "resource_exhausted",
];
const LOGIN_PHRASES: &[&str] = &[
    "unauthorized",
    "not logged in",
    "/login",
    "api key",
    "api_key",
    "api-key",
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
pub(super) fn no_result_message(agent: AgentName, process: &ProcessResult) -> String {
    let exit = match process.end {
        ProcessEnd::Exited(code) => format!(" (exit {code})"),
        _ => String::new(),
    };
    text::paragraphs([
        format!("{} ended without a result{exit}", agent.name).as_str(),
        &text::head_and_tail(&process.output, 500, 1000),
    ])
}

pub(super) fn not_logged_in(agent: AgentName, message: &str) -> AgentFault {
    AgentFault::Setup {
        message: format!("{} is not logged in: {message}", agent.name),
        fix: agent.login_hint.into(),
    }
}

pub(super) fn unknown_model(message: String) -> AgentFault {
    AgentFault::Setup {
        message,
        fix: "Check the model's name.".into(),
    }
}

pub(super) fn no_credit(message: String) -> AgentFault {
    AgentFault::Setup {
        message,
        fix: "Add credit to the account, or choose another agent.".into(),
    }
}

/// Decides the kind of a fault that the CLI reported only as text. Unknown text is transient.
pub(super) fn classify(agent: AgentName, message: String) -> AgentFault {
    let lowercase = message.to_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    if has_any(NO_CREDIT_PHRASES) {
        no_credit(message)
    } else if has_any(UNSUPPORTED_MODEL_PHRASES) {
        unknown_model(message)
    } else if has_any(USAGE_LIMIT_PHRASES) {
        let resets = reset_time(&message, &ZonedDateTime::now());
        AgentFault::UsageLimit { message, resets }
    } else if has_http_status(&lowercase, "401") || has_any(LOGIN_PHRASES) {
        not_logged_in(agent, &message)
    } else if has_any(BAD_ARGUMENT_PHRASES) || has_http_status(&lowercase, "404") {
        let name = agent.name;
        let fix =
            format!("Check the model and the extra arguments, and that {name} is up to date.");
        AgentFault::Setup { message, fix }
    } else {
        AgentFault::Transient(message)
    }
}

/// Returns whether `status` is a word of its own, and not part of an id, a path or a version.
pub(super) fn has_http_status(message: &str, status: &str) -> bool {
    message
        .split(|c: char| !c.is_alphanumeric() && !"-./".contains(c))
        .any(|word| word.trim_end_matches('.') == status)
}
