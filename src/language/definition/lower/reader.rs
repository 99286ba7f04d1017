//! Reads maps, names and typed values, which every part of a workflow is made of.

use std::collections::HashSet;

use strum::VariantNames;

use super::fields::MapFields;
use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::node::{MapEntries, Node, NodeValue, SpannedString};
use crate::language::definition::span::{Span, Spanned};
use crate::language::definition::value_type::ValueType;
use crate::util::globs::Globs;
use crate::util::json::Json;
use crate::util::text;

/// Reads nodes, and collects a diagnostic for every mistake instead of stopping at the first.
///
/// After a mistake, a method returns a harmless value, such as an empty string, so that reading
/// can go on. A parameter called `what` is the phrase that messages use for the value.
#[derive(Default)]
pub(super) struct NodeReader {
    pub diagnostics: Vec<Diagnostic>,
}

impl NodeReader {
    pub fn report(
        &mut self,
        code: DiagnosticCode,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.diagnostics
            .push(Diagnostic::new(code, span, message, hint));
    }

    /// Reads a map whose keys are chosen by the user. An absent map is empty.
    pub fn read_entries(&mut self, node: Option<Node>, what: &str) -> MapEntries {
        let Some(node) = node.filter(|node| !node.is_null()) else {
            return MapEntries::new();
        };
        let NodeValue::Map(entries) = node.value else {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("{what} must be a map"),
                "write `key: value` pairs here",
            );
            return MapEntries::new();
        };
        let mut seen = HashSet::new();
        let mut unique = MapEntries::with_capacity(entries.len());
        for (key, value) in entries {
            if seen.insert(key.value.clone()) {
                unique.push((key, value));
            } else {
                self.report(
                    DiagnosticCode::RepeatedKey,
                    key.span,
                    format!("the key `{}` is repeated", key.value),
                    "keep one of them",
                );
            }
        }
        unique
    }

    /// Starts to read a map whose keys are fixed by the language. An absent map is empty.
    pub fn read_fields(&mut self, node: Option<Node>, what: &str) -> MapFields {
        MapFields::new(self.read_entries(node, what))
    }

    /// Finishes reading a map, and reports each key that was not taken from it.
    pub fn report_unknown_keys(&mut self, fields: MapFields, what: &str) {
        for key in fields.remaining_keys() {
            self.report(
                DiagnosticCode::UnknownKey,
                key.span,
                format!("{what} has no key `{}`", key.value),
                fields.unknown_key_hint(&key.value),
            );
        }
    }

    /// Reads a single value as text, whatever it looks like: `run: true` is the command `true`.
    pub fn read_text(&mut self, node: &Node, what: &str) -> SpannedString {
        let text = node.as_text();
        if text.is_none() {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("{what} must be text"),
                "write one value here, in quotes if it holds `: ` or starts with `[` or `{`",
            );
        }
        SpannedString::new(text.unwrap_or_default().to_owned(), node.span)
    }

    /// Reads a single value as text that may be a template.
    pub fn read_template(&mut self, node: &Node, what: &str) -> Node {
        Node::new(NodeValue::Text(self.read_text(node, what).value), node.span)
    }

    /// Reads a list of texts. A single value counts as a list of one.
    pub fn read_texts(&mut self, node: Option<Node>, what_each: &str) -> Vec<SpannedString> {
        node.iter()
            .flat_map(Node::items)
            .map(|item| self.read_text(item, what_each))
            .collect()
    }

    /// Reads a map whose values are texts that may be templates.
    pub fn read_template_entries(&mut self, node: Option<Node>, what: &str) -> MapEntries {
        self.read_entries(node, what)
            .into_iter()
            .map(|(key, node)| (key, self.read_template(&node, "this value")))
            .collect()
    }

    /// Reads the name of a type, such as `int`.
    pub fn read_value_type(&mut self, node: &Node) -> ValueType {
        let name = self.read_text(node, "a type");
        if let Ok(value_type) = name.value.parse() {
            return value_type;
        }
        self.report(
            DiagnosticCode::BadValue,
            name.span,
            format!("`{}` is not a type", name.value),
            text::suggest(&name.value, ValueType::VARIANTS.iter().copied()),
        );
        ValueType::String
    }

    pub fn check_identifier(&mut self, name: &SpannedString, what: &str) {
        if !text::is_identifier(&name.value) {
            self.report(
                DiagnosticCode::BadName,
                name.span,
                format!("`{}` cannot name {what}", name.value),
                "use letters, digits and `_`, and start with a letter, \
                 so that templates can refer to it",
            );
        }
    }

    pub fn take_text(
        &mut self,
        fields: &mut MapFields,
        key: &'static str,
    ) -> Option<SpannedString> {
        let node = fields.take(key)?;
        Some(self.read_text(&node, &format!("`{key}`")))
    }

    /// Takes a value of the given type. A literal is checked now, and a template when it is
    /// rendered.
    pub fn take_typed(
        &mut self,
        fields: &mut MapFields,
        key: &'static str,
        value_type: ValueType,
    ) -> Option<Node> {
        let node = fields.take(key)?;
        if let Some(value) = node.literal_value()
            && let Err(message) = value_type.coerce(value)
        {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{key}`: {message}"),
                format!(
                    "write {}, or a template that gives one",
                    value_type.description()
                ),
            );
        }
        if value_type == ValueType::String
            && let Some(text) = node.as_text()
        {
            return Some(Node::new(NodeValue::Text(text.to_owned()), node.span));
        }
        Some(node)
    }

    /// Takes a whole number that is at least 1, or a template.
    pub fn take_count(&mut self, fields: &mut MapFields, key: &'static str) -> Option<Node> {
        let node = self.take_typed(fields, key, ValueType::Int)?;
        if let Some(value) = node.literal_value()
            && let Ok(count) = ValueType::Int.coerce(value)
            && count.as_i64().is_some_and(|count| count < 1)
        {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{key}` must be at least 1"),
                format!("raise it, or remove `{key}`"),
            );
        }
        Some(node)
    }

    /// Takes one of two words, or a template.
    pub fn take_one_of(
        &mut self,
        fields: &mut MapFields,
        key: &'static str,
        words: [&str; 2],
    ) -> Option<Node> {
        let node = self.take_typed(fields, key, ValueType::String)?;
        if let Some(Json::String(word)) = node.literal_value()
            && !words.contains(&word.as_str())
        {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{key}` cannot be `{word}`"),
                text::suggest(&word, words),
            );
        }
        Some(node)
    }

    /// Takes one of two words, which cannot be a template. Returns `None` if the key is absent or
    /// has some other value.
    pub fn take_keyword(
        &mut self,
        fields: &mut MapFields,
        key: &'static str,
        words: [&'static str; 2],
    ) -> Option<&'static str> {
        Some(self.take_spanned_keyword(fields, key, words)?.value)
    }

    /// Does the same as [`Self::take_keyword`], and also returns where the word is.
    pub fn take_spanned_keyword(
        &mut self,
        fields: &mut MapFields,
        key: &'static str,
        words: [&'static str; 2],
    ) -> Option<Spanned<&'static str>> {
        let node = self.take_one_of(fields, key, words)?;
        if node.literal_value().is_none() {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{key}` cannot be a template"),
                format!("write {}", words.join(" or ")),
            );
        }
        let word = words.into_iter().find(|word| node.as_text() == Some(word));
        word.map(|word| Spanned::new(word, node.span))
    }

    /// Reads a map that may have any of `keys`, each with a value of its own type.
    pub fn read_settings(
        &mut self,
        node: Option<Node>,
        what: &str,
        keys: &[(&'static str, ValueType)],
    ) -> MapEntries {
        let mut fields = self.read_fields(node, what);
        let mut settings = MapEntries::new();
        for &(key, value_type) in keys {
            if let Some(value) = self.take_typed(&mut fields, key, value_type) {
                settings.push((SpannedString::new(key.to_owned(), value.span), value));
            }
        }
        self.report_unknown_keys(fields, what);
        settings
    }

    /// Takes one glob or a list of them, and returns a list.
    pub fn take_globs(&mut self, fields: &mut MapFields, key: &'static str) -> Option<Node> {
        let node = fields.take(key)?;
        let globs: Vec<Node> = node
            .items()
            .iter()
            .map(|item| self.read_template(item, "a glob"))
            .collect();
        for glob in &globs {
            if let Some(pattern) = glob.literal_value()
                && let Err(error) = Globs::new(pattern.as_str())
            {
                self.report(
                    DiagnosticCode::BadValue,
                    glob.span,
                    error.message,
                    "write globs as in .gitignore",
                );
            }
        }
        Some(Node::new(NodeValue::List(globs), node.span))
    }
}
