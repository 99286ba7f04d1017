//! Renders shell commands. Values travel in the environment, so they can never be read as code.

use std::sync::{Arc, Mutex, PoisonError};

use minijinja::{AutoEscape, Environment, Value};

use super::render::{Templates, render_error};
use super::tags::is_template;
use super::values::{render_within_limit, to_json, to_text};
use crate::util::error::Result;
use crate::util::text;

/// A rendered command. Run `text` with a shell that has `values` in its environment.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ShellScript {
    pub text: String,
    /// The name and the value of each environment variable that `text` refers to.
    pub values: Vec<(String, String)>,
    /// Whether a value was written into `text` as code, as the filter `shell` does.
    pub has_inserted_code: bool,
}

impl ShellScript {
    /// Returns the command for a person to read, with up to `max_chars` of each value in its place.
    pub fn display_text(&self, max_chars: usize) -> String {
        let mut command = self.text.clone();
        for (name, value) in &self.values {
            let Some((before, after)) = command.split_once(&text::shell_variable(name)) else {
                continue;
            };
            let value = text::truncate(value, max_chars);
            let line = before.rsplit('\n').next().unwrap_or_default();
            let is_in_double_quotes = line.matches('"').count() % 2 == 1;
            // The shell takes the value as one word, so it has to look like one word.
            command = match shlex::try_quote(&value) {
                Ok(quoted) if !is_in_double_quotes => format!("{before}{quoted}{after}"),
                _ => format!("{before}{value}{after}"),
            };
        }
        command
    }
}

/// A command while it is being rendered. It has no text yet.
type SharedScript = Arc<Mutex<ShellScript>>;

impl Templates {
    /// Renders a template as a shell command.
    pub fn script(&self, source: &str, scope: &Value) -> Result<ShellScript> {
        if !is_template(source) {
            return Ok(ShellScript {
                text: source.to_owned(),
                ..ShellScript::default()
            });
        }
        let script = SharedScript::default();
        let environment = self.shell_environment(Arc::clone(&script));
        let text = render_within_limit(&environment, source, scope)
            .map_err(|error| render_error(source, &error))?;
        let script = std::mem::take(&mut *script.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(ShellScript { text, ..script })
    }

    /// Returns an environment that adds each value to `script`, and writes a reference to it.
    fn shell_environment(&self, script: SharedScript) -> Environment<'static> {
        let mut environment = self.environment.clone();
        // Auto-escaping marks the output of `{% set %}` blocks and macros as safe, so that the
        // values in it are not wrapped twice. Files that are already compiled do not have it.
        environment.clear_templates();
        environment.set_auto_escape_callback(|_| AutoEscape::Custom("sh".into()));
        environment.set_formatter(move |output, _, value| {
            let mut script = script.lock().unwrap_or_else(PoisonError::into_inner);
            if value.is_safe() {
                script.has_inserted_code = true;
                return Ok(output.write_str(&to_text(value)?)?);
            }
            let name = format!("LOOPCRAFT_V{}", script.values.len());
            output.write_str(&text::shell_variable(&name))?;
            script.values.push((name, to_text(value)?));
            Ok(())
        });
        // These filters and MiniJinja's own `tojson` would mark a value as safe, and so as code.
        // Only `shell` may do that.
        for filter in ["safe", "escape", "e"] {
            environment.remove_filter(filter);
        }
        environment.add_filter("tojson", |value: Value| {
            to_json(&value).map(|json| json.to_string())
        });
        environment
    }
}
