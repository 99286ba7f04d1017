//! Rewrites the hints of diagnostics, which quote YAML, for a file that is written in KDL.

use super::node::{MapEntries, Node, NodeValue, SpannedString};
use super::yaml;

/// The hints whose advice, and not only its spelling, is different for KDL.
const OTHER_ADVICE: [(&str, &str); 2] = [
    (
        "write one value here, in quotes if",
        "write one value here, in double quotes if it has spaces",
    ),
    (
        "write `key: value` pairs",
        "write `key=value` pairs here, or a block of `key value` lines",
    ),
];

/// Returns the hint with each piece of YAML in backticks written as KDL.
pub(super) fn in_kdl(hint: &str) -> String {
    if let Some((_, advice)) = OTHER_ADVICE
        .iter()
        .find(|(start, _)| hint.starts_with(start))
    {
        return (*advice).to_owned();
    }
    let pieces: Vec<String> = hint
        .split('`')
        .enumerate()
        .map(|(index, piece)| {
            let is_quoted = index % 2 == 1;
            let translated = is_quoted.then(|| translate(piece)).flatten();
            translated.unwrap_or_else(|| piece.to_owned())
        })
        .collect();
    pieces.join("`")
}

/// Returns `None` for a text that is not a YAML map or list, such as a key or a template.
fn translate(piece: &str) -> Option<String> {
    if !piece.contains(": ") && !piece.contains(", ") {
        return None;
    }
    match yaml::parse(piece).ok()?.value {
        NodeValue::Map(entries) => Some(children(&entries)),
        NodeValue::List(items) => Some(list(&items)),
        _ => None,
    }
}

fn children(entries: &[(SpannedString, Node)]) -> String {
    let nodes: Vec<String> = entries
        .iter()
        .map(|(key, node)| match (key.value.as_str(), &node.value) {
            ("states", NodeValue::List(states)) => list(states),
            (key, _) => format!("{key} {}", value(node)),
        })
        .collect();
    nodes.join("; ")
}

fn list(items: &[Node]) -> String {
    let items: Vec<String> = items
        .iter()
        .map(|item| match &item.value {
            NodeValue::Map(entries) => object_in_list(entries),
            _ => value(item),
        })
        .collect();
    items.join(" ")
}

fn object_in_list(entries: &MapEntries) -> String {
    match entries.as_slice() {
        [(key, name)] if key.value == "name" => format!("state {}", value(name)),
        [(key, name), rest @ ..] if key.value == "name" => {
            format!("state {} {{ {} }}", value(name), children(rest))
        }
        _ => format!("{{ - {} }}", properties(entries)),
    }
}

fn properties(entries: &MapEntries) -> String {
    let pairs: Vec<String> = entries
        .iter()
        .map(|(key, node)| format!("{}={}", key.value, value(node)))
        .collect();
    pairs.join(" ")
}

fn value(node: &Node) -> String {
    match &node.value {
        NodeValue::Scalar { value, .. } if value.is_number() => value.to_string(),
        NodeValue::Scalar { value, .. } => format!("#{value}"),
        NodeValue::Text(text) if text.contains(' ') => format!("{text:?}"),
        NodeValue::Text(text) => text.clone(),
        NodeValue::List(items) => list(items),
        NodeValue::Map(entries) => properties(entries),
    }
}

#[cfg(test)]
mod tests {
    use super::in_kdl;

    #[test]
    fn quoted_yaml_becomes_kdl() {
        for (yaml, kdl) in [
            ("add `on: { later: STATE }`", "add `on later=STATE`"),
            ("as in `max: 3` on `work`", "as in `max 3` on `work`"),
            ("write `live: true`", "write `live #true`"),
            ("write a list: `[a, b]`", "write a list: `a b`"),
            ("with `- name: NAME`", "with `state NAME`"),
            (
                "`states: [{name: a, run: make test}]`",
                r#"`state a { run "make test" }`"#,
            ),
            ("`f: [{ file: string }]`", "`f { - file=string }`"),
        ] {
            assert_eq!(in_kdl(yaml), kdl);
        }
    }

    #[test]
    fn other_quotes_stay_as_they_are() {
        let hint = "write `and`, or `{% if %}`, or `text[:100]`, or `replace(a, b)`";
        assert_eq!(in_kdl(hint), hint);
    }
}
