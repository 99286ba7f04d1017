//! Finds expressions that parse but cannot work: unknown filters and tests, Python's methods, and
//! comparisons with an outcome that never happens.

use super::routing::possible_outcomes;
use super::subject::WorkflowUnderCheck;
use crate::language::definition::{DiagnosticCode, Outcome};
use crate::language::template::{COMMON_FILTERS, COMMON_TESTS, NameUse, Templates};
use crate::util::text;

/// A diagnostic about an expression, before its place in the file is known.
pub struct ExpressionMistake {
    pub code: DiagnosticCode,
    /// The words of the expression to point at.
    pub words: String,
    pub message: String,
    pub hint: String,
}

pub fn find_mistake(
    subject: &WorkflowUnderCheck,
    templates: &Templates,
    name_use: &NameUse,
) -> Option<ExpressionMistake> {
    match name_use {
        NameUse::Filter(name) if !templates.has_filter(name) => {
            Some(does_not_exist("filter", name, filter_hint(name)))
        }
        NameUse::Test(name) if !templates.has_test(name) => {
            let hint = text::suggest(name, COMMON_TESTS);
            Some(does_not_exist("test", name, hint))
        }
        NameUse::Filter(_) | NameUse::Test(_) => None,
        NameUse::Method { name, receiver } => Some(ExpressionMistake {
            words: format!("{}.{name}", receiver.join(".")),
            ..does_not_exist("method", name, method_hint(name))
        }),
        NameUse::Variable {
            path,
            compared_with,
        } => match path[..] {
            ["states", state, "outcome"] => impossible_outcome(subject, state, compared_with),
            _ => None,
        },
    }
}

fn does_not_exist(kind: &str, name: &str, hint: String) -> ExpressionMistake {
    ExpressionMistake {
        code: DiagnosticCode::UnknownFilter,
        words: name.to_owned(),
        message: format!("there is no {kind} `{name}`"),
        hint,
    }
}

fn filter_hint(name: &str) -> String {
    match name {
        "strip" => "did you mean `trim`?".into(),
        "truncate" => "slice it, as in `text[:100]`".into(),
        "quote" | "shellquote" | "shell_quote" => {
            "leave it out: in `run`, a value is always one word".into()
        }
        _ => text::suggest(name, COMMON_FILTERS),
    }
}

fn method_hint(name: &str) -> String {
    match name {
        "strip" => "write `| trim`".into(),
        "startswith" => "write `is startingwith(…)`".into(),
        "endswith" => "write `is endingwith(…)`".into(),
        "contains" | "includes" => "write `'text' in value`".into(),
        "get" => "write `.field | default(…)`".into(),
        _ => format!(
            "values have filters instead, as in `| {}`",
            text::closest_match(name, COMMON_FILTERS).unwrap_or("trim")
        ),
    }
}

/// Reports the first string in `compared_with` that is never the outcome of `state`.
fn impossible_outcome(
    subject: &WorkflowUnderCheck,
    state: &str,
    compared_with: &[&str],
) -> Option<ExpressionMistake> {
    let possible = possible_outcomes(subject.state(state)?);
    // The outcome is empty until the state has run.
    let impossible = compared_with
        .iter()
        .find(|word| !word.is_empty() && !possible.contains(&Outcome::from(**word)))?;
    let names: Vec<String> = possible.iter().map(Outcome::to_string).collect();
    Some(ExpressionMistake {
        code: DiagnosticCode::UnknownOutcome,
        words: impossible.to_string(),
        message: format!("`{state}` never has the outcome `{impossible}`"),
        hint: text::suggest(impossible, names.iter().map(String::as_str)),
    })
}
