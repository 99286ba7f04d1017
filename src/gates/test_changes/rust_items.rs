//! Splits Rust source into its items, so that test modules can be told from the code around them.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::blocks::without_layout;

/// Modules that are nested deeper than this are not looked into.
const MAX_MODULE_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RustItemKind {
    Module,
    Function,
    Import,
    Other,
}

/// One item, with its attributes.
pub(super) struct RustItem {
    pub kind: RustItemKind,
    /// The name of a module or a function.
    pub name: Option<String>,
    pub span: Range<usize>,
    /// Whether it is a module under `cfg(test)`, or a function under an attribute like `#[test]`.
    pub is_test: bool,
    /// The items in a module's braces.
    pub children: Vec<RustItem>,
}

/// Returns the items of a file. Text that is not made of Rust's tokens has none.
pub(super) fn parse_items(text: &str) -> Vec<RustItem> {
    let items = split(text.parse().unwrap_or_default(), text, MAX_MODULE_DEPTH);
    // The lexer keeps a copy of every text until it is told that no span is in use.
    proc_macro2::extra::invalidate_current_thread_spans();
    items
}

/// An item ends with a semicolon, or with braces that no semicolon follows.
fn split(stream: TokenStream, text: &str, depth_left: usize) -> Vec<RustItem> {
    let is_semicolon =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';');
    let mut items = Vec::new();
    let mut pending = Vec::new();
    let mut tokens = stream.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let ends_item = is_semicolon(&token)
            || (content_of(&token, Delimiter::Brace).is_some()
                && !tokens.peek().is_some_and(is_semicolon));
        pending.push(token);
        if is_inner_attribute(&pending) {
            pending.clear();
        } else if ends_item {
            items.extend(read_item(&std::mem::take(&mut pending), text, depth_left));
        }
    }
    items
}

fn is_inner_attribute(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(_), TokenTree::Punct(mark), TokenTree::Group(_)] if mark.as_char() == '!')
}

fn content_of(token: &TokenTree, delimiter: Delimiter) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

fn read_item(tokens: &[TokenTree], text: &str, depth_left: usize) -> Option<RustItem> {
    let last = tokens.last()?;
    let mut words = tokens.iter().filter_map(|token| match token {
        TokenTree::Ident(word) => Some(word.to_string()),
        _ => None,
    });
    let kind = words.find_map(|word| match word.as_str() {
        "mod" => Some(RustItemKind::Module),
        "fn" => Some(RustItemKind::Function),
        "use" => Some(RustItemKind::Import),
        _ => None,
    });
    let kind = kind.unwrap_or(RustItemKind::Other);
    let mut attributes = tokens
        .iter()
        .filter(|token| content_of(token, Delimiter::Bracket).is_some())
        .filter_map(|token| text.get(token.span().byte_range()))
        .map(without_layout);
    let is_test = attributes.any(|attribute| match kind {
        RustItemKind::Module => attribute.starts_with("[cfg(") && is_test_condition(&attribute),
        RustItemKind::Function => is_test_attribute(&attribute),
        RustItemKind::Import | RustItemKind::Other => false,
    });
    let children = match content_of(last, Delimiter::Brace) {
        Some(body) if kind == RustItemKind::Module && depth_left > 0 => {
            split(body, text, depth_left - 1)
        }
        _ => Vec::new(),
    };
    Some(RustItem {
        kind,
        name: words.next().filter(|_| kind != RustItemKind::Import),
        span: tokens.first()?.span().byte_range().start..last.span().byte_range().end,
        is_test,
        children,
    })
}

fn is_test_condition(attribute: &str) -> bool {
    attribute == "[cfg(test)]" || attribute.starts_with("[cfg(all(test")
}

/// Recognises `[test]`, `[tokio::test(…)]`, `[rstest]` and the like.
fn is_test_attribute(attribute: &str) -> bool {
    let path = attribute.split(['(', ']']).next().unwrap_or_default();
    attribute.starts_with('[') && (path.ends_with("test") || path.ends_with("test_case"))
}
