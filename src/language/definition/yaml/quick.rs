//! Everyday YAML straight from the parser's events, in half the time that serde takes.
//!
//! It gives up on anything wrong, large or unusual. The full reader then decides, and words every error.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{self as granit, Event, Parser, ScalarStyle, StrInput};

use crate::language::definition::{Entries, Name, Node, NodeValue, Span};
use crate::util::json::Json;
use crate::util::limits;

/// With aliases written out. It keeps the tree under the full reader's limit on nodes.
const MOST_BYTES: usize = 8 << 20;
const BYTES_A_NODE: usize = 64;
/// Repeated keys are looked for pair by pair.
const MOST_KEYS: usize = 64;
const MERGE_KEY: &str = "<<";

struct Reader<'a> {
    source: &'a str,
    events: Parser<'a, StrInput<'a>>,
    /// Each with its bytes.
    anchors: HashMap<usize, (Node, usize)>,
    bytes: usize,
}

pub fn parse(source: &str) -> Option<Node> {
    let mut reader = Reader {
        source,
        events: Parser::new_from_str(source),
        anchors: HashMap::new(),
        bytes: 0,
    };
    let (
        Event::StreamStart { .. },
        Event::DocumentStart {
            explicit: false, ..
        },
    ) = (reader.next()?.0, reader.next()?.0)
    else {
        return None;
    };
    let first = reader.next()?;
    let root = reader
        .node(first, Span::default(), 0)
        .filter(|_| !source.starts_with('\u{feff}'))?;
    matches!(
        (reader.next()?.0, reader.next()?.0),
        (Event::DocumentEnd { .. }, Event::StreamEnd { .. })
    )
    .then_some(root)
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<(Event<'a>, Span)> {
        let (event, span): (_, granit::Span) = self.events.next()?.ok()?;
        let bytes = span.byte_range()?;
        self.bytes += BYTES_A_NODE + bytes.len();
        (self.bytes < MOST_BYTES).then(|| (event, Span::new(bytes.start, bytes.len())))
    }

    /// `holder` stands in for the span of a null.
    fn node(&mut self, (event, span): (Event, Span), holder: Span, depth: usize) -> Option<Node> {
        let before = self.bytes;
        let (node, anchor) = match event {
            _ if depth > limits::NESTING => return None,
            Event::Alias { anchor_id, .. } => {
                let (node, bytes) = self.anchors.get(&anchor_id)?;
                self.bytes += bytes;
                return (!node.is_null() && depth + node.depth() <= limits::NESTING)
                    .then(|| node.clone());
            }
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { implicit, .. },
                anchor_id,
                tag: None,
                ..
            } => {
                let written = || self.source.get(span.start..span.end).map(str::to_owned);
                let node = match if implicit {
                    Json::Null
                } else {
                    plain_value(value.into_owned())?
                } {
                    Json::Null => Node::null(holder),
                    Json::String(text) => Node::new(NodeValue::Text(text), span),
                    value => Node::new(
                        NodeValue::Scalar {
                            value,
                            written: written()?,
                        },
                        span,
                    ),
                };
                (node, anchor_id)
            }
            Event::Scalar {
                value,
                anchor_id,
                tag: None,
                ..
            } => (
                Node::new(NodeValue::Text(value.into_owned()), span),
                anchor_id,
            ),
            Event::SequenceStart {
                anchor_id,
                tag: None,
                ..
            } => (self.list(span, depth + 1)?, anchor_id),
            Event::MappingStart {
                anchor_id,
                tag: None,
                ..
            } => (self.map(span, depth + 1)?, anchor_id),
            _ => return None,
        };
        if anchor != 0 {
            self.anchors.insert(
                anchor,
                (
                    node.clone(),
                    self.bytes - before + node.span.end - node.span.start,
                ),
            );
        }
        Some(node)
    }

    fn list(&mut self, span: Span, depth: usize) -> Option<Node> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => {
                    return Some(Node::new(NodeValue::List(items), span));
                }
                item => items.push(self.node(item, span, depth)?),
            }
        }
    }

    fn map(&mut self, span: Span, depth: usize) -> Option<Node> {
        let (mut entries, mut merged) = (Entries::new(), None);
        let lacks = |entries: &Entries, key: &Name| {
            entries.iter().all(|(other, _)| other.value != key.value)
        };
        loop {
            let key = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (
                    Event::Scalar {
                        value,
                        style: ScalarStyle::Plain { .. },
                        anchor_id: 0,
                        tag: None,
                        ..
                    },
                    span,
                ) if value == MERGE_KEY || is_word(&value) => Name::new(value.into_owned(), span),
                _ => return None,
            };
            let value = self.next()?;
            match self.node(value, key.span, depth)? {
                Node {
                    value: NodeValue::Map(more),
                    ..
                } if key.value == MERGE_KEY && merged.is_none() => merged = Some(more),
                value
                    if key.value != MERGE_KEY
                        && entries.len() < MOST_KEYS
                        && lacks(&entries, &key) =>
                {
                    entries.push((key, value))
                }
                _ => return None,
            }
        }
        let inherited: Entries = merged
            .into_iter()
            .flatten()
            .filter(|(key, _)| lacks(&entries, key))
            .collect();
        entries.extend(inherited);
        let span = entries.first().map_or(span, |(key, _)| key.span);
        Some(Node::new(NodeValue::Map(entries), span))
    }
}

