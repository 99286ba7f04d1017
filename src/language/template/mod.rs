//! MiniJinja, set up one way for every template and guard.

mod filters;
mod reading;
mod shell;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind};
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

pub use reading::{USUAL_FILTERS, USUAL_TESTS, Use, uses_in_expression, uses_in_template};
pub use shell::{ShellScript, is_code_at, misread_interpolation};

use crate::util::error::{Error, Result};
use crate::util::json::{self, Json};
use crate::util::{limits, text};

/// The names that a workflow's templates start from.
pub const ROOTS: [&str; 9] = [
    "inputs", "config", "vars", "item", "failure", "failures", "states", "run", "event",
];

/// Listing a template's names parses it a second time.
#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    All,
    /// Only see that it parses.
    None,
}

/// A template that does not parse.
pub struct SyntaxError {
    pub message: String,
    pub range: Option<Range<usize>>,
}

impl From<minijinja::Error> for SyntaxError {
    fn from(error: minijinja::Error) -> Self {
        Self {
            message: describe(&error),
            range: error.range(),
        }
    }
}

/// Renders with a fixed set of includable files; it never reads the disk.
#[derive(Clone)]
pub struct Templates {
    environment: Environment<'static>,
}

impl Default for Templates {
    fn default() -> Self {
        Self::new(BTreeMap::new())
    }
}

/// Copies of it share its tables.
static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // `{#` would open a comment in the shell's `${#name}`.
    let syntax = SyntaxConfig::builder()
        .comment_delimiters("{##", "##}")
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the delimiters are distinct"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_debug(true);
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(|output, _, value| Ok(output.write_str(&display(value)?)?));
    filters::register(&mut environment);
    environment
});

impl Templates {
    pub fn new(includes: BTreeMap<String, String>) -> Self {
        let mut environment = ENVIRONMENT.clone();
        environment.set_loader(move |name| Ok(includes.get(name).cloned()));
        Self { environment }
    }

    pub fn text(&self, source: &str, scope: &Value) -> Result<String> {
        if !is_template(source) {
            return Ok(source.to_owned());
        }
        render(&self.environment, source, scope).map_err(|error| failed(source, &error))
    }

    /// A template that is one `{{ expression }}` keeps that expression's type.
    pub fn value(&self, source: &str, scope: &Value) -> Result<Json> {
        match sole_expression(source) {
            Some(expression) => self
                .evaluate(expression, scope)
                .and_then(|value| to_json(&value))
                .map_err(|error| failed(source, &error)),
            None => self.text(source, scope).map(Json::String),
        }
    }

    pub fn guard(&self, source: &str, scope: &Value) -> Result<bool> {
        let value = self
            .evaluate(guard_expression(source), scope)
            .map_err(|error| failed(source, &error))?;
        match value.kind() {
            ValueKind::Bool => Ok(value.is_true()),
            other => Err(Error::untyped(format!(
                "the guard `{source}` gave {other}, not true or false"
            ))
            .hint("Compare it with something, as in `x != ''`.")),
        }
    }

    fn evaluate(&self, expression: &str, scope: &Value) -> Result<Value, minijinja::Error> {
        let value = self
            .environment
            .compile_expression(expression)?
            .eval(scope.clone())?;
        // Strict mode lets a bare undefined name through here.
        if value.is_undefined() {
            Err(minijinja::Error::new(
                minijinja::ErrorKind::UndefinedError,
                format!("`{}` has no value", expression.trim()),
            ))
        } else {
            Ok(value)
        }
    }

    /// The dotted names that a template reads from its scope.
    pub fn names_in_template(
        &self,
        source: &str,
        wanted: Names,
    ) -> Result<BTreeSet<String>, SyntaxError> {
        refuse_long_tags(source)?;
        let template = self.environment.template_from_str(source)?;
        Ok(self.listed(wanted, || template.undeclared_variables(true)))
    }

    pub fn names_in_guard(
        &self,
        source: &str,
        wanted: Names,
    ) -> Result<BTreeSet<String>, SyntaxError> {
        let expression = guard_expression(source);
        // In brackets, since the parser drops whatever follows a string and a character that it does not know, as in `x != '' && y`.
        let closed = format!("({expression})");
        refuse_long_tags(&format!("{{{{{closed}}}}}"))?;
        self.environment.compile_expression(expression)?;
        let closed = self.environment.compile_expression(&closed)?;
        Ok(self.listed(wanted, || closed.undeclared_variables(true)))
    }

    fn listed(&self, wanted: Names, names: impl FnOnce() -> HashSet<String>) -> BTreeSet<String> {
        let names = if wanted == Names::All {
            names()
        } else {
            HashSet::new()
        };
        names
            .into_iter()
            .filter(|name| self.environment.globals().all(|(global, _)| global != name))
            .collect()
    }
}

pub fn is_template(source: &str) -> bool {
    ["{{", "{%", "{##"]
        .iter()
        .any(|opener| source.contains(opener))
}

pub fn scope_of(values: &impl serde::Serialize) -> Value {
    Value::from(Serde(values))
}

/// Each `{{ }}` and `{% %}` with its delimiters. A rough reading, for lints and limits only.
pub fn tags(source: &str) -> Vec<Range<usize>> {
    let (mut found, mut at, mut is_raw) = (Vec::new(), 0, false);
    while let Some(start) = source[at..].find('{').map(|offset| at + offset) {
        let rest = &source[start..];
        let Some((_, closer)) = [("{{", "}}"), ("{%", "%}"), ("{##", "##}")]
            .into_iter()
            .find(|(opener, closer)| rest.starts_with(opener) && (!is_raw || *closer == "%}"))
        else {
            at = start + 1;
            continue;
        };
        let length = if is_raw || closer == "##}" {
            rest[2..].find(closer)
        } else {
            find_outside_strings(&rest[2..], closer)
        };
        at = length.map_or(source.len(), |length| start + 2 + length + closer.len());
        let word = source[start..at].trim_matches(|c: char| !c.is_alphabetic());
        if closer == "%}" && (word == "raw" || word == "endraw") {
            is_raw = word == "raw";
        } else if !is_raw && closer != "##}" {
            found.push(start..at);
        }
    }
    found
}

