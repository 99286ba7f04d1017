//! Converts between JSON, MiniJinja's values and text, within the limits on size.

use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, Value};

use crate::util::json::{self, Json};
use crate::util::limits;

/// Converts data into a value that a template can read.
pub fn to_template_value(data: &impl serde::Serialize) -> Value {
    Value::from(Serde(data))
}

pub(super) fn to_json(value: &Value) -> Result<Json, Error> {
    let json = serde_json::to_value(value).map_err(|error| invalid(error.to_string()))?;
    if json::depth(&json) > limits::NESTING_DEPTH {
        return Err(invalid(format!(
            "the value is nested more than {} deep",
            limits::NESTING_DEPTH
        )));
    }
    check_size(json.as_str().unwrap_or_default())?;
    Ok(json)
}

/// Writes a value as JSON would. MiniJinja itself would write Python's `True` and `None`.
pub(super) fn to_text(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => to_json(value).map(|json| json::to_text(&json)),
    }
}

pub(super) fn render_within_limit(
    environment: &Environment,
    source: &str,
    scope: &Value,
) -> Result<String, Error> {
    let rendered = environment.render_str(source, scope.clone())?;
    check_size(&rendered)?;
    Ok(rendered)
}

fn check_size(text: &str) -> Result<(), Error> {
    if text.len() > limits::RENDERED_BYTES {
        return Err(invalid(format!(
            "the result is larger than the limit of {} MiB; name a file instead of quoting it",
            limits::RENDERED_BYTES >> 20
        )));
    }
    Ok(())
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}
