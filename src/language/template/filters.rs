//! The filters that loopcraft adds to MiniJinja's own.

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};

use super::display;
use crate::util::{globs, text};

pub fn register(environment: &mut Environment<'static>) {
    let mut text_filter = |name: &'static str, filter: fn(&str) -> String| {
        environment.add_filter(name, move |value: Value| {
            defined(&value).map(|text| filter(&text))
        });
    };
    text_filter("subject", text::subject);
    text_filter("slug", text::slug);
    text_filter("oneline", text::one_line);
    text_filter("item_id", |task| split_item_id(task).0.to_owned());
    text_filter("without_item_id", |task| split_item_id(task).1.to_owned());
    text_filter("glob", globs::literal);
    text_filter("utc", |time| {
        time.parse::<jiff::Timestamp>()
            .map_or_else(|_| time.to_owned(), |time| format!("{time:.0}"))
    });
    text_filter("clock", |time| {
        time.chars().take(19).collect::<String>().replace('T', " ")
    });
    environment.add_filter("shell", |value: Value| {
        defined(&value).map(Value::from_safe_string)
    });
    environment.add_filter("render", render);
    environment.add_test("digits", |text: &str| {
        (1..=9).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
    });
}

/// A leading `#123` or `KEY-1` without its `#`, and the text after it.
fn split_item_id(task: &str) -> (&str, &str) {
    let (word, rest) = task
        .trim()
        .split_once(char::is_whitespace)
        .unwrap_or((task.trim(), task));
    let word = word.trim_end_matches(':');
    let is_number =
        |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let is_project =
        |key: &str| text::is_identifier(key) && key.len() > 1 && key == key.to_uppercase();
    match (word.strip_prefix('#'), word.split_once('-')) {
        (Some(number), _) if is_number(number) => (number, rest),
        (None, Some((project, number))) if is_project(project) && is_number(number) => (word, rest),
        _ => ("", task),
    }
}

fn defined(value: &Value) -> Result<String, Error> {
    if value.is_undefined() {
        Err(minijinja::ErrorKind::UndefinedError.into())
    } else {
        display(value)
    }
}

/// Renders a template that a user wrote in a setting. It sees only the values it is given.
fn render(state: &State, source: &str, values: Kwargs) -> Result<String, Error> {
    let scope: std::collections::BTreeMap<&str, Value> = values
        .args()
        .map(|name| Ok((name, values.get(name)?)))
        .collect::<Result<_, Error>>()?;
    super::refuse_long_tags(source)
        .map_err(|error| Error::new(minijinja::ErrorKind::SyntaxError, error.message))?;
    let mut environment = state.env().clone();
    environment.remove_filter("render");
    super::render(&environment, source, &super::scope_of(&scope))
}
