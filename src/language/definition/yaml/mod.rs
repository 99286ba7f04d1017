//! YAML to a spanned tree. The only module that knows the YAML crate.

mod quick;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::granit_parser::{Scanner, StrInput, TokenType};
use serde_saphyr::{Location, Spanned as Located};

use super::diagnostic::{Diagnostic, DiagnosticCode};
use super::node::{Name, Node, NodeValue, Span};
use crate::util::json::Json;

pub fn parse(source: &str) -> Result<Node, Diagnostic> {
    quick::parse(source).map_or_else(|| parse_fully(source), Ok)
}

fn parse_fully(source: &str) -> Result<Node, Diagnostic> {
    refuse_tags(source)?;
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    match serde_saphyr::from_str_with_options::<Located<Raw>>(source, options) {
        Ok(raw) => Ok(convert(raw, source, Span::default())),
        Err(error) => Err(explain(&error, source)),
    }
}

/// YAML takes the `!` of `run: ! grep TODO` for a tag and drops it, which turns the check round.
fn refuse_tags(source: &str) -> Result<(), Diagnostic> {
    if !source.contains('!') {
        return Ok(());
    }
    let tag = Scanner::new(StrInput::new(source))
        .map_while(Result::ok)
        .find_map(|token| match token.token_type() {
            TokenType::Tag { handle, .. } if handle != "!!" => {
                Some(token.span().start.byte_offset().unwrap_or(0))
            }
            _ => None,
        });
    tag.map_or(Ok(()), |at| {
        let hint = "put the value in quotes; in a guard, write `not`";
        Err(Diagnostic::new(
            DiagnosticCode::Syntax,
            Span::new(at, 1),
            "YAML reads this `!` as a tag, and drops it",
            hint,
        ))
    })
}

fn explain(error: &serde_saphyr::Error, source: &str) -> Diagnostic {
    let location = error.location();
    let line_number = location
        .map_or(1, |location| location.line() as usize)
        .max(1);
    let line_start: usize = source
        .split_inclusive('\n')
        .take(line_number - 1)
        .map(str::len)
        .sum();
    let line = source[line_start..].lines().next().unwrap_or_default();
    let column: usize = line
        .chars()
        .take(location.map_or(0, |location| location.column().saturating_sub(1) as usize))
        .map(char::len_utf8)
        .sum();
    let span = Span::new(
        line_start + column,
        location.map_or(1, |location| {
            span_of(location).end - span_of(location).start
        }),
    );
    let rendered = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = rendered
        .lines()
        .next()
        .unwrap_or_default()
        .split(" at line ")
        .next()
        .unwrap_or_default();
    let lower = message.to_lowercase();
    if let Some(quote) = unclosed_quote(&source[..line_start + line.len()], source) {
        Diagnostic::new(
            DiagnosticCode::Syntax,
            Span::new(quote, 1),
            "this quote is never closed",
            "end the value with `\"`; for several lines, start it with `|`",
        )
    } else if line.trim_start().starts_with("```") || line.starts_with('\u{a0}') {
        Diagnostic::new(
            DiagnosticCode::Syntax,
            span,
            message,
            "this looks pasted: remove any ``` line, and indent with plain spaces",
        )
    } else if let Some(offset) = [": {{", ": {%", "- {{"]
        .iter()
        .find_map(|opener| line.find(opener))
    {
        let span = Span::new(line_start + offset + 2, line.len() - offset - 2);
        Diagnostic::new(
            DiagnosticCode::Syntax,
            span,
            "YAML reads a value that starts with `{` as a map",
            "put this template in double quotes",
        )
    } else if lower.contains("duplicate") {
        let key = line[column..].split(':').next().unwrap_or_default();
        Diagnostic::new(
            DiagnosticCode::RepeatedKey,
            span,
            format!("the key `{key}` is repeated"),
            "keep one of them",
        )
    } else if ["budget", "limit", "too large", "too complex"]
        .iter()
        .any(|word| lower.contains(word))
    {
        Diagnostic::new(
            DiagnosticCode::TooLarge,
            span,
            message,
            "use less nesting and fewer aliases",
        )
    } else if line.trim_start_matches(' ').starts_with('\t') {
        Diagnostic::new(
            DiagnosticCode::Syntax,
            span,
            message,
            "indent with spaces, not tabs",
        )
    } else {
        Diagnostic::new(
            DiagnosticCode::Syntax,
            span,
            message,
            "check the indentation, and quote any value that holds `: ` or ` #`",
        )
    }
}

/// The parser blames a later line for it. A quote may span lines, but not into one that reads as a key.
fn unclosed_quote(before: &str, source: &str) -> Option<usize> {
    let is_key = |line: &str| {
        line.trim_start_matches([' ', '-'])
            .split_once(':')
            .is_some_and(|(key, _)| crate::util::text::is_identifier(key))
    };
    before
        .match_indices(": \"")
        .map(|(at, _)| at + 2)
        .find(|at| {
            let mut lines = source[at + 1..].lines();
            let own_line =
                &source[source[..*at].rfind('\n').map_or(0, |newline| newline + 1)..at - 1];
            own_line.matches(':').count() == 1
                && is_key(own_line)
                && !lines
                    .next()
                    .unwrap_or_default()
                    .replace("\\\"", "")
                    .contains('"')
                && lines.next().is_none_or(is_key)
        })
}

fn span_of(location: Location) -> Span {
    let span = location.span();
    Span::new(
        span.byte_offset().unwrap_or(0) as usize,
        span.byte_len().unwrap_or(0) as usize,
    )
}

/// `key` stands in for the span of a value that has none of its own.
fn convert(raw: Located<Raw>, source: &str, key: Span) -> Node {
    let span = span_of(raw.defined);
    match raw.value {
        Raw::Scalar(Json::Null) => Node::null(key),
        Raw::Scalar(value) => {
            let written = source
                .get(span.start..span.end)
                .map_or_else(|| value.to_string(), str::to_owned);
            Node::new(NodeValue::Scalar { value, written }, span)
        }
        Raw::Text(text) => Node::new(NodeValue::Text(text), span),
        Raw::List(items) => Node::new(
            NodeValue::List(
                items
                    .into_iter()
                    .map(|item| convert(item, source, span))
                    .collect(),
            ),
            span,
        ),
        Raw::Map(entries) => {
            let span = entries
                .first()
                .map_or(span, |(key, _)| span_of(key.defined));
            let entry = |(key, value): (Located<String>, _)| {
                let span = span_of(key.defined);
                (Name::new(key.value, span), convert(value, source, span))
            };
            Node::new(
                NodeValue::Map(entries.into_iter().map(entry).collect()),
                span,
            )
        }
    }
}

enum Raw {
    Scalar(Json),
    Text(String),
    List(Vec<Located<Raw>>),
    Map(Vec<(Located<String>, Located<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a YAML value")
    }
    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Json::Null))
    }
    fn visit_bool<E>(self, value: bool) -> Result<Raw, E> {
        Ok(Raw::Scalar(value.into()))
    }
    fn visit_i64<E>(self, value: i64) -> Result<Raw, E> {
        Ok(Raw::Scalar(value.into()))
    }
    fn visit_u64<E>(self, value: u64) -> Result<Raw, E> {
        Ok(Raw::Scalar(value.into()))
    }
    fn visit_f64<E>(self, value: f64) -> Result<Raw, E> {
        Ok(Raw::Scalar(value.into()))
    }
    fn visit_str<E>(self, value: &str) -> Result<Raw, E> {
        Ok(Raw::Text(value.into()))
    }
    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }
    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::Map)
    }
}
