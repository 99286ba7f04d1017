//! Converts KDL's nodes, arguments and properties into maps, lists and single values.

use kdl::{KdlDocument, KdlEntry, KdlNode, KdlValue};

use super::wrapper::{self, file_span};
use super::{errors, guard};
use crate::language::definition::diagnostic::{Diagnostic, DiagnosticCode};
use crate::language::definition::node::{MapEntries, Node, NodeValue, SpannedString};
use crate::language::definition::span::Span;
use crate::util::json::Json;

/// Parses a workflow in KDL.
///
/// A KDL file has a top-level node for each input, output, precondition and state. They are
/// collected under the keys `inputs`, `outputs`, `refuse` and `states`, as YAML has them.
pub fn parse(source: &str) -> Result<Node, Diagnostic> {
    let wrapped = wrapper::wrap(&guard::make_safe(source)?);
    let file = KdlNode::parse(&wrapped).map_err(|error| errors::to_diagnostic(&error, source))?;

    let mut root = MapEntries::new();
    let mut inputs = MapEntries::new();
    let mut outputs = MapEntries::new();
    let mut preconditions = Vec::new();
    let mut states = Vec::new();
    for node in children(&file) {
        match node.name().value() {
            "input" => inputs.push(read_input(node)?),
            "output" => {
                let (name, entries) = split_name(node)?;
                outputs.push((name, read_value(node, entries)?));
            }
            "refuse" => preconditions.extend_from_slice(read_value(node, node.entries())?.items()),
            "state" => states.push(read_state(node)?),
            _ => root.push((name_of(node), read_value(node, node.entries())?)),
        }
    }

    let mut add = |key: &str, span: Span, value: NodeValue| {
        root.push((SpannedString::new(key.into(), span), Node::new(value, span)));
    };
    if let Some((first, _)) = inputs.first() {
        add("inputs", first.span, NodeValue::Map(inputs));
    }
    if let Some((first, _)) = outputs.first() {
        add("outputs", first.span, NodeValue::Map(outputs));
    }
    if let Some(first) = preconditions.first() {
        add("refuse", first.span, NodeValue::List(preconditions));
    }
    if let Some(first) = states.first() {
        add("states", first.span, NodeValue::List(states));
    }
    Ok(Node::new(NodeValue::Map(root), Span::default()))
}

/// Reads `state NAME …` as a map that has the name under the key `name`.
fn read_state(node: &KdlNode) -> Result<Node, Diagnostic> {
    let (SpannedString { value: name, span }, entries) = split_name(node)?;
    let name = Node::new(NodeValue::Text(name), span);
    let mut map = vec![(SpannedString::new("name".into(), span), name)];
    map.extend(read_map(node, entries)?);
    Ok(Node::new(NodeValue::Map(map), span))
}

/// Reads `input NAME "description" …`, where all that follows the name is optional.
fn read_input(node: &KdlNode) -> Result<(SpannedString, Node), Diagnostic> {
    let span = name_of(node).span;
    let (name, mut entries) = split_name(node)?;
    let mut map = MapEntries::new();
    if let Some((description, rest)) = split_argument(entries) {
        map.push((SpannedString::new("description".into(), span), description));
        entries = rest;
    }
    map.extend(read_map(node, entries)?);
    Ok((name, Node::new(NodeValue::Map(map), span)))
}

/// Splits the entries of a node such as `state NAME …` into the name and the rest.
fn split_name(node: &KdlNode) -> Result<(SpannedString, &[KdlEntry]), Diagnostic> {
    let Some((name, rest)) = split_argument(node.entries()) else {
        let keyword = name_of(node);
        return Err(Diagnostic::new(
            DiagnosticCode::MissingKey,
            keyword.span,
            format!("this `{}` has no name", keyword.value),
            format!("write `{} NAME …`", keyword.value),
        ));
    };
    let text = name.as_text().unwrap_or_default().to_owned();
    Ok((SpannedString::new(text, name.span), rest))
}

/// Splits off the first entry if it is an argument, as opposed to a `key=value` property.
fn split_argument(entries: &[KdlEntry]) -> Option<(Node, &[KdlEntry])> {
    let (first, rest) = entries.split_first()?;
    first.name().is_none().then(|| (read_scalar(first), rest))
}

