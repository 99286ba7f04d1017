//! Turns the YAML parser's errors into diagnostics that name the most likely mistake.

use std::borrow::Cow;

use serde_saphyr::granit_parser::ErrorKind as ScanErrorKind;
use serde_saphyr::{
    Error as YamlError, ExternalMessageSource, Localizer, Location, UserMessageFormatter,
};

use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::span::{Span, line_start};
use crate::util::text;

/// The line of the file that the parser blames for an error.
struct BlamedLine<'a> {
    /// The offset of the line in the file.
    start: usize,
    text: &'a str,
    /// The offset of the error in the line.
    column: usize,
    span: Span,
}

impl<'a> BlamedLine<'a> {
    /// Finds the line at `location`. An error with no location is placed at the start of the file.
    fn find(source: &'a str, location: Option<Location>) -> Self {
        let lines_before = location.map_or(0, |location| location.line().saturating_sub(1));
        let characters_before = location.map_or(0, |location| location.column().saturating_sub(1));
        let length = location.map_or(1, |location| location.span().byte_len().unwrap_or(0));
        let start = source
            .split_inclusive('\n')
            .take(lines_before as usize)
            .map(str::len)
            .sum();
        let text = source[start..].lines().next().unwrap_or_default();
        let column = text
            .chars()
            .take(characters_before as usize)
            .map(char::len_utf8)
            .sum();
        Self {
            start,
            text,
            column,
            span: Span::new(start + column, length as usize),
        }
    }

    /// Returns whether the line is a Markdown fence or is indented with no-break spaces.
    fn looks_pasted(&self) -> bool {
        self.text.trim_start().starts_with("```") || self.text.starts_with('\u{a0}')
    }

    fn is_indented_with_tab(&self) -> bool {
        self.text.trim_start_matches(' ').starts_with('\t')
    }

    /// Returns the span of a value on this line that starts with a template tag and has no quotes.
    fn unquoted_template(&self) -> Option<Span> {
        let separator = [": {{", ": {%", "- {{"]
            .iter()
            .find_map(|opening| self.text.find(opening))?;
        let value = separator + 2;
        Some(Span::new(self.start + value, self.text.len() - value))
    }
}

pub(super) fn to_diagnostic(error: &YamlError, source: &str) -> Diagnostic {
    let line = BlamedLine::find(source, error.location());
    // An error inside an alias is wrapped in another that says where the alias was used.
    let cause = error.original_error();
    let with_parser_message =
        |code, hint: &str| Diagnostic::new(code, line.span, parser_message(cause), hint);

    if let Some(quote) = find_unclosed_quote(source, line.start + line.text.len()) {
        return Diagnostic::new(
            DiagnosticCode::Syntax,
            Span::new(quote, 1),
            "this quote is never closed",
            "end the value with `\"`; for several lines, start it with `|`",
        );
    }
    if line.looks_pasted() {
        let hint = "this looks pasted: remove any ``` line, and indent with plain spaces";
        return with_parser_message(DiagnosticCode::Syntax, hint);
    }
    if let Some(span) = line.unquoted_template() {
        return Diagnostic::new(
            DiagnosticCode::Syntax,
            span,
            "YAML reads a value that starts with `{` as a map",
            "put this template in double quotes",
        );
    }
    if matches!(cause, YamlError::DuplicateMappingKey { .. }) {
        let key = line.text[line.column..].split(':').next();
        return Diagnostic::new(
            DiagnosticCode::RepeatedKey,
            line.span,
            format!("the key `{}` is repeated", key.unwrap_or_default()),
            "keep one of them",
        );
    }
    if is_over_limit(cause) {
        let hint = "use less nesting and fewer aliases";
        return with_parser_message(DiagnosticCode::TooLarge, hint);
    }
    let hint = if line.is_indented_with_tab() {
        "indent with spaces, not tabs"
    } else {
        "check the indentation, and quote any value that holds `: ` or ` #`"
    };
    with_parser_message(DiagnosticCode::Syntax, hint)
}

/// Returns whether the parser stopped at one of its limits on size.
fn is_over_limit(error: &YamlError) -> bool {
    match error {
        YamlError::Budget { .. }
        | YamlError::AliasReplayCounterOverflow { .. }
        | YamlError::AliasReplayLimitExceeded { .. }
        | YamlError::AliasExpansionLimitExceeded { .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => true,
        YamlError::ExternalMessage { source, .. } => match source.as_ref() {
            ExternalMessageSource::Parser(error) => matches!(
                error.kind(),
                ScanErrorKind::RecursionLimitExceeded
                    | ScanErrorKind::AnchorCountOverflow
                    | ScanErrorKind::DirectiveByteLimitExceeded { .. }
                    | ScanErrorKind::TooManyReservedDirectiveParams { .. }
            ),
            _ => false,
        },
        _ => false,
    }
}

/// Returns the parser's own words, without the line and column that a diagnostic shows anyway.
fn parser_message(error: &YamlError) -> String {
    struct OmitLocation;

    impl Localizer for OmitLocation {
        fn attach_location<'a>(&self, message: Cow<'a, str>, _: Location) -> Cow<'a, str> {
            message
        }
    }

    let message = error.render_with_formatter(&UserMessageFormatter.with_localizer(&OmitLocation));
    message.lines().next().unwrap_or_default().to_owned()
}

/// Returns the offset of the first double quote before `end` that opens a value and is not closed.
///
/// The parser blames a later line for this mistake, because a quoted value may span lines. Here a
/// quote counts as unclosed if the line after it looks like another key, or if the file ends.
fn find_unclosed_quote(source: &str, end: usize) -> Option<usize> {
    let is_unclosed = |&quote: &usize| {
        let before_quote = &source[line_start(source, quote)..quote - 1];
        let mut lines_after = source[quote + 1..].lines();
        let rest_of_line = lines_after.next().unwrap_or_default();
        before_quote.matches(':').count() == 1
            && starts_with_key(before_quote)
            && !rest_of_line.replace("\\\"", "").contains('"')
            && lines_after.next().is_none_or(starts_with_key)
    };
    source[..end]
        .match_indices(": \"")
        .map(|(colon, _)| colon + 2)
        .find(is_unclosed)
}

fn starts_with_key(line: &str) -> bool {
    line.trim_start_matches([' ', '-'])
        .split_once(':')
        .is_some_and(|(key, _)| text::is_identifier(key))
}
