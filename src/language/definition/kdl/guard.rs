//! Protects the `kdl` crate from text that would crash or hang it.
//!
//! The crate recurses without limit on nested blocks and block comments, and it backtracks
//! exponentially on `/-` ("slashdash") comments. This pass refuses or removes those first.

use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::span::Span;
use crate::util::limits;

const MAX_SLASHDASH_DEPTH: usize = 4;

/// A `{` whose `}` has not been reached yet.
struct OpenBlock {
    offset: usize,
    /// The number of `/-` comments that the block is inside.
    slashdash_depth: usize,
}

/// Returns `source` with its block comments replaced by spaces, so that every offset is unchanged.
pub(super) fn make_safe(source: &str) -> Result<String, Diagnostic> {
    let mut safe = source.as_bytes().to_vec();
    let mut open_blocks: Vec<OpenBlock> = Vec::new();
    let mut follows_slashdash = false;
    let mut offset = 0;
    while offset < source.len() {
        let rest = &source.as_bytes()[offset..];
        let slashdash_depth = open_blocks.last().map_or(0, |block| block.slashdash_depth);
        let length = match rest {
            [b'/', b'/', ..] => source[offset..].find(is_newline).unwrap_or(rest.len()),
            [b'/', b'*', ..] => {
                let length = comment_length(rest).ok_or_else(|| unclosed(offset, "comment"))?;
                safe[offset..offset + length].fill(b' ');
                length
            }
            [b'/', b'-', ..] => {
                let commented = source[offset + 2..].trim_start();
                if commented.starts_with("/-") || slashdash_depth >= MAX_SLASHDASH_DEPTH {
                    return Err(too_deep(offset, "`/-` comments are nested too deeply"));
                }
                follows_slashdash = true;
                rest.len() - commented.len()
            }
            [b'"' | b'#', ..] => string_length(rest).ok_or_else(|| unclosed(offset, "string"))?,
            [b'{', ..] => {
                if open_blocks.len() >= limits::NESTING_DEPTH {
                    let message =
                        format!("blocks are nested more than {} deep", limits::NESTING_DEPTH);
                    return Err(too_deep(offset, &message));
                }
                open_blocks.push(OpenBlock {
                    offset,
                    slashdash_depth: slashdash_depth + usize::from(follows_slashdash),
                });
                follows_slashdash = false;
                1
            }
            [b'}', ..] => {
                open_blocks.pop().ok_or_else(|| unmatched_brace(offset))?;
                1
            }
            [b'\n' | b';', ..] => {
                follows_slashdash = false;
                1
            }
            _ => 1,
        };
        offset += length;
    }
    match open_blocks.last() {
        Some(block) => Err(unclosed(block.offset, "block")),
        None => Ok(String::from_utf8_lossy(&safe).into_owned()),
    }
}

fn too_deep(offset: usize, message: &str) -> Diagnostic {
    Diagnostic::new(
        DiagnosticCode::TooLarge,
        Span::new(offset, 1),
        message,
        "flatten this part",
    )
}

fn unclosed(offset: usize, what: &str) -> Diagnostic {
    Diagnostic::new(
        DiagnosticCode::Syntax,
        Span::new(offset, 1),
        format!("this {what} is never closed"),
        "close it",
    )
}

fn unmatched_brace(offset: usize) -> Diagnostic {
    Diagnostic::new(
        DiagnosticCode::Syntax,
        Span::new(offset, 1),
        "this `}` closes nothing",
        "remove it",
    )
}

fn is_newline(character: char) -> bool {
    matches!(
        character,
        '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}'
    )
}

/// Returns the length of the block comment that `text` starts with, or `None` if it is not closed.
fn comment_length(text: &[u8]) -> Option<usize> {
    let mut depth = 1;
    let mut length = 2;
    while depth > 0 {
        match text.get(length..length + 2)? {
            b"/*" => {
                depth += 1;
                length += 2;
            }
            b"*/" => {
                depth -= 1;
                length += 2;
            }
            _ => length += 1,
        }
    }
    Some(length)
}

/// Returns the length of the string that `text` starts with, or `None` if it is not closed.
///
/// If `text` starts with a keyword such as `#true`, it returns the length of the `#`.
fn string_length(text: &[u8]) -> Option<usize> {
    let hashes = text.iter().take_while(|byte| **byte == b'#').count();
    let quotes = match &text[hashes..] {
        [b'"', b'"', b'"', ..] => 3,
        [b'"', ..] => 1,
        _ => return Some(hashes),
    };
    let is_raw = hashes > 0;
    let is_single_line = quotes == 1;
    let closing = ["\"".repeat(quotes), "#".repeat(hashes)].concat();
    let mut length = hashes + quotes;
    loop {
        let rest = text.get(length..)?;
        if rest.starts_with(closing.as_bytes()) {
            return Some(length + closing.len());
        }
        length += match rest.first()? {
            b'\\' if !is_raw => escape_length(rest)?,
            b'\n' if is_single_line => return None,
            _ => 1,
        };
    }
}

/// Returns the length of the escape that `text` starts with. A backslash before white space
/// escapes all of that white space, including line breaks.
fn escape_length(text: &[u8]) -> Option<usize> {
    let escaped = text.get(1..).filter(|escaped| !escaped.is_empty())?;
    let white_space = escaped.len() - escaped.trim_ascii_start().len();
    Some(1 + white_space.max(1))
}