/// Reads `entries` and the node's children as one value, whose shape depends on what is there.
fn read_value(node: &KdlNode, entries: &[KdlEntry]) -> Result<Node, Diagnostic> {
    let span = name_of(node).span;
    if entries.is_empty() && is_list_of_states(node) {
        let states = children(node).iter().map(read_state);
        return Ok(Node::new(
            NodeValue::List(states.collect::<Result<_, _>>()?),
            span,
        ));
    }
    let has_properties = entries.iter().any(|entry| entry.name().is_some());
    if node.children().is_none() && !has_properties {
        match entries {
            [] => return Ok(Node::null(span)),
            [only] => return Ok(read_scalar(only)),
            _ => {}
        }
    }
    let has_items = !entries.is_empty() || children(node).iter().any(is_list_item);
    let value = if has_items && !has_properties {
        NodeValue::List(read_list(node, entries)?)
    } else {
        NodeValue::Map(read_map(node, entries)?)
    };
    Ok(Node::new(value, span))
}

/// Reads `properties` and the node's children as the entries of a map.
fn read_map(node: &KdlNode, properties: &[KdlEntry]) -> Result<MapEntries, Diagnostic> {
    let mut map = MapEntries::new();
    for property in properties {
        let value = read_scalar(property);
        let Some(key) = property.name().map(|key| key.value()) else {
            return Err(Diagnostic::new(
                DiagnosticCode::BadValue,
                value.span,
                "this value has no key",
                "write `key=value`, or a child node `key value`",
            ));
        };
        let key_span = file_span(property.span().offset(), key.len());
        map.push((SpannedString::new(key.to_owned(), key_span), value));
    }
    for child in children(node) {
        map.push((name_of(child), read_value(child, child.entries())?));
    }
    Ok(map)
}

/// Reads `arguments` and the node's children as the items of a list.
fn read_list(node: &KdlNode, arguments: &[KdlEntry]) -> Result<Vec<Node>, Diagnostic> {
    let mut items: Vec<Node> = arguments.iter().map(read_scalar).collect();
    for child in children(node) {
        let value = read_value(child, child.entries())?;
        if is_list_item(child) {
            items.push(value);
        } else {
            // In a list, a child with a name is a map of one key, as in `requires a { any b c }`.
            let key = name_of(child);
            let span = key.span;
            items.push(Node::new(NodeValue::Map(vec![(key, value)]), span));
        }
    }
    Ok(items)
}

/// Reads the value of an argument or a property.
fn read_scalar(entry: &KdlEntry) -> Node {
    let entry_span = file_span(entry.span().offset(), entry.span().len());
    let written = entry.format().map_or("", |format| &format.value_repr);
    // The span of a property includes its key. The value is at the end.
    let value_start = entry_span.end.saturating_sub(written.len());
    let span = Span {
        start: value_start.max(entry_span.start),
        end: entry_span.end,
    };
    let value = match entry.value() {
        KdlValue::String(text) => return Node::new(NodeValue::Text(text.clone()), span),
        KdlValue::Null => return Node::null(span),
        KdlValue::Bool(value) => Json::from(*value),
        KdlValue::Integer(number) => match i64::try_from(*number) {
            Ok(number) => Json::from(number),
            Err(_) => Json::from(*number as f64),
        },
        KdlValue::Float(number) => Json::from(*number),
    };
    let written = written.trim_start_matches('#').to_owned();
    Node::new(NodeValue::Scalar { value, written }, span)
}

fn name_of(node: &KdlNode) -> SpannedString {
    let name = node.name();
    let span = file_span(name.span().offset(), name.span().len());
    SpannedString::new(name.value().to_owned(), span)
}

fn children(node: &KdlNode) -> &[KdlNode] {
    node.children().map_or(&[], KdlDocument::nodes)
}

/// Returns whether the node is a `together` or a `finally` whose children are `state` nodes.
fn is_list_of_states(node: &KdlNode) -> bool {
    let is_state = |child: &KdlNode| child.name().value() == "state";
    ["together", "finally"].contains(&node.name().value())
        && children(node)
            .iter()
            .any(|child| is_state(child) && child.entries().len() + children(child).len() > 1)
        && children(node).iter().all(is_state)
}

fn is_list_item(node: &KdlNode) -> bool {
    node.name().value() == "-"
}