/// The `{% %}` among them.
pub fn statements(source: &str) -> impl Iterator<Item = Range<usize>> {
    source
        .contains("{%")
        .then(|| tags(source))
        .into_iter()
        .flatten()
        .filter(|tag| source[tag.clone()].starts_with("{%"))
}

fn find_outside_strings(code: &str, closer: &str) -> Option<usize> {
    let (mut quote, mut is_escaped, mut depth) = (None, false, 0);
    for (at, character) in code.char_indices() {
        match (quote, character) {
            (Some(_), _) if is_escaped || character == '\\' => is_escaped = !is_escaped,
            (Some(open), _) => quote = quote.filter(|_| open != character),
            (None, '"' | '\'') => quote = Some(character),
            (None, '}' | '%') if depth <= 0 && code[at..].starts_with(closer) => return Some(at),
            (None, '{' | '[' | '(') => depth += 1,
            (None, '}' | ']' | ')') => depth -= 1,
            (None, _) => {}
        }
    }
    None
}

/// The files a template includes or imports, each with its tag. `None` stands for a computed name.
pub fn included_files(source: &str) -> Vec<(Option<&str>, Range<usize>)> {
    let file = |tag: Range<usize>| {
        let body = source[tag.clone()]
            .strip_prefix("{%")?
            .trim_start_matches(['-', '+'])
            .trim_start();
        let rest = ["include", "import", "from", "extends"]
            .iter()
            .find_map(|keyword| body.strip_prefix(keyword))?
            .trim_start();
        let quoted = ['"', '\'']
            .iter()
            .find_map(|quote| rest.strip_prefix(*quote)?.split_once(*quote));
        let name = quoted
            .filter(|(_, after)| !after.trim_start().starts_with(['~', '+', '|']))
            .map(|(name, _)| name);
        Some((name, tag))
    };
    statements(source).filter_map(file).collect()
}

fn refuse_long_tags(source: &str) -> Result<(), SyntaxError> {
    let operators = |tag: &Range<usize>| {
        source[tag.clone()]
            .split(|c: char| c.is_ascii_punctuation() || c.is_whitespace())
            .count()
    };
    // A chain of `elif`s nests just as a chain of operators does.
    let mut branches = 0;
    let is_too_long = |tag: &Range<usize>| {
        branches += usize::from(source[tag.clone()].contains("elif"));
        operators(tag).max(branches) > limits::TAG_WORDS
    };
    // Too short to hold so many words, or so many branches.
    if source.len() < limits::TAG_WORDS {
        return Ok(());
    }
    match tags(source).into_iter().find(is_too_long) {
        Some(tag) => Err(SyntaxError {
            message: "this expression is too long; split it with `{% set %}`".into(),
            range: Some(tag),
        }),
        None => Ok(()),
    }
}

fn sole_expression(source: &str) -> Option<&str> {
    let inner = source
        .trim_end_matches('\n')
        .strip_prefix("{{")?
        .strip_suffix("}}")?;
    let is_sole = find_outside_strings(&source[2..], "}}") == Some(inner.len());
    is_sole
        .then(|| inner.strip_prefix('-').unwrap_or(inner))
        .map(|inner| inner.strip_suffix('-').unwrap_or(inner))
}

fn guard_expression(source: &str) -> &str {
    sole_expression(source.trim()).unwrap_or(source)
}

fn render(
    environment: &Environment,
    source: &str,
    scope: &Value,
) -> Result<String, minijinja::Error> {
    let rendered = environment.render_str(source, scope.clone())?;
    within_limit(rendered.len())?;
    Ok(rendered)
}

fn within_limit(bytes: usize) -> Result<(), minijinja::Error> {
    let message = || {
        format!(
            "the result is larger than the limit of {} MiB; name a file instead of quoting it",
            limits::RENDERED_BYTES >> 20
        )
    };
    if bytes > limits::RENDERED_BYTES {
        Err(minijinja::Error::new(
            minijinja::ErrorKind::InvalidOperation,
            message(),
        ))
    } else {
        Ok(())
    }
}

fn to_json(value: &Value) -> Result<Json, minijinja::Error> {
    let invalid =
        |message: String| minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, message);
    let json = serde_json::to_value(value).map_err(|error| invalid(error.to_string()))?;
    if json::depth(&json) > limits::NESTING {
        return Err(invalid(format!(
            "the value is nested more than {} deep",
            limits::NESTING
        )));
    }
    within_limit(json.as_str().map_or(0, str::len))?;
    Ok(json)
}

/// As JSON would write it, where MiniJinja would write Python's `True` and `None`.
fn display(value: &Value) -> Result<String, minijinja::Error> {
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => to_json(value).map(|json| json::to_text(&json)),
    }
}

fn describe(error: &minijinja::Error) -> String {
    let mut cause = error;
    while let Some(inner) =
        std::error::Error::source(cause).and_then(|source| source.downcast_ref())
    {
        cause = inner;
    }
    match (cause.kind(), cause.detail()) {
        (minijinja::ErrorKind::OutOfFuel, _) => "it does more work than the limit allows".into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

fn failed(source: &str, error: &minijinja::Error) -> Error {
    Error::untyped(format!(
        "cannot render `{}`: {}",
        text::clip(&text::one_line(source), 60),
        describe(error)
    ))
}
