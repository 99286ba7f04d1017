//! Finds where a key or an item of a test file was written, for diagnostics to point at.

use crate::language::definition::{Node, NodeValue, Span};

/// A key or a list item in a test file, reached step by step from the top.
///
/// A step to something that is not there keeps the span of the last thing that was.
#[derive(Clone, Copy)]
pub(super) struct FilePosition<'a> {
    source: &'a str,
    /// The value at this position, if there is one.
    node: Option<&'a Node>,
    pub span: Span,
}

impl<'a> FilePosition<'a> {
    pub fn top(root: &'a Node, source: &'a str) -> Self {
        Self {
            source,
            node: Some(root),
            span: root.span,
        }
    }

    /// Returns the position of a key in the map at this position.
    pub fn key(self, name: &str) -> Self {
        if let Some(node) = self.node
            && let NodeValue::Map(entries) = &node.value
            && let Some((key, value)) = entries.iter().find(|(key, _)| key.value == name)
        {
            return self.move_to(value, key.span);
        }
        Self { node: None, ..self }
    }

    /// Returns the position of an item in the list at this position.
    pub fn item(self, index: usize) -> Self {
        if let Some(node) = self.node
            && let NodeValue::List(items) = &node.value
            && let Some(item) = items.get(index)
        {
            return self.move_to(item, item.span);
        }
        Self { node: None, ..self }
    }

    /// Returns the span of the first `word` in the file that is at or after this position.
    pub fn span_of_next(self, word: &str) -> Span {
        let rest_of_file = Span {
            start: self.span.start,
            end: self.source.len(),
        };
        rest_of_file.narrow_to(self.source, word)
    }

    fn move_to(self, node: &'a Node, span: Span) -> Self {
        Self {
            source: self.source,
            node: Some(node),
            span,
        }
    }
}
