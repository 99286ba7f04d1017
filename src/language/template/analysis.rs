//! The one analysis of the names that a template or a guard uses.

use super::tags::TemplateSource;
use super::tokens::{string_contents, tokenize};
use crate::util::text::is_identifier;

/// The variables that a workflow's templates are given. Everything that they read is under these.
pub const ROOTS: [&str; 9] = [
    "inputs", "config", "vars", "item", "failure", "failures", "states", "run", "event",
];

const KEYWORDS: [&str; 10] = [
    "and", "or", "not", "in", "is", "if", "else", "none", "true", "false",
];

/// One place where a template's code uses a name.
#[derive(Debug, PartialEq)]
pub enum NameUse<'a> {
    Filter(&'a str),
    Test(&'a str),
    /// A method call on a value under one of the [`ROOTS`], such as `inputs.task.strip()`.
    Method {
        name: &'a str,
        receiver: Vec<&'a str>,
    },
    /// A variable with the fields that are looked up in it, as far as they are written out.
    /// `config.gates[0]` and `config['gates']` both have the path `["config", "gates"]`, while
    /// `config[key]` has the path `["config"]`.
    Variable {
        path: Vec<&'a str>,
        /// The strings that the value is compared with, by `==`, `!=` or `in`.
        compared_with: Vec<&'a str>,
    },
}

/// The names that one template or guard uses, found from its tokens without running it.
///
/// Code that has to know what a template reads starts here, and never searches the template's
/// text. The checker uses the analysis directly. The machine and reload use
/// [`TemplateReads`](super::reads::TemplateReads), which extends it to included files.
///
/// Words in plain text, comments, raw blocks and strings are not names. MiniJinja's own list of a
/// template's variables cannot replace this analysis. It misses the value that is sliced in
/// `failure[:80]` and the one that is read in `{% set config = config.gates %}`, and it says
/// nothing about filters and tests, which MiniJinja looks up only when it runs them.
pub struct TemplateAnalysis<'a> {
    /// The tags of a template, or the whole of a guard.
    code: Vec<&'a str>,
    uses: Vec<NameUse<'a>>,
}

impl<'a> TemplateAnalysis<'a> {
    pub fn of(source: TemplateSource<'a>) -> Self {
        let code = source.code();
        let uses = code.iter().flat_map(|code| uses_in(code)).collect();
        Self { code, uses }
    }

    /// Returns the uses in the order in which they are written.
    pub fn uses(&self) -> &[NameUse<'a>] {
        &self.uses
    }

    fn variable_paths(&self) -> impl Iterator<Item = &[&'a str]> {
        self.uses.iter().filter_map(|name_use| match name_use {
            NameUse::Variable { path, .. } => Some(path.as_slice()),
            _ => None,
        })
    }

    /// Returns the paths that start at one of the [`ROOTS`]. A local variable with the name of a
    /// root counts too, because it may hide the root in only a part of the template.
    pub fn root_paths(&self) -> impl Iterator<Item = &[&'a str]> {
        self.variable_paths()
            .filter(|path| ROOTS.contains(&path[0]))
    }

    /// Returns whether the template uses a name that it would have to define itself.
    pub fn may_use_locals(&self) -> bool {
        self.variable_paths()
            .any(|path| !ROOTS.contains(&path[0]) && !KEYWORDS.contains(&path[0]))
    }

    /// Returns the names that a `for`, `set`, `with` or `macro` may define.
    pub fn local_names(&self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for mut words in self.statement_words() {
            match words.next() {
                Some("for") => {
                    names.extend(words.take_while(|word| *word != "in"));
                    names.push("loop");
                }
                Some("set") => names.extend(words.next()),
                Some("with" | "macro") => names.extend(words),
                _ => {}
            }
        }
        names
    }

    /// Returns the names that a `set` or a `macro` defines.
    pub fn set_and_macro_names(&self) -> Vec<&'a str> {
        self.statement_words()
            .filter_map(|mut words| match words.next()? {
                "set" | "macro" => words.next(),
                _ => None,
            })
            .collect()
    }

    /// Returns the words of each `{% %}` tag.
    fn statement_words(&self) -> impl Iterator<Item = impl Iterator<Item = &'a str>> {
        let statements = self.code.iter().filter(|code| code.starts_with("{%"));
        statements.map(|&statement| {
            statement
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
        })
    }
}

/// Returns the uses in one tag or guard. The tokens before a name tell what kind of name it is.
fn uses_in(code: &str) -> Vec<NameUse<'_>> {
    let tokens = tokenize(code);
    let mut uses = Vec::new();
    for (index, &name) in tokens.iter().enumerate() {
        if !is_identifier(name) {
            continue;
        }
        let after = &tokens[index + 1..];
        match &tokens[..index] {
            [.., "|"] | ["{", "%", "filter"] | ["{", "%", "-", "filter"] => {
                uses.push(NameUse::Filter(name));
                uses.extend(use_in_filter_arguments(name, after));
            }
            [.., "is"] | [.., "is", "not"] => {
                if name != "not" {
                    uses.push(NameUse::Test(name));
                }
            }
            ["{", "%"] | ["{", "%", "-"] if ["elif", "endif", "include"].contains(&name) => {}
            // A field is a part of the path of the variable before it.
            [.., "."] => {}
            _ => uses.extend(variable_uses(name, after)),
        }
    }
    uses
}

/// Returns the filter or test that another filter is given by name, as in `map('trim')`.
fn use_in_filter_arguments<'a>(filter: &str, after: &[&'a str]) -> Option<NameUse<'a>> {
    match (filter, after) {
        ("map", ["(", argument, ..]) => string_contents(argument).map(NameUse::Filter),
        ("select" | "reject", ["(", argument, ..])
        | ("selectattr" | "rejectattr", ["(", _, ",", argument, ..]) => string_contents(argument)
            .filter(|name| is_identifier(name))
            .map(NameUse::Test),
        _ => None,
    }
}

/// Returns the use of `variable`, and of the method that is called on it if there is one.
fn variable_uses<'a>(variable: &'a str, mut after: &[&'a str]) -> Vec<NameUse<'a>> {
    let mut path = vec![variable];
    while let Some((field, rest)) = split_field(after) {
        path.push(field);
        after = rest;
    }
    let method = match after {
        [".", name, "(", ..] if ROOTS.contains(&variable) => Some(NameUse::Method {
            name,
            receiver: path.clone(),
        }),
        _ => None,
    };
    let mut uses = vec![NameUse::Variable {
        path,
        compared_with: compared_strings(after),
    }];
    uses.extend(method);
    uses
}

/// If the tokens start with `.field` or `['field']`, returns the field and the tokens after it.
fn split_field<'a, 't>(tokens: &'t [&'a str]) -> Option<(&'a str, &'t [&'a str])> {
    match tokens {
        [".", _method, "(", ..] => None,
        [".", field, rest @ ..] => Some((field, rest)),
        ["[", key, "]", rest @ ..] => Some((string_contents(key)?, rest)),
        _ => None,
    }
}

/// Returns the strings that a value is compared with, given the tokens after the value.
fn compared_strings<'a>(after: &[&'a str]) -> Vec<&'a str> {
    match after {
        // The string is only the start of a longer expression.
        ["==" | "!=", _, "~" | "+" | "|", ..] => Vec::new(),
        ["==" | "!=", operand, ..] => Vec::from_iter(string_contents(operand)),
        ["in", "[", list @ ..] | ["not", "in", "[", list @ ..] => list
            .iter()
            .take_while(|token| **token != "]")
            .filter_map(|token| string_contents(token))
            .collect(),
        _ => Vec::new(),
    }
}
