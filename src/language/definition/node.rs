//! The tree of values that both YAML and KDL are read into.

use std::convert::Infallible;

use super::span::{Span, Spanned};
use crate::language::template;
use crate::util::json::{self, Json, JsonMap};

/// A string that is not a template, such as a key, a name or a guard, and where it was written.
pub type SpannedString = Spanned<String>;

/// A value in a source file, and where it was written.
pub type Node = Spanned<NodeValue>;

/// The keys and values of a map, in the order in which they were written.
pub type MapEntries = Vec<(SpannedString, Node)>;

/// The contents of a [`Node`].
#[derive(Debug, Clone, PartialEq)]
pub enum NodeValue {
    /// Null, a boolean or a number.
    Scalar {
        value: Json,
        /// The text in the file. It is kept because `1.10` and `1.1` differ in a command.
        written: String,
    },
    /// A string, which may be a template.
    Text(String),
    List(Vec<Node>),
    Map(MapEntries),
}

impl Node {
    pub fn null(span: Span) -> Self {
        let null = NodeValue::Scalar {
            value: Json::Null,
            written: String::new(),
        };
        Self::new(null, span)
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, NodeValue::Scalar { value, .. } if value.is_null())
    }

    /// Returns a string, or a number or boolean as it was written.
    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            NodeValue::Text(text) => Some(text),
            NodeValue::Scalar { value, written } if !value.is_null() => Some(written),
            _ => None,
        }
    }

    /// Returns the items of a list. Null counts as an empty list, and any other value as a list of
    /// one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            NodeValue::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Returns every string value at or under this node.
    pub fn texts(&self) -> Vec<Spanned<&str>> {
        match &self.value {
            NodeValue::Scalar { .. } => Vec::new(),
            NodeValue::Text(text) => vec![Spanned::new(text, self.span)],
            NodeValue::List(items) => items.iter().flat_map(Node::texts).collect(),
            NodeValue::Map(entries) => entry_values(entries).flat_map(Node::texts).collect(),
        }
    }

    /// Returns the value if it is known before the run, which is when it holds no template.
    pub fn literal_value(&self) -> Option<Json> {
        let texts = self.texts();
        let has_template = texts.iter().any(|text| template::is_template(text.value));
        (!has_template).then(|| self.to_json())
    }

    /// Returns the value as JSON, with its templates left as text.
    pub fn to_json(&self) -> Json {
        let Ok(value) = self.map_texts::<Infallible>(&mut |text| Ok(text.into()));
        value
    }

    /// Returns the value as JSON, with each string value replaced by what `convert` makes of it.
    pub fn map_texts<E>(
        &self,
        convert: &mut impl FnMut(&str) -> Result<Json, E>,
    ) -> Result<Json, E> {
        match &self.value {
            NodeValue::Scalar { value, .. } => Ok(value.clone()),
            NodeValue::Text(text) => convert(text),
            NodeValue::List(items) => items.iter().map(|item| item.map_texts(convert)).collect(),
            NodeValue::Map(entries) => {
                let mut map = JsonMap::new();
                for (key, node) in entries {
                    map.insert(key.value.clone(), node.map_texts(convert)?);
                }
                Ok(map.into())
            }
        }
    }

    /// Returns a copy in which a number that would not print as it was written, such as the version
    /// `3.10`, is text. This reaches into lists, but not into maps.
    pub fn with_numbers_as_written(&self) -> Self {
        let value = match &self.value {
            NodeValue::Scalar { value, written }
                if value.is_f64() && json::to_text(value) != *written =>
            {
                NodeValue::Text(written.clone())
            }
            NodeValue::List(items) => {
                NodeValue::List(items.iter().map(Self::with_numbers_as_written).collect())
            }
            other => other.clone(),
        };
        Self::new(value, self.span)
    }

    /// Returns how deeply lists and maps are nested. A single value has the depth 0.
    pub fn depth(&self) -> usize {
        let deepest_child = match &self.value {
            NodeValue::List(items) => items.iter().map(Node::depth).max(),
            NodeValue::Map(entries) => entry_values(entries).map(Node::depth).max(),
            NodeValue::Scalar { .. } | NodeValue::Text(_) => return 0,
        };
        1 + deepest_child.unwrap_or(0)
    }
}

/// Returns the values of a map without their keys.
pub(super) fn entry_values(entries: &MapEntries) -> impl Iterator<Item = &Node> {
    entries.iter().map(|(_, node)| node)
}
