//! Converts the values that `serde-saphyr` reads into nodes with spans.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::granit_parser::{Scanner, StrInput, TokenType};
use serde_saphyr::{Location, Spanned as Located};

use super::errors;
use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::node::{MapEntries, Node, NodeValue, SpannedString};
use crate::language::definition::span::Span;
use crate::util::json::Json;

/// Parses one YAML document. Aliases and merge keys are expanded.
pub fn parse(source: &str) -> Result<Node, Diagnostic> {
    // YAML takes the `!` of `run: ! grep TODO` for a tag and drops it, which reverses the check.
    if let Some(offset) = find_custom_tag(source) {
        return Err(Diagnostic::new(
            DiagnosticCode::Syntax,
            Span::new(offset, 1),
            "YAML reads this `!` as a tag, and drops it",
            "put the value in quotes; in a guard, write `not`",
        ));
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    match serde_saphyr::from_str_with_options(source, options) {
        Ok(root) => Ok(to_node(root, source, Span::default())),
        Err(error) => Err(errors::to_diagnostic(&error, source)),
    }
}

/// Returns the offset of the first tag that is not a standard one such as `!!str`.
fn find_custom_tag(source: &str) -> Option<usize> {
    if !source.contains('!') {
        return None;
    }
    let tag = Scanner::new(StrInput::new(source))
        .map_while(Result::ok)
        .find(|token| match token.token_type() {
            TokenType::Tag { handle, .. } => handle != "!!",
            _ => false,
        })?;
    Some(tag.span().start.byte_offset().unwrap_or(0))
}

/// Converts a value. A null may have no text, so it gets `parent`, the span of its key or list.
fn to_node(located: Located<YamlValue>, source: &str, parent: Span) -> Node {
    let span = span_of(located.defined);
    match located.value {
        YamlValue::Scalar(Json::Null) => Node::null(parent),
        YamlValue::Scalar(value) => {
            let written = source
                .get(span.start..span.end)
                .map_or_else(|| value.to_string(), str::to_owned);
            Node::new(NodeValue::Scalar { value, written }, span)
        }
        YamlValue::Text(text) => Node::new(NodeValue::Text(text), span),
        YamlValue::List(items) => {
            let items = items.into_iter().map(|item| to_node(item, source, span));
            Node::new(NodeValue::List(items.collect()), span)
        }
        YamlValue::Map(pairs) => {
            let mut entries = MapEntries::with_capacity(pairs.len());
            for (key, value) in pairs {
                let key = SpannedString::new(key.value, span_of(key.defined));
                let value = to_node(value, source, key.span);
                entries.push((key, value));
            }
            let span = entries.first().map_or(span, |(key, _)| key.span);
            Node::new(NodeValue::Map(entries), span)
        }
    }
}

fn span_of(location: Location) -> Span {
    let span = location.span();
    Span::new(
        span.byte_offset().unwrap_or(0) as usize,
        span.byte_len().unwrap_or(0) as usize,
    )
}

/// Any YAML value, with the location of each key and value inside it.
enum YamlValue {
    Scalar(Json),
    Text(String),
    List(Vec<Located<YamlValue>>),
    Map(Vec<(Located<String>, Located<YamlValue>)>),
}

impl<'de> Deserialize<'de> for YamlValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = YamlValue;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<YamlValue, E> {
        Ok(YamlValue::Scalar(Json::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<YamlValue, E> {
        Ok(YamlValue::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<YamlValue, E> {
        Ok(YamlValue::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<YamlValue, E> {
        Ok(YamlValue::Scalar(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<YamlValue, E> {
        Ok(YamlValue::Scalar(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<YamlValue, E> {
        Ok(YamlValue::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<YamlValue, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element()? {
            items.push(item);
        }
        Ok(YamlValue::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<YamlValue, A::Error> {
        let mut pairs = Vec::new();
        while let Some(pair) = access.next_entry()? {
            pairs.push(pair);
        }
        Ok(YamlValue::Map(pairs))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn json_of(source: &str) -> Json {
        parse(source).unwrap().to_json()
    }

    fn entries_of(source: &str) -> MapEntries {
        match parse(source).unwrap().value {
            NodeValue::Map(entries) => entries,
            other => panic!("{other:?} is not a map"),
        }
    }

    #[test]
    fn values_have_the_types_that_users_expect() {
        for (written, expected) in [
            ("", json!(null)),
            ("~", json!(null)),
            ("null", json!(null)),
            ("true", json!(true)),
            ("yes", json!("yes")),
            ("0", json!(0)),
            ("-3", json!(-3)),
            ("1.5", json!(1.5)),
            ("30m", json!("30m")),
            (".", json!(".")),
            ("a b", json!("a b")),
            ("a/b", json!("a/b")),
            ("한", json!("한")),
            ("a # comment", json!("a")),
            ("'12'", json!("12")),
            ("''", json!("")),
            ("\"\\n\"", json!("\n")),
            ("!!str 1", json!("1")),
            ("|\n  x\n", json!("x\n")),
            (">-\n  x\n  y", json!("x y")),
            ("[]", json!([])),
            ("{}", json!({})),
            ("[a, ~, [b]]", json!(["a", null, ["b"]])),
            ("[a: 1]", json!([{"a": 1}])),
            ("{a, b: }", json!({"a": null, "b": null})),
            ("\n  - a\n  -", json!(["a", null])),
        ] {
            let source = format!("key: {written}\n");
            assert_eq!(json_of(&source), json!({"key": expected}), "{source}");
        }
    }

    #[test]
    fn keys_are_always_text() {
        assert_eq!(
            json_of("on: a\n1: b\ne f: c\n'q': d\n"),
            json!({"on": "a", "1": "b", "e f": "c", "q": "d"})
        );
    }

    #[test]
    fn a_number_keeps_the_text_that_it_was_written_as() {
        for written in ["1.10", "007", "1e3", "0x1f"] {
            let entries = entries_of(&format!("key: {written}\n"));
            assert_eq!(entries[0].1.as_text(), Some(written));
        }
    }

    #[test]
    fn aliases_are_expanded_and_a_maps_own_keys_override_merged_ones() {
        let value = json_of("base: &x {a: 1, b: 2}\ncopy: *x\nmerged: {<<: *x, a: 3}\n");
        assert_eq!(value["copy"], json!({"a": 1, "b": 2}));
        assert_eq!(value["merged"], json!({"a": 3, "b": 2}));
    }

    #[test]
    fn a_span_covers_its_value_and_a_missing_value_points_at_its_key() {
        let source = "한: text\nempty:\nmap:\n  first: 1\n";
        let spanned: Vec<&str> = entries_of(source)
            .iter()
            .map(|(_, node)| &source[node.span.start..node.span.end])
            .collect();
        assert_eq!(spanned, ["text", "empty", "first"]);
    }

    #[test]
    fn mistakes_get_the_code_for_their_cause() {
        let deeply_nested = format!("a: {}{}", "[".repeat(500), "]".repeat(500));
        for (source, code) in [
            ("a: 1\na: 2\n", DiagnosticCode::RepeatedKey),
            ("a: {b: 1, b: 2}\n", DiagnosticCode::RepeatedKey),
            ("run: ! grep TODO\n", DiagnosticCode::Syntax),
            ("a: *unknown\n", DiagnosticCode::Syntax),
            ("a: 1\n---\nb: 2\n", DiagnosticCode::Syntax),
            (&deeply_nested, DiagnosticCode::TooLarge),
        ] {
            let diagnostic = parse(source).unwrap_err();
            assert_eq!(diagnostic.code, code, "{source}");
            assert!(!diagnostic.message.contains("at line"), "{source}");
        }
    }
}
