//! KDL v2 to the same spanned tree that YAML gives.

use kdl::{KdlDocument, KdlEntry, KdlNode, KdlValue};

use super::diagnostic::{Diagnostic, DiagnosticCode};
use super::kdl_guard;
use super::node::{Entries, Name, Node, NodeValue, Span};
use crate::util::json::Json;

type Converted<T> = Result<T, Diagnostic>;

/// The file is read as one node's children: the crate's document parser recurses once for each byte that it cannot read.
const WRAPPER: &str = "file {\n";

fn span_at(offset: usize, length: usize) -> Span {
    Span::new(offset.saturating_sub(WRAPPER.len()), length)
}

pub fn parse(source: &str) -> Converted<Node> {
    let document = KdlNode::parse(&format!("{WRAPPER}{}\n}}", kdl_guard::make_safe(source)?))
        .map_err(|error| explain(&error, source))?;
    let mut entries = Entries::new();
    let (mut inputs, mut outputs, mut states) = (Entries::new(), Entries::new(), Vec::new());
    for node in children(&document) {
        match node.name().value() {
            "input" => {
                inputs.push(named(node).and_then(|(name, rest)| Ok((name, input(node, rest)?)))?)
            }
            "output" => {
                outputs.push(named(node).and_then(|(name, rest)| Ok((name, value(node, rest)?)))?)
            }
            "state" => states.push(state(node)?),
            _ => entries.push(entry(node)?),
        }
    }
    let mut gather = |key: &str, span: Option<Span>, shape: NodeValue| {
        entries.extend(span.map(|span| (Name::new(key.into(), span), Node::new(shape, span))));
    };
    gather(
        "inputs",
        inputs.first().map(|(name, _)| name.span),
        NodeValue::Map(inputs),
    );
    gather(
        "outputs",
        outputs.first().map(|(name, _)| name.span),
        NodeValue::Map(outputs),
    );
    gather(
        "states",
        states.first().map(|state| state.span),
        NodeValue::List(states),
    );
    Ok(Node::new(NodeValue::Map(entries), Span::default()))
}

fn explain(error: &kdl::KdlError, source: &str) -> Diagnostic {
    let first = error.diagnostics.first();
    // Some errors span all that was read before them.
    let place = |offset: usize, length: usize| {
        if offset < WRAPPER.len() {
            span_at(offset + length, 1)
        } else {
            span_at(offset, length)
        }
    };
    let span = first.map_or_else(Span::default, |found| {
        place(found.span.offset(), found.span.len())
    });
    let message = first
        .and_then(|found| found.message.clone())
        .unwrap_or_else(|| "this is not valid KDL".into());
    let line_start = source
        .get(..span.start)
        .and_then(|before| before.rfind('\n'))
        .map_or(0, |newline| newline + 1);
    let line = source[line_start..].lines().next().unwrap_or_default();
    let hint = match line
        .split([' ', '=', ';'])
        .find(|word| ["true", "false", "null"].contains(word))
    {
        Some(word) => format!("KDL v2 writes `#{word}`"),
        None if line.trim_start().starts_with("# ") => "a KDL comment starts with `//`".into(),
        None if line.contains("r#\"") || line.contains('\\') => {
            "for text with backslashes or quotes, write `#\"…\"#`".into()
        }
        None if source[line_start..]
            .lines()
            .take(8)
            .any(|line| line.contains(" [") && !line.contains('"')) =>
        {
            "KDL has no `[ ]`: write a list as arguments, as in `requires a b`".into()
        }
        None => first
            .and_then(|found| found.help.clone())
            .unwrap_or_else(|| "check the quotes and braces; loopcraft reads KDL v2".into()),
    };
    Diagnostic::new(DiagnosticCode::Syntax, span, message, hint)
}

fn name_of(node: &KdlNode) -> Name {
    let span = node.name().span();
    Name::new(
        node.name().value().to_owned(),
        span_at(span.offset(), span.len()),
    )
}

fn entry(node: &KdlNode) -> Converted<(Name, Node)> {
    Ok((name_of(node), value(node, node.entries())?))
}