/// It can be nothing but text.
fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !["true", "false", "null", "nan", "inf", "infinity"]
            .iter()
            .any(|word| text.trim_end().eq_ignore_ascii_case(word))
}

fn plain_value(text: String) -> Option<Json> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match text.as_str() {
        "true" | "false" => Some((text == "true").into()),
        number if is_digits(number) && (number == "0" || !number.starts_with('0')) => {
            number.parse::<i64>().ok().map(Json::from)
        }
        period if period.strip_suffix(['s', 'm', 'h']).is_some_and(is_digits) => Some(text.into()),
        words
            if is_word(words)
                || words == "."
                || words.contains('/')
                || words.trim().contains(' ') =>
        {
            Some(text.into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::language::definition::Library;
    use crate::language::definition::load::{Sources, load};

    fn built_ins() -> Vec<String> {
        let library = Library::built_in();
        let keys = library
            .all()
            .flat_map(|(_, _, key)| load(key, &library).unwrap().workflows.into_keys());
        keys.filter(|key| key.ends_with(".yaml"))
            .map(|key| library.read(&key).unwrap())
            .collect()
    }

    /// By `Debug`, since spans never make two nodes unequal.
    fn agrees(source: &str) -> bool {
        super::parse(source).is_none_or(|quick| {
            format!("{:?}", Some(quick)) == format!("{:?}", super::super::parse_fully(source).ok())
        })
    }

    #[test]
    fn it_reads_every_built_in_as_the_full_reader_does() {
        for source in built_ins() {
            assert!(
                super::parse(&source).is_some() && agrees(&source),
                "{source}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whatever_it_reads_the_full_reader_reads_the_same(seed in any::<u64>()) {
            let mut random = fastrand::Rng::with_seed(seed);
            let values = ["", "~", "null", "NULL", "True", "true", "yes", "0", "007", "12", "-3", "1.10", "1e3", "0x1f", "1_0", ".inf", "inf", "nan", "30m",
                "99999999999999999999", "a b", "a/b", "한", "a\u{a0}", "true\u{a0}", "1 \u{a0}", "'q'", "\"\\n\"", "''", "|\n    x\n", ">-\n    x\n    y", "[]", "{}", "[a, ~, [b]]", "[a: 1]", "{a, b: }", "{a: 1, a: 2}",
                "&x v", "&x", "&x [1]", "&x {a: 1, b: }", "&x {<<: *x, c: 2}", "*x", "{<<: *x, a: 2}", "{c: 1, <<: *x}", "{<<: *x}", "{<<: [*x]}", "{<<: {a: 1}}", "<<", "=", "! a", "!!str 1", "\n  - a\n  -\n", "\n  k: v", "a # c", "a\n---", "a\n...", "\u{7}"];
            let keys = ["a", "b", "c", "d", "on", "e f", "1", "null", "'a'", "<<"];
            for _ in 0..400 {
                let mut line = |_| format!("{}: {}\n", keys[random.usize(..keys.len())], values[random.usize(..values.len())]);
                let source = format!("first: &x {{a: 1, z: }}\n{}", (0..2).map(&mut line).collect::<String>());
                prop_assert!(agrees(&source), "{source}");
            }
        }
    }
}
