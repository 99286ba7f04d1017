//! Positions in a source file.

use crate::language::template;

/// A range of bytes in a source file.
///
/// All spans compare as equal, so two models that differ only in where things were written are
/// equal too.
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

    /// Returns the first place in this span where `words` appear and are not part of a longer name.
    /// If there is no such place, it returns the whole span.
    pub fn narrow_to(self, source: &str, words: &str) -> Self {
        let text = source.get(self.start..self.end).unwrap_or_default();
        let is_name_character = |c: char| c.is_alphanumeric() || c == '_';
        let stands_alone = |&offset: &usize| {
            !text[..offset].ends_with(|c| is_name_character(c) || c == '.')
                && !text[offset + words.len()..].starts_with(is_name_character)
        };
        let offsets: Vec<usize> = text
            .match_indices(words)
            .map(|(offset, _)| offset)
            .filter(stands_alone)
            .collect();
        // A prompt may also use the name in its prose, so a match inside a template tag wins.
        let tags = template::tags(text);
        let in_tag = offsets
            .iter()
            .find(|offset| tags.iter().any(|tag| tag.contains(offset)));
        match in_tag.or(offsets.first()) {
            Some(offset) => Self::new(self.start + offset, words.len()),
            None => self,
        }
    }

    /// Returns the number of the line where the span starts, counting from 1.
    pub fn line_number(self, source: &str) -> usize {
        source[..self.visible_start(source)].matches('\n').count() + 1
    }

    /// Returns the start, moved back if it is inside a character or after the last visible one.
    pub(super) fn visible_start(self, source: &str) -> usize {
        source.floor_char_boundary(self.start.min(source.trim_end().len()))
    }
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A value, and where it was written.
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

/// Returns the offset of the start of the line that holds `offset`, or 0 if `offset` is not valid.
pub(super) fn line_start(source: &str, offset: usize) -> usize {
    let before = source.get(..offset).unwrap_or_default();
    before.rfind('\n').map_or(0, |newline| newline + 1)
}
