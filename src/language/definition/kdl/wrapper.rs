//! Wraps a file in one outer KDL node, and maps positions back to the file.
//!
//! The `kdl` crate's parser for documents recurses once for each byte that it cannot read, which
//! can overflow the stack. A file is therefore parsed as the children of a single node.

use crate::language::definition::span::Span;

const OPENING: &str = "file {\n";

pub(super) fn wrap(source: &str) -> String {
    format!("{OPENING}{source}\n}}")
}

/// Converts a position in the wrapped text to a span in the file.
pub(super) fn file_span(offset: usize, length: usize) -> Span {
    Span::new(offset.saturating_sub(OPENING.len()), length)
}

/// Converts the position of an error in the wrapped text to a span in the file.
pub(super) fn error_span(offset: usize, length: usize) -> Span {
    if offset < OPENING.len() {
        // Some errors cover all that was read before them. The mistake is then at their end.
        file_span(offset + length, 1)
    } else {
        file_span(offset, length)
    }
}
