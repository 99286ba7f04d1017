//! The most agent calls that a workflow can make, as `check` and `--dry-run` show it.

use crate::language::check::CallBound;
use crate::util::json::Json;

pub fn to_words(bound: &CallBound) -> String {
    match bound.as_number() {
        Some(0) => "no agent call".into(),
        Some(1) => "at most 1 agent call".into(),
        _ => format!("at most {bound} agent calls"),
    }
}

/// Returns a number if the bound is one, and its formula as a string otherwise.
pub fn to_json(bound: &CallBound) -> Json {
    match bound.as_number() {
        Some(number) => number.into(),
        None => bound.to_string().into(),
    }
}