/// Splits `state NAME …` into the name and the rest.
fn named(node: &KdlNode) -> Converted<(Name, &[KdlEntry])> {
    let kind = name_of(node);
    match node.entries().split_first() {
        Some((first, rest)) if first.name().is_none() => {
            let name = scalar(first);
            Ok((
                Name::new(name.as_text().unwrap_or_default().to_owned(), name.span),
                rest,
            ))
        }
        _ => Err(Diagnostic::new(
            DiagnosticCode::MissingKey,
            kind.span,
            format!("this `{}` has no name", kind.value),
            format!("write `{} NAME …`", kind.value),
        )),
    }
}

fn state(node: &KdlNode) -> Converted<Node> {
    let (name, rest) = named(node)?;
    let mut entries = vec![(
        Name::new("name".into(), name.span),
        Node::new(NodeValue::Text(name.value), name.span),
    )];
    entries.extend(keyed(node, rest)?);
    Ok(Node::new(NodeValue::Map(entries), name.span))
}

/// `input NAME "description"`, with or without further keys.
fn input(node: &KdlNode, rest: &[KdlEntry]) -> Converted<Node> {
    let span = name_of(node).span;
    let (mut entries, rest) = match rest.split_first() {
        Some((first, rest)) if first.name().is_none() => (
            vec![(Name::new("description".into(), span), scalar(first))],
            rest,
        ),
        _ => (Entries::new(), rest),
    };
    entries.extend(keyed(node, rest)?);
    Ok(Node::new(NodeValue::Map(entries), span))
}

fn children(node: &KdlNode) -> &[KdlNode] {
    node.children().map_or(&[], KdlDocument::nodes)
}

/// Properties and children as the entries of a map.
fn keyed(node: &KdlNode, own: &[KdlEntry]) -> Converted<Entries> {
    let property = |entry: &KdlEntry| {
        let value = scalar(entry);
        match entry.name() {
            Some(key) => Ok((
                Name::new(
                    key.value().to_owned(),
                    span_at(entry.span().offset(), key.value().len()),
                ),
                value,
            )),
            None => Err(Diagnostic::new(
                DiagnosticCode::BadValue,
                value.span,
                "this value has no key",
                "write `key=value`, or a child node `key value`",
            )),
        }
    };
    own.iter()
        .map(property)
        .chain(children(node).iter().map(entry))
        .collect()
}

fn value(node: &KdlNode, own: &[KdlEntry]) -> Converted<Node> {
    let span = name_of(node).span;
    let is_item = |child: &KdlNode| child.name().value() == "-";
    let has_properties = own.iter().any(|entry| entry.name().is_some());
    let shape = match (own, node.children()) {
        ([], None) => return Ok(Node::null(span)),
        ([only], None) if !has_properties => return Ok(scalar(only)),
        _ if has_properties || (own.is_empty() && !children(node).iter().any(is_item)) => {
            NodeValue::Map(keyed(node, own)?)
        }
        _ => {
            // Beside arguments, a named child is a one-key map: `requires a { any b c }`.
            let item = |child| {
                entry(child).map(|(name, node)| {
                    if is_item(child) {
                        node
                    } else {
                        Node::new(NodeValue::Map(vec![(name.clone(), node)]), name.span)
                    }
                })
            };
            NodeValue::List(
                own.iter()
                    .map(|entry| Ok(scalar(entry)))
                    .chain(children(node).iter().map(item))
                    .collect::<Converted<_>>()?,
            )
        }
    };
    Ok(Node::new(shape, span))
}

fn scalar(entry: &KdlEntry) -> Node {
    let whole = span_at(entry.span().offset(), entry.span().len());
    let written = entry
        .format()
        .map_or("", |format| format.value_repr.as_str());
    let span = Span {
        start: whole.end.saturating_sub(written.len()).max(whole.start),
        end: whole.end,
    };
    let value = match entry.value() {
        KdlValue::String(text) => return Node::new(NodeValue::Text(text.clone()), span),
        KdlValue::Null => return Node::null(span),
        KdlValue::Bool(value) => Json::from(*value),
        KdlValue::Integer(number) => {
            i64::try_from(*number).map_or_else(|_| Json::from(*number as f64), Json::from)
        }
        KdlValue::Float(number) => Json::from(*number),
    };
    Node::new(
        NodeValue::Scalar {
            value,
            written: written.trim_start_matches('#').to_owned(),
        },
        span,
    )
}
