//! The filters and tests that loopcraft adds to MiniJinja's own.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, ErrorKind, State, Value};
use regex::Regex;

use super::syntax::refuse_long_tags;
use super::values::{render_within_limit, to_template_value, to_text};
use crate::util::duration::HumanDuration;
use crate::util::{globs, markdown, text};

const WRAP_COLUMNS: usize = 70;

pub(super) fn register(environment: &mut Environment<'static>) {
    let mut add_text_filter = |name: &'static str, filter: fn(&str) -> String| {
        environment.add_filter(name, move |value: Value| {
            defined_text(&value).map(|text| filter(&text))
        });
    };
    add_text_filter("subject", text::subject_line);
    add_text_filter("slug", text::slug);
    add_text_filter("oneline", text::one_line);
    add_text_filter("wrap", wrap);
    add_text_filter("item_id", item_id);
    add_text_filter("without_item_id", without_item_id);
    add_text_filter("glob", globs::literal);
    add_text_filter("markdown", |line| markdown::escape(&text::one_line(line)));
    add_text_filter("utc", utc);
    add_text_filter("clock", clock);
    environment.add_filter("shell", |value: Value| {
        defined_text(&value).map(Value::from_safe_string)
    });
    environment.add_filter("numbers", |value: Value| {
        defined_text(&value).map(|text| numbers(&text))
    });
    environment.add_filter("render", render);
    environment.add_filter("seconds", seconds);
    environment.add_test("digits", |text: &str| text.len() <= 9 && is_number(text));
}

/// Returns the value as text, or an error if it is undefined.
fn defined_text(value: &Value) -> Result<String, Error> {
    if value.is_undefined() {
        Err(ErrorKind::UndefinedError.into())
    } else {
        to_text(value)
    }
}

/// Breaks each line at spaces, so that it fits the body of a commit message even if it is indented.
fn wrap(text: &str) -> String {
    let mut lines = Vec::new();
    for original in text.lines() {
        let mut line = String::new();
        for word in original.split_whitespace() {
            if !line.is_empty() && line.chars().count() + 1 + word.chars().count() > WRAP_COLUMNS {
                lines.push(std::mem::take(&mut line));
            }
            if !line.is_empty() {
                line.push(' ');
            }
            line.push_str(word);
        }
        lines.push(line);
    }
    lines.join("\n")
}

/// Returns the numbers in a text. Digits inside a word, as in `utf8`, are not one.
fn numbers(text: &str) -> Vec<Value> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let whole = r"[0-9]{1,3}(?:,[0-9]{3})+(?-u:\b)|[0-9]+";
        let number = format!(r"-?(?:(?:{whole})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?");
        Regex::new(&format!("[A-Za-z_][A-Za-z0-9_]*-?|({number})-?")).expect("the pattern is valid")
    });
    NUMBER
        .captures_iter(text)
        .filter_map(|found| parse_number(&found.get(1)?.as_str().replace(',', "")))
        .collect()
}

/// A whole number stays one, so that it prints with no `.0`.
fn parse_number(text: &str) -> Option<Value> {
    let float = || text.parse::<f64>().ok().filter(|float| float.is_finite());
    let whole = text.parse::<i64>().ok();
    whole.map(Value::from).or_else(|| float().map(Value::from))
}

fn item_id(task: &str) -> String {
    split_item_id(task).map_or("", |(id, _)| id).to_owned()
}

fn without_item_id(task: &str) -> String {
    split_item_id(task)
        .map_or(task, |(_, rest)| rest)
        .to_owned()
}

/// If a task starts with `#123` or `KEY-1`, returns that id without the `#`, and the text after it.
/// A task that is only an id keeps the id as its text.
fn split_item_id(task: &str) -> Option<(&str, &str)> {
    let (first_word, rest) = task
        .trim()
        .split_once(char::is_whitespace)
        .unwrap_or((task.trim(), task));
    let first_word = first_word.trim_end_matches(':');
    if let Some(number) = first_word.strip_prefix('#') {
        return is_number(number).then_some((number, rest));
    }
    let (project, number) = first_word.split_once('-')?;
    let is_project =
        text::is_identifier(project) && project.len() > 1 && project == project.to_uppercase();
    (is_project && is_number(number)).then_some((first_word, rest))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Converts an RFC 3339 time to whole seconds in UTC. Any other text stays as it is.
fn utc(time: &str) -> String {
    match time.parse::<jiff::Timestamp>() {
        Ok(timestamp) => format!("{timestamp:.0}"),
        Err(_) => time.to_owned(),
    }
}

/// Shortens an RFC 3339 time to the form `2026-01-02 10:00:01`.
fn clock(time: &str) -> String {
    time.chars().take(19).collect::<String>().replace('T', " ")
}

/// Returns the length of a duration such as `30m`.
fn seconds(value: Value) -> Result<f64, Error> {
    let duration: HumanDuration = serde_json::from_value(defined_text(&value)?.into())
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(duration.0.as_secs_f64())
}

/// Renders a template that a user wrote in a setting. It sees only the values that it is given.
fn render(state: &State, source: &str, values: Kwargs) -> Result<String, Error> {
    let scope: BTreeMap<&str, Value> = values
        .args()
        .map(|name| Ok((name, values.get(name)?)))
        .collect::<Result<_, Error>>()?;
    refuse_long_tags(source).map_err(|error| Error::new(ErrorKind::SyntaxError, error.message))?;
    let mut environment = state.env().clone();
    environment.remove_filter("render");
    render_within_limit(&environment, source, &to_template_value(&scope))
}

#[cfg(test)]
mod tests {
    use minijinja::Value;

    use super::numbers;

    #[test]
    fn numbers_are_read_as_programs_print_them() {
        assert_eq!(
            Value::from(numbers("p99: 1,234.5ms, -2, .5 and 1e-3 (utf8)")).to_string(),
            "[1234.5, -2, 0.5, 0.001]"
        );
        assert_eq!(
            numbers("run-1: 3-4 1,23"),
            [1, 3, 4, 1, 23].map(Value::from)
        );
    }
}
