//! A template's expressions as tokens, for what MiniJinja finds out only when it runs them.

use std::sync::LazyLock;

use minijinja::{ErrorKind, Value};
use regex::Regex;

use super::{Templates, tags};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[A-Za-z_][A-Za-z0-9_]*|[0-9][0-9.]*|[=!]=|[^ \t\r\n]"#)
        .expect("the pattern is valid")
});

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
pub const USUAL_TESTS: [&str; 14] = [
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

fn unquoted(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}

pub fn uses_in_template(source: &str) -> Vec<Use<'_>> {
    tags(source).into_iter().flat_map(|tag| uses_in_expression(&source[tag])).collect()
}

pub fn uses_in_expression(source: &str) -> Vec<Use<'_>> {
    let tokens: Vec<&str> = TOKEN.find_iter(source).map(|token| token.as_str()).collect();
    let mut uses = Vec::new();
    for (at, name) in tokens.iter().copied().enumerate().filter(|(_, token)| crate::text::is_identifier(token)) {
        match (&tokens[..at], &tokens[at + 1..]) {
            ([.., "|"] | ["{", "%", "filter"] | ["{", "%", "-", "filter"], after) => {
                uses.push(Use::Filter(name));
                match (name, after) {
                    ("map", ["(", named, ..]) => uses.extend(unquoted(named).map(Use::Filter)),
                    ("select" | "reject", ["(", named, ..])
                    | ("selectattr" | "rejectattr", ["(", _, ",", named, ..]) => {
                        uses.extend(unquoted(named).filter(|name| crate::text::is_identifier(name)).map(Use::Test))
                    }
                    _ => {}
                }
            }
            ([.., "is"] | [.., "is", "not"], _) => uses.extend((name != "not").then_some(Use::Test(name))),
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
                return vec![Use::Path(parts.clone(), Vec::new()), Use::Method(method, parts)]
                    .into_iter()
                    .filter(|_| super::ROOTS.contains(&root))
                    .collect();
            }
            [".", field, rest @ ..] => (parts.push(field), rest),
            ["[", key, "]", rest @ ..] if unquoted(key).is_some() => (parts.extend(unquoted(key)), rest),
            _ => break,
        };
    }
    let compared = match rest {
        ["==" | "!=", _, "~" | "+" | "|", ..] => Vec::new(),
        ["==" | "!=", text, ..] => Vec::from_iter(unquoted(text)),
        ["in", "[", list @ ..] | ["not", "in", "[", list @ ..] => {
            list.iter().take_while(|token| **token != "]").filter_map(|token| unquoted(token)).collect()
        }
        _ => Vec::new(),
    };
    vec![Use::Path(parts, compared)]
}

impl Templates {
    fn lacks(&self, expression: &str, kind: ErrorKind) -> bool {
        let tried =
            self.environment.compile_expression(expression).and_then(|expression| expression.eval(Value::UNDEFINED));
        tried.is_err_and(|error| error.kind() == kind)
    }

    pub fn has_filter(&self, name: &str) -> bool {
        USUAL_FILTERS.contains(&name) || !self.lacks(&format!("[] | {name}"), ErrorKind::UnknownFilter)
    }

    pub fn has_test(&self, name: &str) -> bool {
        USUAL_TESTS.contains(&name) || !self.lacks(&format!("[] is {name}"), ErrorKind::UnknownTest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_that_is_suggested_exists() {
        let templates = Templates::default();
        assert_eq!(
            USUAL_FILTERS.into_iter().find(|name| templates.lacks(&format!("[] | {name}"), ErrorKind::UnknownFilter)),
            None
        );
        assert_eq!(
            USUAL_TESTS.into_iter().find(|name| templates.lacks(&format!("[] is {name}"), ErrorKind::UnknownTest)),
            None
        );
        assert!(!templates.has_filter("subjct") && !templates.has_test("nil") && templates.has_filter("batch"));
    }
}
