//! A template's expressions as tokens, for what MiniJinja finds out only when it runs them.

use minijinja::{ErrorKind, Value};

use super::{Templates, tags};

/// What to suggest for a filter that does not exist.
pub const USUAL_FILTERS: [&str; 44] = [
    "subject",
    "oneline",
    "slug",
    "glob",
    "utc",
    "clock",
    "shell",
    "render",
    "item_id",
    "without_item_id",
    "default",
    "trim",
    "length",
    "join",
    "split",
    "lines",
    "upper",
    "lower",
    "title",
    "capitalize",
    "replace",
    "indent",
    "first",
    "last",
    "list",
    "map",
    "select",
    "reject",
    "selectattr",
    "rejectattr",
    "sort",
    "reverse",
    "unique",
    "items",
    "sum",
    "min",
    "max",
    "round",
    "abs",
    "int",
    "float",
    "string",
    "bool",
    "tojson",
];
pub const USUAL_TESTS: [&str; 16] = [
    "defined",
    "undefined",
    "none",
    "true",
    "false",
    "string",
    "number",
    "sequence",
    "mapping",
    "odd",
    "even",
    "startingwith",
    "endingwith",
    "digits",
    "eq",
    "ne",
];

#[derive(Debug, PartialEq)]
pub enum Use<'a> {
    Filter(&'a str),
    Test(&'a str),
    /// With what it is called on.
    Method(&'a str, Vec<&'a str>),
    /// A name with its fields, and the texts that it is compared with.
    Path(Vec<&'a str>, Vec<&'a str>),
}

impl Use<'_> {
    /// Whether it starts from a name that a template would have to define itself.
    pub fn may_be_local(&self) -> bool {
        const KEYWORDS: [&str; 10] = [
            "and", "or", "not", "in", "is", "if", "else", "none", "true", "false",
        ];
        matches!(self, Self::Path(path, _) if !super::ROOTS.contains(&path[0]) && !KEYWORDS.contains(&path[0]))
    }
}

fn unquoted(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}

/// Strings, names, numbers, `==` and `!=`, and any other character alone. Compiling a regex for this would take longer.
fn tokens(source: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_ascii_start());
    while let Some(first) = rest.chars().next() {
        let run =
            |goes_on: fn(char) -> bool| rest.find(|next| !goes_on(next)).unwrap_or(rest.len());
        let length = match first {
            '"' | '\'' => {
                let mut is_escaped = false;
                let closes = |next| {
                    let is_plain = !is_escaped;
                    is_escaped = is_plain && next == '\\';
                    is_plain && next == first
                };
                rest[1..].find(closes).map_or(1, |at| at + 2)
            }
            'A'..='Z' | 'a'..='z' | '_' => run(|next| next.is_ascii_alphanumeric() || next == '_'),
            '0'..='9' => run(|next| next.is_ascii_digit() || next == '.'),
            '=' | '!' if rest[1..].starts_with('=') => 2,
            other => other.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_ascii_start();
    }
    tokens
}

pub fn uses_in_template(source: &str) -> Vec<Use<'_>> {
    tags(source)
        .into_iter()
        .flat_map(|tag| uses_in_expression(&source[tag]))
        .collect()
}

pub fn uses_in_expression(source: &str) -> Vec<Use<'_>> {
    let tokens = tokens(source);
    let mut uses = Vec::new();
    for (at, name) in tokens
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, token)| crate::util::text::is_identifier(token))
    {
        match (&tokens[..at], &tokens[at + 1..]) {
            ([.., "|"] | ["{", "%", "filter"] | ["{", "%", "-", "filter"], after) => {
                uses.push(Use::Filter(name));
                match (name, after) {
                    ("map", ["(", named, ..]) => uses.extend(unquoted(named).map(Use::Filter)),
                    ("select" | "reject", ["(", named, ..])
                    | ("selectattr" | "rejectattr", ["(", _, ",", named, ..]) => uses.extend(
                        unquoted(named)
                            .filter(|name| crate::util::text::is_identifier(name))
                            .map(Use::Test),
                    ),
                    _ => {}
                }
            }
            ([.., "is"] | [.., "is", "not"], _) => {
                uses.extend((name != "not").then_some(Use::Test(name)))
            }
            (["{", "%"] | ["{", "%", "-"], _) if ["elif", "endif", "include"].contains(&name) => {}
            ([.., "."], _) => {}
            (_, after) => uses.extend(path(name, after)),
        }
    }
    uses
}

fn path<'a>(root: &'a str, mut rest: &[&'a str]) -> Vec<Use<'a>> {
    let mut parts = vec![root];
    loop {
        (_, rest) = match rest {
            [".", method, "(", ..] => {
                let method = super::ROOTS
                    .contains(&root)
                    .then(|| Use::Method(method, parts.clone()));
                return std::iter::once(Use::Path(parts, Vec::new()))
                    .chain(method)
                    .collect();
            }
            [".", field, rest @ ..] => (parts.push(field), rest),
            ["[", key, "]", rest @ ..] if unquoted(key).is_some() => {
                (parts.extend(unquoted(key)), rest)
            }
            _ => break,
        };
    }
    let compared = match rest {
        ["==" | "!=", _, "~" | "+" | "|", ..] => Vec::new(),
        ["==" | "!=", text, ..] => Vec::from_iter(unquoted(text)),
        ["in", "[", list @ ..] | ["not", "in", "[", list @ ..] => list
            .iter()
            .take_while(|token| **token != "]")
            .filter_map(|token| unquoted(token))
            .collect(),
        _ => Vec::new(),
    };
    vec![Use::Path(parts, compared)]
}

impl Templates {
    fn lacks(&self, expression: &str, kind: ErrorKind) -> bool {
        let tried = self
            .environment
            .compile_expression(expression)
            .and_then(|expression| expression.eval(Value::UNDEFINED));
        tried.is_err_and(|error| error.kind() == kind)
    }

    pub fn has_filter(&self, name: &str) -> bool {
        USUAL_FILTERS.contains(&name)
            || !self.lacks(&format!("[] | {name}"), ErrorKind::UnknownFilter)
    }

    pub fn has_test(&self, name: &str) -> bool {
        USUAL_TESTS.contains(&name) || !self.lacks(&format!("[] is {name}"), ErrorKind::UnknownTest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_one_token_whatever_it_holds() {
        assert_eq!(
            tokens(r#" a_1.b!='é\' x\\'|"'" 1.5é'"#),
            [
                "a_1",
                ".",
                "b",
                "!=",
                r"'é\' x\\'",
                "|",
                "\"'\"",
                "1.5",
                "é",
                "'"
            ]
        );
    }

    #[test]
    fn every_name_that_is_suggested_exists() {
        let templates = Templates::default();
        assert_eq!(
            USUAL_FILTERS
                .into_iter()
                .find(|name| templates.lacks(&format!("[] | {name}"), ErrorKind::UnknownFilter)),
            None
        );
        assert_eq!(
            USUAL_TESTS
                .into_iter()
                .find(|name| templates.lacks(&format!("[] is {name}"), ErrorKind::UnknownTest)),
            None
        );
        assert!(
            !templates.has_filter("subjct")
                && !templates.has_test("nil")
                && templates.has_filter("batch")
        );
    }
}
