//! Renders the values of a definition as the types that the machine needs.

use std::sync::Arc;

use minijinja::Value;

use super::scope::TemplateScope;
use crate::language::definition::{MapEntries, Node, SpannedString, ValueType};
use crate::language::template::{ShellScript, TemplateReads, TemplateSource, Templates};
use crate::util::duration::HumanDuration;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::globs::Globs;
use crate::util::json::{self, Json, JsonMap};

/// Renders the values of one workflow with the variables of one moment.
///
/// Where a method takes a `key`, that is the value's name for error messages.
pub(super) struct ValueRenderer {
    scope: Arc<TemplateScope>,
}

impl ValueRenderer {
    pub fn new(scope: TemplateScope) -> Self {
        Self {
            scope: Arc::new(scope),
        }
    }

    pub fn with_item(&self, item: &Json) -> Self {
        Self::new(self.scope.with_item(item))
    }

    fn templates(&self) -> &Templates {
        &self.scope.checked.templates
    }

    fn variables(&self) -> Value {
        Value::from_dyn_object(Arc::clone(&self.scope))
    }

    /// Returns what rendering `node` could read. It analyses the templates on each call.
    pub fn reads<'a>(&'a self, node: &'a Node) -> TemplateReads<'a> {
        let texts = node.texts().into_iter();
        let sources = texts.map(|text| TemplateSource::Template(text.value));
        self.templates().reads(sources)
    }

    pub fn value(&self, node: &Node) -> Result<Json> {
        node.map_texts(&mut |text| self.templates().value(text, &self.variables()))
    }

    pub fn text(&self, node: &Node) -> Result<String> {
        let source = node.as_text().unwrap_or_default();
        self.templates().text(source, &self.variables())
    }

    pub fn optional_text(&self, node: Option<&Node>) -> Result<Option<String>> {
        node.map(|node| self.text(node)).transpose()
    }

    pub fn script(&self, source: &str) -> Result<ShellScript> {
        self.templates().script(source, &self.variables())
    }

    /// Evaluates a guard. An absent guard holds.
    pub fn holds(&self, guard: Option<&SpannedString>) -> Result<bool> {
        match guard {
            Some(guard) => self.templates().guard(&guard.value, &self.variables()),
            None => Ok(true),
        }
    }

    pub fn typed(&self, node: &Node, value_type: ValueType, key: &str) -> Result<Json> {
        let value = match (value_type, node.as_text()) {
            (ValueType::String, Some(_)) => self.text(node)?.into(),
            _ => self.value(node)?,
        };
        value_type
            .coerce(value)
            .map_err(|message| Error::new(ErrorKind::Workflow, format!("`{key}`: {message}")))
    }

    /// Renders a boolean. An absent one is false.
    pub fn flag(&self, node: Option<&Node>, key: &str) -> Result<bool> {
        match node {
            Some(node) => Ok(self.typed(node, ValueType::Bool, key)? == true),
            None => Ok(false),
        }
    }

    /// Renders a whole number. A negative one counts as 0.
    pub fn count(&self, node: &Node, key: &str) -> Result<u64> {
        Ok(self.typed(node, ValueType::Int, key)?.as_u64().unwrap_or(0))
    }

    pub fn optional_count(&self, node: Option<&Node>, key: &str) -> Result<Option<u64>> {
        node.map(|node| self.count(node, key)).transpose()
    }

    pub fn duration(&self, node: Option<&Node>, key: &str) -> Result<Option<HumanDuration>> {
        let Some(node) = node else {
            return Ok(None);
        };
        let text = json::to_text(&self.typed(node, ValueType::Duration, key)?);
        match text.parse() {
            Ok(duration) => Ok(Some(duration)),
            Err(message) => Err(Error::new(ErrorKind::Workflow, message)),
        }
    }

    /// Renders a list of texts. Nested lists are flattened and empty items are dropped, so that one
    /// template can add no item or many.
    pub fn texts(&self, node: Option<&Node>) -> Result<Vec<String>> {
        match node {
            Some(node) => Ok(json::to_texts(&self.value(node)?)),
            None => Ok(Vec::new()),
        }
    }

    /// Renders a list of globs, and checks that they are valid.
    pub fn globs(&self, node: Option<&Node>) -> Result<Vec<String>> {
        let globs = self.texts(node)?;
        if !globs.is_empty() {
            Globs::new(&globs).map_err(|error| error.with_kind(ErrorKind::Workflow))?;
        }
        Ok(globs)
    }

    pub fn map(&self, entries: &MapEntries) -> Result<JsonMap> {
        entries
            .iter()
            .map(|(name, node)| Ok((name.value.clone(), self.value(node)?)))
            .collect()
    }

    /// Renders each entry's value as text.
    pub fn pairs(&self, entries: &MapEntries) -> Result<Vec<(String, String)>> {
        entries
            .iter()
            .map(|(name, node)| Ok((name.value.clone(), self.text(node)?)))
            .collect()
    }
}
