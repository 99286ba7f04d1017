//! The kdl crate recurses without limit on nesting and block comments, and backtracks exponentially on `/-`.
//! This pass refuses or removes those first, keeping every byte offset.

use super::diagnostic::{Diagnostic, DiagnosticCode};
use super::node::Span;
use crate::util::limits;

const SLASHDASH_NESTING: usize = 4;

pub fn make_safe(source: &str) -> Result<String, Diagnostic> {
    let mut bytes = source.as_bytes().to_vec();
    let too_deep = |at: usize, what: String| {
        Diagnostic::new(
            DiagnosticCode::TooLarge,
            Span::new(at, 1),
            what,
            "flatten this part",
        )
    };
    let unclosed = |at: usize, what: &str| {
        Diagnostic::new(
            DiagnosticCode::Syntax,
            Span::new(at, 1),
            format!("this {what} is never closed"),
            "close it",
        )
    };
    // For each open block: where it starts, and the `/-` marks in force there.
    let mut blocks: Vec<(usize, usize)> = Vec::new();
    let (mut at, mut slashdashes) = (0, 0);
    while at < bytes.len() {
        let rest = &source.as_bytes()[at..];
        let inherited = blocks.last().map_or(0, |(_, marks)| *marks);
        at += match rest {
            [b'/', b'/', ..] => source[at..].find(is_newline).unwrap_or(rest.len()),
            [b'/', b'*', ..] => {
                let length = comment_length(rest).ok_or_else(|| unclosed(at, "comment"))?;
                bytes[at..at + length].fill(b' ');
                length
            }
            [b'/', b'-', ..] => {
                let is_doubled = source[at + 2..].trim_start().starts_with("/-");
                if is_doubled || inherited >= SLASHDASH_NESTING {
                    return Err(too_deep(at, "`/-` comments are nested too deeply".into()));
                }
                slashdashes = 1;
                source.len() - at - source[at + 2..].trim_start().len()
            }
            [b'"' | b'#', ..] => string_length(rest).ok_or_else(|| unclosed(at, "string"))?,
            [b'{', ..] if blocks.len() >= limits::NESTING => {
                return Err(too_deep(
                    at,
                    format!("blocks are nested more than {} deep", limits::NESTING),
                ));
            }
            [b'{', ..] => {
                blocks.push((at, inherited + std::mem::take(&mut slashdashes)));
                1
            }
            [b'}', ..] if blocks.pop().is_none() => {
                return Err(Diagnostic::new(
                    DiagnosticCode::Syntax,
                    Span::new(at, 1),
                    "this `}` closes nothing",
                    "remove it",
                ));
            }
            [b'\n' | b';', ..] => {
                slashdashes = 0;
                1
            }
            _ => 1,
        };
    }
    match blocks.pop() {
        Some((start, _)) => Err(unclosed(start, "block")),
        None => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

fn is_newline(character: char) -> bool {
    matches!(
        character,
        '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}'
    )
}

fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length of the string that `text` starts with, or of the `#` that starts a keyword.
fn string_length(text: &[u8]) -> Option<usize> {
    let hashes = text.iter().take_while(|byte| **byte == b'#').count();
    let quotes = match &text[hashes..] {
        [b'"', b'"', b'"', ..] => 3,
        [b'"', ..] => 1,
        _ => return Some(hashes),
    };
    let closer = ["\"".repeat(quotes), "#".repeat(hashes)].concat();
    let mut at = hashes + quotes;
    while !text.get(at..)?.starts_with(closer.as_bytes()) {
        match text.get(at)? {
            b'\\' if hashes == 0 => {
                at += 2 + text
                    .get(at + 2..)?
                    .iter()
                    .take_while(|byte| {
                        text[at + 1].is_ascii_whitespace() && byte.is_ascii_whitespace()
                    })
                    .count()
            }
            b'\n' if quotes == 1 => return None,
            _ => at += 1,
        }
    }
    Some(at + closer.len())
}
