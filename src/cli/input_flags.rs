//! A workflow's inputs as flags of `loopcraft run`.
//!
//! Each input has a main flag, `--NAME`, and a hidden alternative: `--no-NAME` for a boolean, and
//! `--NAME-file` for any other type. The first input may also be given as plain words.

use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches};

use super::flags::{is_on, values};
use crate::language::definition::{InputDefinition, ValueType, Workflow};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::json::{self, Json, JsonMap};
use crate::util::{files, text};

/// The id of the plain words, which is also their name in `--help`.
const PLAIN_WORDS_ID: &str = "TEXT";
/// Goes before text such as "- [ ] fix it", so that clap does not read it as a flag.
const ESCAPE: char = '\u{1}';

/// Escapes a word that starts with a dash, but has a space where a flag's name would be.
/// [`given_inputs`] removes the escape again.
pub fn escape_if_text(word: String) -> String {
    let name = word.split('=').next().unwrap_or_default();
    if word.starts_with('-') && name.contains(char::is_whitespace) {
        format!("{ESCAPE}{word}")
    } else {
        word
    }
}

fn flag_name(input: &InputDefinition) -> String {
    input.name.value.replace('_', "-")
}

// These ids hold a colon, so that they never clash with those of loopcraft's own flags.

fn main_id(input: &InputDefinition) -> String {
    format!("{}:value", input.name.value)
}

fn alternative_id(input: &InputDefinition) -> String {
    format!("{}:other", input.name.value)
}

/// Makes the argument that takes a workflow's first input as plain words.
pub fn plain_words_argument(first_input: &InputDefinition) -> Arg {
    Arg::new(PLAIN_WORDS_ID)
        .num_args(1..)
        .action(ArgAction::Append)
        .help(format!("The same as --{}", flag_name(first_input)))
}

/// Makes `--NAME`.
pub fn main_argument(input: &InputDefinition) -> Arg {
    let argument = Arg::new(main_id(input))
        .long(flag_name(input))
        .help(help(input))
        .help_heading("Inputs");
    let (action, value_name) = match input.value_type {
        ValueType::Bool => return argument.action(ArgAction::SetTrue),
        ValueType::List => (ArgAction::Append, "VALUE".to_owned()),
        ValueType::String => (ArgAction::Set, "VALUE".to_owned()),
        other => (ArgAction::Set, other.to_string().to_uppercase()),
    };
    argument
        .action(action)
        .value_name(value_name)
        .allow_negative_numbers(true)
}

/// Makes `--no-NAME` or `--NAME-file`.
pub fn alternative_argument(input: &InputDefinition) -> Arg {
    let argument = Arg::new(alternative_id(input)).hide(true);
    if input.value_type == ValueType::Bool {
        argument
            .long(format!("no-{}", flag_name(input)))
            .action(ArgAction::SetTrue)
            .overrides_with(main_id(input))
    } else {
        argument
            .long(format!("{}-file", flag_name(input)))
            .value_name("PATH")
    }
}

/// Returns the input's description, with its choices and its default unless they are templates.
fn help(input: &InputDefinition) -> String {
    let joined = |value: Json| json::to_texts(&value).join(", ");
    let mut help = input.description.clone();
    if let Some(choices) = input
        .choices
        .as_ref()
        .and_then(|choices| choices.literal_value())
    {
        help += &format!(" ({})", joined(choices));
    }
    let Some(default) = &input.default else {
        return help + " [required]";
    };
    let default = default.literal_value().map(joined);
    if let Some(default) = default.filter(|default| !default.is_empty()) {
        help += &format!(" [default: {}]", text::subject_line(&default));
    }
    help
}

/// Returns the inputs that the command line gives, before defaults are added or types are checked.
pub fn given_inputs(workflow: &Workflow, matches: &ArgMatches) -> Result<JsonMap> {
    let mut inputs = JsonMap::new();
    for (position, input) in workflow.inputs.iter().enumerate() {
        let mut given = Vec::new();
        if position == 0 {
            given.extend(value_of_words(input, words(matches, PLAIN_WORDS_ID)));
        }
        given.extend(values_of_flags(input, matches)?);

        let name = &input.name.value;
        if given.len() > 1 {
            let message = format!("the input `{name}` is given twice");
            return Err(Error::new(ErrorKind::Usage, message)
                .hint("Give it once, and put text of several words in quotes."));
        }
        if let Some(value) = given.pop() {
            inputs.insert(name.clone(), value);
        }
    }
    Ok(inputs)
}

/// Returns one value for each of the input's two flags that was given.
fn values_of_flags(input: &InputDefinition, matches: &ArgMatches) -> Result<Vec<Json>> {
    let mut given = Vec::new();
    if input.value_type == ValueType::Bool {
        if is_on(matches, &main_id(input)) {
            given.push(Json::Bool(true));
        }
        if is_on(matches, &alternative_id(input)) {
            given.push(Json::Bool(false));
        }
    } else {
        given.extend(value_of_words(input, words(matches, &main_id(input))));
        for path in words(matches, &alternative_id(input)) {
            given.push(value_of_file(input, &path)?);
        }
    }
    Ok(given)
}

fn words(matches: &ArgMatches, id: &str) -> Vec<String> {
    values::<String>(matches, id)
        .iter()
        .map(|word| word.trim_start_matches(ESCAPE).to_owned())
        .collect()
}

fn value_of_words(input: &InputDefinition, words: Vec<String>) -> Option<Json> {
    if words.is_empty() {
        None
    } else if input.value_type == ValueType::List {
        Some(words.into())
    } else {
        Some(words.join(" ").into())
    }
}

/// Reads an input from a file, or from standard input for `-`. A list has one item on each line.
fn value_of_file(input: &InputDefinition, path: &str) -> Result<Json> {
    let text = if path == "-" {
        files::read_text_from(std::io::stdin(), Path::new("standard input"))?
    } else {
        files::read_text(Path::new(path))?
    };
    if input.value_type == ValueType::List {
        let items = text.lines().filter(|line| !line.trim().is_empty());
        Ok(items.collect())
    } else {
        Ok(text.into())
    }
}
