//! Turns the KDL parser's errors into diagnostics that name the most likely mistake.

use kdl::KdlError;

use super::wrapper;
use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::span::{Span, line_start};

/// The number of lines, from the one with the error, that are searched for a list in `[ ]`.
const LINES_SEARCHED_FOR_LIST: usize = 8;

pub(super) fn to_diagnostic(error: &KdlError, source: &str) -> Diagnostic {
    let first = error.diagnostics.first();
    let span = first.map_or_else(Span::default, |first| {
        wrapper::error_span(first.span.offset(), first.span.len())
    });
    let message = first
        .and_then(|first| first.message.clone())
        .unwrap_or_else(|| "this is not valid KDL".into());
    let hint = common_mistake_hint(&source[line_start(source, span.start)..])
        .or_else(|| first?.help.clone())
        .unwrap_or_else(|| "check the quotes and braces; loopcraft reads KDL v2".into());
    Diagnostic::new(DiagnosticCode::Syntax, span, message, hint)
}

/// Recognises habits from YAML and KDL v1. `text` starts at the line that has the error.
fn common_mistake_hint(text: &str) -> Option<String> {
    let line = text.lines().next().unwrap_or_default();
    let bare_keyword = line
        .split([' ', '=', ';'])
        .find(|word| ["true", "false", "null"].contains(word));
    if let Some(keyword) = bare_keyword {
        return Some(format!("KDL v2 writes `#{keyword}`"));
    }
    let is_bare_duration = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_digit())
            && word.ends_with(['s', 'm', 'h', 'd'])
    };
    if let Some(duration) = line.split([' ', '=', ';']).find(is_bare_duration)
        && !line.contains('"')
    {
        return Some(format!("quote a duration: `\"{duration}\"`"));
    }
    if line.trim_start().starts_with("# ") {
        return Some("a KDL comment starts with `//`".into());
    }
    if line.contains("r#\"") || line.contains('\\') {
        return Some("for text with backslashes or quotes, write `#\"…\"#`".into());
    }
    let has_bracketed_list = text
        .lines()
        .take(LINES_SEARCHED_FOR_LIST)
        .any(|line| line.contains(" [") && !line.contains('"'));
    if has_bracketed_list {
        return Some("KDL has no `[ ]`: write a list as arguments, as in `requires a b`".into());
    }
    None
}
