//! Sets MiniJinja up in one way for every template and guard, and parses and renders them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Expression, Template, UndefinedBehavior, Value};

use super::filters;
use super::syntax::{SyntaxError, describe_root_cause, refuse_long_tags};
use super::tags::{TemplateSource, guard_expression, is_template, sole_expression};
use super::values::{render_within_limit, to_json, to_text};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::Json;
use crate::util::{limits, text};

/// The environment that every [`Templates`] clones. A clone is cheap, as it shares the tables.
static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // With the usual `{#`, the shell's `${#name}` would open a comment.
    let syntax = SyntaxConfig::builder()
        .comment_delimiters("{##", "##}")
        .keep_trailing_newline(true)
        .build();
    environment.set_syntax(syntax.expect("the delimiters are distinct"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_debug(true);
    environment.set_fuel(Some(limits::TEMPLATE_FUEL));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(|output, _, value| Ok(output.write_str(&to_text(value)?)?));
    filters::register(&mut environment);
    environment
});

/// Renders the templates and guards of one workflow.
///
/// It is made with the text of every file that the workflow includes, so it never reads the disk.
/// The default one can include nothing. The `scope` that its methods take holds the variables.
#[derive(Clone)]
pub struct Templates {
    pub(super) environment: Environment<'static>,
    files: Arc<BTreeMap<String, String>>,
    pub(super) named_values: Vec<NamedValue>,
}

/// An entry of a workflow's `let`. A template that reads it also reads what it reads.
#[derive(Clone)]
pub struct NamedValue {
    pub name: String,
    /// The entry as it is written, which tells whether it has been edited.
    pub written: String,
    /// The templates in the entry.
    pub templates: Vec<String>,
}

impl Default for Templates {
    fn default() -> Self {
        Self::new(BTreeMap::new())
    }
}

impl Templates {
    /// Takes the text of each file that may be included, by the name that it is included as.
    pub fn new(files: BTreeMap<String, String>) -> Self {
        let files = Arc::new(files);
        let loadable = Arc::clone(&files);
        let mut environment = ENVIRONMENT.clone();
        environment.set_loader(move |name| Ok(loadable.get(name).cloned()));
        Self {
            environment,
            files,
            named_values: Vec::new(),
        }
    }

    pub fn with_named_values(self, named_values: Vec<NamedValue>) -> Self {
        Self {
            named_values,
            ..self
        }
    }

    /// Returns the name and the text of each file that may be included.
    pub(super) fn includable_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// Renders a template as text.
    pub fn text(&self, source: &str, scope: &Value) -> Result<String> {
        if !is_template(source) {
            return Ok(source.to_owned());
        }
        render_within_limit(&self.environment, source, scope)
            .map_err(|error| render_error(source, &error))
    }

    /// Renders a template as a value. If the template is one `{{ expression }}`, the value keeps
    /// that expression's type. Otherwise it is a string.
    pub fn value(&self, source: &str, scope: &Value) -> Result<Json> {
        match sole_expression(source) {
            Some(expression) => self
                .evaluate(expression, scope)
                .and_then(|value| to_json(&value))
                .map_err(|error| render_error(source, &error)),
            None => self.text(source, scope).map(Json::String),
        }
    }

    /// Evaluates a guard, which must give true or false.
    pub fn guard(&self, source: &str, scope: &Value) -> Result<bool> {
        let value = self
            .evaluate(guard_expression(source), scope)
            .map_err(|error| render_error(source, &error))?;
        match value.kind() {
            ValueKind::Bool => Ok(value.is_true()),
            other => {
                let message = format!("the guard `{source}` gave {other}, not true or false");
                Err(Error::new(ErrorKind::Workflow, message)
                    .hint("Compare it with something, as in `x != ''`."))
            }
        }
    }

    fn evaluate(&self, expression: &str, scope: &Value) -> Result<Value, minijinja::Error> {
        let value = self
            .environment
            .compile_expression(expression)?
            .eval(scope.clone())?;
        // Even in strict mode, MiniJinja lets an expression be a bare undefined name.
        if value.is_undefined() {
            return Err(minijinja::Error::new(
                minijinja::ErrorKind::UndefinedError,
                format!("`{}` has no value", expression.trim()),
            ));
        }
        Ok(value)
    }

    pub fn check_syntax(&self, source: TemplateSource) -> Result<(), SyntaxError> {
        match source {
            TemplateSource::Template(text) => self.compile_template(text).map(drop),
            TemplateSource::Guard(text) => self.compile_guard(text).map(drop),
        }
    }

    /// Checks the syntax, and returns the dotted names that the source uses without defining them.
    /// This is slower than [`Self::check_syntax`], because MiniJinja parses the source again.
    ///
    /// Use it only to find misspelt names. MiniJinja misses some uses, so it cannot tell what a
    /// template reads. [`Self::reads`] does that.
    pub fn undefined_names(&self, source: TemplateSource) -> Result<BTreeSet<String>, SyntaxError> {
        let with_fields = true;
        let names = match source {
            TemplateSource::Template(text) => self
                .compile_template(text)?
                .undeclared_variables(with_fields),
            TemplateSource::Guard(text) => {
                self.compile_guard(text)?.undeclared_variables(with_fields)
            }
        };
        let is_global = |name: &str| self.environment.globals().any(|(global, _)| global == name);
        Ok(names.into_iter().filter(|name| !is_global(name)).collect())
    }

    fn compile_template<'a>(&'a self, source: &'a str) -> Result<Template<'a, 'a>, SyntaxError> {
        refuse_long_tags(source)?;
        Ok(self.environment.template_from_str(source)?)
    }

    fn compile_guard(&self, source: &str) -> Result<Expression<'_, '_>, SyntaxError> {
        let expression = guard_expression(source);
        // The parser silently drops everything after a string that is followed by a character
        // that it does not know, as in `x != '' && y`. In brackets, that is an error.
        let in_brackets = format!("({expression})");
        refuse_long_tags(&format!("{{{{{in_brackets}}}}}"))?;
        self.environment.compile_expression(expression)?;
        Ok(self.environment.compile_expression_owned(in_brackets)?)
    }
}

pub(super) fn render_error(source: &str, error: &minijinja::Error) -> Error {
    let message = format!(
        "cannot render `{}`: {}",
        text::truncate(&text::one_line(source), 60),
        describe_root_cause(error)
    );
    Error::new(ErrorKind::Workflow, message)
}
