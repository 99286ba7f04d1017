//! Helpers for flags that are built at run time, as those of `run` and `resume` are.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::json_error;

/// Makes a command that is parsed from the words after its name.
pub fn command(name: String) -> Command {
    Command::new(name).no_binary_name(true).max_term_width(110)
}

/// Makes a flag that takes no value.
pub fn switch(name: &str, help: &str) -> Arg {
    Arg::new(name.to_owned())
        .long(name.to_owned())
        .help(help.to_owned())
        .action(ArgAction::SetTrue)
}

/// Makes a flag that takes a value.
pub fn option(name: &str, value_name: &'static str, help: &str) -> Arg {
    Arg::new(name.to_owned())
        .long(name.to_owned())
        .value_name(value_name)
        .help(help.to_owned())
}

/// Parses `words`. On a usage error or `--help`, this prints and ends the process.
pub fn parse_or_exit(command: Command, words: &[String]) -> ArgMatches {
    command
        .try_get_matches_from(words)
        .unwrap_or_else(|error| json_error::exit_with_clap_error(error))
}

/// Returns a flag's value. A flag that an input of the same name has replaced counts as absent.
pub fn value<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, id: &str) -> Option<T> {
    matches.try_get_one(id).ok().flatten().cloned()
}

/// Returns the values of a flag that may be repeated.
pub fn values<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, id: &str) -> Vec<T> {
    match matches.try_get_many(id) {
        Ok(Some(values)) => values.cloned().collect(),
        Ok(None) | Err(_) => Vec::new(),
    }
}

pub fn is_on(matches: &ArgMatches, id: &str) -> bool {
    value(matches, id).unwrap_or(false)
}

/// Returns the position of the first word that is neither a flag nor a flag's value. A long flag
/// that `known` does not have is taken to have a value.
pub fn first_operand(words: &[String], known: &Command) -> Option<usize> {
    let is_switch = |name: &str| {
        name == "help"
            || known.get_arguments().any(|argument| {
                argument.get_long() == Some(name) && !argument.get_action().takes_values()
            })
    };
    let mut position = 0;
    loop {
        let word = words.get(position)?;
        position += match word.strip_prefix("--") {
            Some(name) if name.is_empty() || name.contains('=') || is_switch(name) => 1,
            Some(_) => 2,
            None if word.starts_with('-') => 1,
            None => return Some(position),
        };
    }
}
