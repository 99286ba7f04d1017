//! Expressions that parse and yet cannot work: unknown filters and tests, Python's methods, outcomes that never happen.

use super::{Subject, possible_outcomes};
use crate::language::definition::{DiagnosticCode, Outcome};
use crate::language::template::{Templates, USUAL_FILTERS, USUAL_TESTS, Use};
use crate::util::text;

/// The words to point at, and what to say of them.
pub struct Slip {
    pub code: DiagnosticCode,
    pub words: String,
    pub message: String,
    pub hint: String,
}

pub fn slip(subject: &Subject, templates: &Templates, used: &Use) -> Option<Slip> {
    let unknown = |words: &str, what, hint| Slip {
        code: DiagnosticCode::UnknownFilter,
        words: words.to_owned(),
        message: format!("there is no {what} `{words}`"),
        hint,
    };
    match used {
        Use::Filter(name) if !templates.has_filter(name) => {
            let hint = match *name {
                "strip" => "did you mean `trim`?".into(),
                "truncate" => "slice it, as in `text[:100]`".into(),
                "quote" | "shellquote" | "shell_quote" => {
                    "leave it out: in `run`, a value is always one word".into()
                }
                _ => text::suggest(name, USUAL_FILTERS),
            };
            Some(unknown(name, "filter", hint))
        }
        Use::Test(name) if !templates.has_test(name) => {
            Some(unknown(name, "test", text::suggest(name, USUAL_TESTS)))
        }
        Use::Method(name, owner) => {
            let hint = match *name {
                "strip" => "write `| trim`".into(),
                "startswith" => "write `is startingwith(…)`".into(),
                "endswith" => "write `is endingwith(…)`".into(),
                "contains" | "includes" => "write `'text' in value`".into(),
                "get" => "write `.field | default(…)`".into(),
                _ => format!(
                    "values have filters instead, as in `| {}`",
                    text::nearest(name, USUAL_FILTERS).unwrap_or("trim")
                ),
            };
            Some(Slip {
                words: format!("{}.{name}", owner.join(".")),
                ..unknown(name, "method", hint)
            })
        }
        Use::Path(path, compared) => {
            let ["states", name, "outcome"] = path[..] else {
                return None;
            };
            let possible = possible_outcomes(&subject.workflow.states[*subject.index.get(name)?]);
            let words = compared
                .iter()
                .find(|word| !word.is_empty() && !possible.contains(&Outcome::from(**word)))?;
            let names: Vec<String> = possible.iter().map(Outcome::to_string).collect();
            let message = format!("`{name}` never has the outcome `{words}`");
            Some(Slip {
                code: DiagnosticCode::UnknownOutcome,
                words: words.to_string(),
                message,
                hint: text::suggest(words, names.iter().map(String::as_str)),
            })
        }
        Use::Filter(_) | Use::Test(_) => None,
    }
}
