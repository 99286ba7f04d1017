//! Reading a map key by key, so that whatever is left over is known to be a mistake.

use std::collections::HashSet;

use crate::language::definition::{
    Diagnostic, DiagnosticCode, Entries, Name, Node, NodeValue, ValueType,
};
use crate::util::text;

/// Collects every problem instead of stopping at the first.
#[derive(Default)]
pub struct Reader {
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Fields {
    entries: Entries,
    known: Vec<&'static str>,
}

/// What other tools call our keys.
const SYNONYMS: [(&str, &str); 5] = [
    ("states", "steps stages jobs nodes"),
    ("name", "id"),
    ("max", "retries max_attempts attempts"),
    ("if", "when condition"),
    ("requires", "needs depends_on"),
];

fn meant<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let is_synonym = |key: &&str| {
        SYNONYMS
            .iter()
            .any(|(ours, theirs)| ours == key && theirs.split(' ').any(|other| other == word))
    };
    known
        .iter()
        .copied()
        .find(is_synonym)
        .or_else(|| text::nearest(word, known.iter().copied()))
}

impl Fields {
    /// A key that is present without a value counts as absent.
    pub fn take(&mut self, key: &'static str) -> Option<Node> {
        self.known.push(key);
        let index = self
            .entries
            .iter()
            .position(|(name, _)| name.value == key)?;
        Some(self.entries.remove(index).1).filter(|node| !node.is_null())
    }

    /// Some other key is there in its place, and will be reported.
    pub fn has_misnamed(&self, key: &str) -> bool {
        self.keys().any(|name| meant(&name.value, &[key]).is_some())
    }

    pub fn keys(&self) -> impl Iterator<Item = &Name> {
        self.entries.iter().map(|(name, _)| name)
    }
}

impl Reader {
    pub fn report(
        &mut self,
        code: DiagnosticCode,
        span: crate::language::definition::Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.diagnostics
            .push(Diagnostic::new(code, span, message, hint));
    }

    pub fn entries(&mut self, node: Option<Node>, what: &str) -> Entries {
        let Some(node) = node.filter(|node| !node.is_null()) else {
            return Entries::new();
        };
        let NodeValue::Map(mut entries) = node.value else {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("{what} must be a map"),
                "write `key: value` pairs here, or in KDL `key=value`",
            );
            return Entries::new();
        };
        let mut seen = HashSet::new();
        entries.retain(|(key, _)| {
            let is_new = seen.insert(key.value.clone());
            if !is_new {
                self.report(
                    DiagnosticCode::RepeatedKey,
                    key.span,
                    format!("the key `{}` is repeated", key.value),
                    "keep one of them",
                );
            }
            is_new
        });
        entries
    }

    pub fn fields(&mut self, node: Option<Node>, what: &str) -> Fields {
        Fields {
            entries: self.entries(node, what),
            known: Vec::new(),
        }
    }

    pub fn finish(&mut self, fields: Fields, what: &str) {
        for key in fields.keys() {
            let hint = text::suggest(
                meant(&key.value, &fields.known).unwrap_or(&key.value),
                fields.known.iter().copied(),
            );
            self.report(
                DiagnosticCode::UnknownKey,
                key.span,
                format!("{what} has no key `{}`", key.value),
                hint,
            );
        }
    }

    /// A single value as text, whatever it looks like: `run: true` is a command.
    pub fn text(&mut self, node: &Node, what: &str) -> Name {
        if node.as_text().is_none() {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("{what} must be text"),
                "write one value here, in quotes if it holds `: ` or starts with `[` or `{`",
            );
        }
        Name::new(node.as_text().unwrap_or_default().to_owned(), node.span)
    }

    pub fn text_node(&mut self, node: &Node, what: &str) -> Node {
        Node::new(NodeValue::Text(self.text(node, what).value), node.span)
    }

    pub fn identifier(&mut self, name: &Name, what: &str) {
        if !text::is_identifier(&name.value) {
            let hint = "use letters, digits and `_`, and start with a letter, so that templates can refer to it";
            self.report(
                DiagnosticCode::BadName,
                name.span,
                format!("`{}` cannot name {what}", name.value),
                hint,
            );
        }
    }

    /// A template is checked when it is rendered; anything else is checked now.
    pub fn typed(&mut self, node: Node, value_type: ValueType, what: &str) -> Node {
        if let Some(Err(message)) = node.literal().map(|value| value_type.coerce(value)) {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("{what}: {message}"),
                format!("write {}, or a template that gives one", value_type.noun()),
            );
        }
        match (value_type, node.as_text()) {
            (ValueType::String, Some(_)) => self.text_node(&node, what),
            _ => node,
        }
    }

    pub fn take_typed(
        &mut self,
        fields: &mut Fields,
        key: &'static str,
        value_type: ValueType,
    ) -> Option<Node> {
        fields
            .take(key)
            .map(|node| self.typed(node, value_type, &format!("`{key}`")))
    }

    pub fn take_count(&mut self, fields: &mut Fields, key: &'static str) -> Option<Node> {
        let node = self.take_typed(fields, key, ValueType::Int)?;
        if node
            .literal()
            .and_then(|value| ValueType::Int.coerce(value).ok()?.as_i64())
            .is_some_and(|count| count < 1)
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

    pub fn take_one_of(
        &mut self,
        fields: &mut Fields,
        key: &'static str,
        words: [&str; 2],
    ) -> Option<Node> {
        let node = self.take_typed(fields, key, ValueType::String)?;
        if let Some(word) = node
            .literal()
            .as_ref()
            .and_then(|value| value.as_str())
            .filter(|word| !words.contains(word))
        {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{key}` cannot be `{word}`"),
                text::suggest(word, words),
            );
        }
        Some(node)
    }

    /// Whether a key that cannot be a template is the second of its two words.
    pub fn says(&mut self, fields: &mut Fields, key: &'static str, words: [&str; 2]) -> bool {
        let Some(node) = self.take_one_of(fields, key, words) else {
            return false;
        };
        if node.literal().is_none() {
            self.report(
                DiagnosticCode::BadValue,
                node.span,
                format!("`{key}` cannot be a template"),
                format!("write {}", words.join(" or ")),
            );
        }
        node.as_text() == Some(words[1])
    }

    pub fn take_globs(&mut self, fields: &mut Fields, key: &'static str) -> Option<Node> {
        let node = fields.take(key)?;
        let globs: Vec<Node> = node
            .items()
            .iter()
            .map(|item| self.text_node(item, "a glob"))
            .collect();
        for glob in &globs {
            if let Some(Err(problem)) = glob
                .literal()
                .map(|value| crate::util::globs::Globs::new(value.as_str()))
            {
                self.report(
                    DiagnosticCode::BadValue,
                    glob.span,
                    problem.message,
                    "write globs as in .gitignore",
                );
            }
        }
        Some(Node::new(NodeValue::List(globs), node.span))
    }

    pub fn value_type(&mut self, node: &Node) -> ValueType {
        let name = self.text(node, "a type");
        name.value.parse().unwrap_or_else(|_| {
            let hint = text::suggest(
                &name.value,
                <ValueType as strum::VariantNames>::VARIANTS.iter().copied(),
            );
            self.report(
                DiagnosticCode::BadValue,
                name.span,
                format!("`{}` is not a type", name.value),
                hint,
            );
            ValueType::String
        })
    }
}
