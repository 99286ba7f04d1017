//! The filters that loopcraft adds to MiniJinja's own.

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};

use super::display;
use crate::{globs, text};

pub fn register(environment: &mut Environment<'static>) {
    let mut text_filter = |name: &'static str, filter: fn(&str) -> String| {
        environment.add_filter(name, move |value: Value| defined(&value).map(|text| filter(&text)));
    };
    text_filter("subject", text::subject);
    text_filter("slug", text::slug);
    text_filter("oneline", text::one_line);
    text_filter("glob", globs::literal);
    text_filter("utc", |time| {
        time.parse::<jiff::Timestamp>().map_or_else(|_| time.to_owned(), |time| format!("{time:.0}"))
    });
    text_filter("clock", |time| time.chars().take(19).collect::<String>().replace('T', " "));
    environment.add_filter("shell", |value: Value| defined(&value).map(Value::from_safe_string));
    environment.add_filter("render", render);
}

fn defined(value: &Value) -> Result<String, Error> {
    if value.is_undefined() { Err(minijinja::ErrorKind::UndefinedError.into()) } else { display(value) }
}

/// Renders a template that a user wrote in a setting. It sees only the values it is given.
fn render(state: &State, source: &str, values: Kwargs) -> Result<String, Error> {
    let scope: std::collections::BTreeMap<&str, Value> =
        values.args().map(|name| Ok((name, values.get(name)?))).collect::<Result<_, Error>>()?;
    super::refuse_long_tags(source).map_err(|error| Error::new(minijinja::ErrorKind::SyntaxError, error.message))?;
    let mut environment = state.env().clone();
    environment.remove_filter("render");
    super::render(&environment, source, &super::scope_of(&scope))
}
