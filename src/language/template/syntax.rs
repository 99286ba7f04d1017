//! Errors in the syntax of a template, and the limit on the length of a tag.

use std::ops::Range;

use super::tags::tags;
use crate::util::limits;

/// Says why a template or a guard does not parse.
pub struct SyntaxError {
    pub message: String,
    /// The place of the error in the source, if it is known.
    pub range: Option<Range<usize>>,
}

impl From<minijinja::Error> for SyntaxError {
    fn from(error: minijinja::Error) -> Self {
        Self {
            message: describe_root_cause(&error),
            range: error.range(),
        }
    }
}

pub(super) fn describe_root_cause(error: &minijinja::Error) -> String {
    let mut cause = error;
    while let Some(inner) =
        std::error::Error::source(cause).and_then(|source| source.downcast_ref())
    {
        cause = inner;
    }
    match (cause.kind(), cause.detail()) {
        (minijinja::ErrorKind::OutOfFuel, _) => "it does more work than the limit allows".into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

/// Refuses a template that would make MiniJinja's parser recurse too deeply.
pub(super) fn refuse_long_tags(source: &str) -> Result<(), SyntaxError> {
    // A source this short cannot hold too many words or too many branches.
    if source.len() < limits::TAG_WORDS {
        return Ok(());
    }
    // A chain of `elif`s nests just as a chain of operators does.
    let mut branches = 0;
    for tag in tags(source) {
        let code = &source[tag.clone()];
        if code.contains("elif") {
            branches += 1;
        }
        let words = code
            .split(|c: char| c.is_ascii_punctuation() || c.is_whitespace())
            .count();
        if words.max(branches) > limits::TAG_WORDS {
            return Err(SyntaxError {
                message: "this expression is too long; split it with `{% set %}`".into(),
                range: Some(tag),
            });
        }
    }
    Ok(())
}
