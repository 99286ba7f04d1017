//! The tree that both YAML and KDL are read into.

use crate::util::json::Json;

/// Bytes of a source file. Spans never make two models differ.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, length: usize) -> Self {
        Self {
            start,
            end: start + length,
        }
    }

    /// The first place within this span where `words` stand on their own, or else the whole span.
    pub fn narrow(self, source: &str, words: &str) -> Self {
        let within = source.get(self.start..self.end).unwrap_or_default();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let stands_alone = |at: &usize| {
            !within[..*at].ends_with(|c| is_word(c) || c == '.')
                && !within[at + words.len()..].starts_with(is_word)
        };
        let places: Vec<usize> = within
            .match_indices(words)
            .map(|(at, _)| at)
            .filter(stands_alone)
            .collect();
        // A name in a prompt's prose is not the one that a template reads.
        let tags = crate::language::template::tags(within);
        let place = places
            .iter()
            .find(|at| tags.iter().any(|tag| tag.contains(at)))
            .or(places.first());
        place.map_or(self, |at| Self::new(self.start + at, words.len()))
    }
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

pub type Name = Spanned<String>;
pub type Node = Spanned<NodeValue>;
pub type Entries = Vec<(Name, Node)>;

#[derive(Debug, Clone, PartialEq)]
pub enum NodeValue {
    /// Null, a boolean or a number, with the text it was written as: `1.10` is not `1.1` in a command.
    Scalar {
        value: Json,
        written: String,
    },
    /// A string, and so a template.
    Text(String),
    List(Vec<Node>),
    Map(Entries),
}

impl Node {
    pub fn null(span: Span) -> Self {
        Self::new(
            NodeValue::Scalar {
                value: Json::Null,
                written: String::new(),
            },
            span,
        )
    }

    pub fn is_null(&self) -> bool {
        matches!(
            &self.value,
            NodeValue::Scalar {
                value: Json::Null,
                ..
            }
        )
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            NodeValue::Scalar {
                value: Json::Null, ..
            }
            | NodeValue::List(_)
            | NodeValue::Map(_) => None,
            NodeValue::Scalar { written: text, .. } | NodeValue::Text(text) => Some(text),
        }
    }

    /// A single value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            NodeValue::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Every string at or under this node.
    pub fn texts(&self) -> Vec<Spanned<&str>> {
        match &self.value {
            NodeValue::Scalar { .. } => Vec::new(),
            NodeValue::Text(text) => vec![Spanned::new(text, self.span)],
            NodeValue::List(items) => items.iter().flat_map(Node::texts).collect(),
            NodeValue::Map(entries) => entries.iter().flat_map(|(_, node)| node.texts()).collect(),
        }
    }

    /// The value, unless it depends on a template.
    pub fn literal(&self) -> Option<Json> {
        let has_template = self
            .texts()
            .iter()
            .any(|text| crate::language::template::is_template(text.value));
        (!has_template).then(|| self.to_json())
    }

    /// The value with templates left as text.
    pub fn to_json(&self) -> Json {
        self.map_texts(&mut |text| Ok::<_, std::convert::Infallible>(text.into()))
            .unwrap_or_default()
    }

    pub fn map_texts<E>(
        &self,
        convert: &mut impl FnMut(&str) -> Result<Json, E>,
    ) -> Result<Json, E> {
        Ok(match &self.value {
            NodeValue::Scalar { value, .. } => value.clone(),
            NodeValue::Text(text) => convert(text)?,
            NodeValue::List(items) => Json::Array(
                items
                    .iter()
                    .map(|item| item.map_texts(convert))
                    .collect::<Result<_, _>>()?,
            ),
            NodeValue::Map(entries) => Json::Object(
                entries
                    .iter()
                    .map(|(key, node)| Ok((key.value.clone(), node.map_texts(convert)?)))
                    .collect::<Result<_, _>>()?,
            ),
        })
    }

    /// A listed number that would not read back as it was written, such as the version `3.10`, becomes text.
    pub fn with_numbers_as_written(&self) -> Self {
        match &self.value {
            NodeValue::Scalar { value, written }
                if value.is_f64() && crate::util::json::to_text(value) != *written =>
            {
                Self::new(NodeValue::Text(written.clone()), self.span)
            }
            NodeValue::List(items) => Self::new(
                NodeValue::List(items.iter().map(Self::with_numbers_as_written).collect()),
                self.span,
            ),
            _ => self.clone(),
        }
    }

    pub fn depth(&self) -> usize {
        match &self.value {
            NodeValue::List(items) => 1 + items.iter().map(Node::depth).max().unwrap_or(0),
            NodeValue::Map(entries) => {
                1 + entries
                    .iter()
                    .map(|(_, node)| node.depth())
                    .max()
                    .unwrap_or(0)
            }
            _ => 0,
        }
    }
}
