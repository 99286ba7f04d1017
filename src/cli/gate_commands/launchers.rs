//! Finds the program that a launcher such as `npx` or `uv run` starts.

use crate::util::text;

/// The first words of each command that only starts another one.
const LAUNCHERS: [&str; 23] = [
    "env",
    "exec",
    "cross-env",
    "timeout",
    "xvfb-run",
    "npx",
    "bunx",
    "nyc",
    "c8",
    "npm exec",
    "pnpm exec",
    "yarn exec",
    "uv run",
    "poetry run",
    "pdm run",
    "pipenv run",
    "bundle exec",
    "coverage run",
    "python",
    "sh",
    "bash",
    "php",
    "ruby",
];
/// The options of those launchers that take the next word as their value.
const OPTIONS_WITH_VALUES: [&str; 19] = [
    "--extra",
    "--group",
    "--only-group",
    "--no-group",
    "--no-extra",
    "--python",
    "--package",
    "--project",
    "--directory",
    "--with",
    "--env-file",
    "--source",
    "--rcfile",
    "--reporter",
    "-W",
    "-X",
    "-o",
    "-eo",
    "-euo",
];

/// A command without the launchers before it.
pub(super) struct Launched<'a> {
    /// The program and its arguments.
    pub words: &'a [String],
    /// The `NAME=VALUE` words that a launcher such as `env` was given.
    pub variables: Vec<String>,
}

pub(super) fn skip_launchers(mut words: &[String]) -> Launched<'_> {
    let mut variables = Vec::new();
    while let Some(length) = launcher_length(words) {
        let mut rest = &words[length..];
        while let [word, after @ ..] = rest {
            let name = word.split_once('=').map(|(name, _)| name);
            if name.is_some_and(text::is_identifier) {
                variables.push(word.clone());
                rest = after;
            } else if OPTIONS_WITH_VALUES.contains(&word.as_str()) {
                rest = after.get(1..).unwrap_or_default();
            } else if word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
                rest = after;
            } else {
                break;
            }
        }
        if rest.is_empty() {
            break;
        }
        words = rest;
    }
    Launched { words, variables }
}

/// Returns a program's name without its folder, and without the version of a Python.
pub(super) fn program_name(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" => "python",
        _ => name,
    }
}

/// Returns how many words name a launcher, if the command starts with one.
fn launcher_length(words: &[String]) -> Option<usize> {
    let (first, rest) = words.split_first()?;
    let program = program_name(first);
    LAUNCHERS
        .iter()
        .find_map(|known| match known.split_once(' ') {
            None => (*known == program).then_some(1),
            Some((name, verb)) => (name == program && rest.first()? == verb).then_some(2),
        })
}
